package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"glowpod.dev/guard/internal/project"
)

// maxLineMiB is more than a review can make the guard write.
const maxLineMiB = 64

// Line is an audit line, read back. Decision is set for an admission, and Change for any other.
type Line struct {
	Time      time.Time `json:"ts"`
	Message   string    `json:"msg"`
	Mode      string    `json:"mode"`
	Project   string    `json:"project"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`

	User      string  `json:"user"`
	Operation string  `json:"operation"`
	Kind      string  `json:"kind"`
	Decision  Outcome `json:"decision"`
	Asks      string  `json:"asks"`
	Reason    string  `json:"reason"`
	DryRun    bool    `json:"dryRun"`

	By      string         `json:"by"`
	Subject string         `json:"subject"`
	Role    string         `json:"role"`
	Change  project.Change `json:"change"`
}

// Tally counts the lines of a log that are not blank.
type Tally struct {
	Readable, Unreadable int
	FirstUnreadable      int
}

// Read passes on each audit line of a log. Whatever precedes a line's JSON, such as a pod's name, is ignored.
func Read(log io.Reader, each func(Line)) (tally Tally, _ error) {
	lines := bufio.NewReaderSize(transform.NewReader(log, unicode.BOMOverride(transform.Nop)), maxLineMiB<<20)
	for number, ended := 1, false; !ended; number++ {
		text, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return tally, fmt.Errorf("line %d is longer than %d MiB, so this is not the guard's log", number, maxLineMiB)
		}
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return tally, err
		}
		text = bytes.TrimSpace(text)
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		var line Line
		// The guard's other lines may use a field's name for something else.
		err = json.Unmarshal(text[max(0, bytes.IndexByte(text, '{')):], &line)
		_, otherShape := errors.AsType[*json.UnmarshalTypeError](err)
		switch audits := line.Decision != "" || line.Change != ""; {
		case line.Message == "" || err != nil && (audits || !otherShape):
			if tally.Unreadable++; tally.Unreadable == 1 {
				tally.FirstUnreadable = number
			}
			continue
		case audits:
			each(line)
		}
		tally.Readable++
	}
	return tally, nil
}

// Withheld reports whether audit mode kept the change, or the refusal, from happening.
func (l Line) Withheld() bool {
	return l.Mode == "audit" && (l.Change != "" || l.Decision == Denied || l.Decision == Patched)
}

// What returns "access", "policy" or "namespace" for a change.
func (l Line) What() string { return l.Message[strings.LastIndexByte(l.Message, ' ')+1:] }

// nextSubject finds where one subject ends and the next begins: a name may hold commas too.
var nextSubject = regexp.MustCompile(`,(User|Group|ServiceAccount):`)

// Concerns reports whether the line is about a binding of this subject's.
func (l Line) Concerns(subject project.Subject) bool {
	if home := project.OfBindingName(l.Name); home != "" || strings.HasPrefix(l.Name, project.ClusterMemberPrefix) {
		return l.Name == project.BindingName(home, subject)
	}
	wanted := subject.Kind + ":" + subject.Name
	if account, ok := strings.CutPrefix(wanted, "User:system:serviceaccount:"); ok {
		wanted = "ServiceAccount:" + strings.Replace(account, ":", "/", 1)
	} else if subject.Kind == "User" && strings.Contains(subject.Name, "/") {
		wanted = "ServiceAccount:" + subject.Name
	}
	for named := range strings.SplitSeq(nextSubject.ReplaceAllString(l.Subject, "\x00$1:"), "\x00") {
		if named == wanted || named == subject.Kind+":"+subject.Name {
			return true
		}
	}
	return false
}
