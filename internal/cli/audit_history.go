package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
)

// auditEntry is one decision, or one change in any number of namespaces.
type auditEntry struct {
	Time    time.Time `json:"time"`
	By      string    `json:"by"`
	Project string    `json:"project,omitempty"`
	// Event is the decision, or the change.
	Event     string `json:"event"`
	Operation string `json:"operation,omitempty"`
	// Kind is that of the object asked for; for a change it is access, policy or namespace.
	Kind       string   `json:"kind"`
	Name       string   `json:"name,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	Subject    string   `json:"subject,omitempty"`
	Role       string   `json:"role,omitempty"`
	Asks       string   `json:"asks,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	DryRun     bool     `json:"dryRun,omitempty"`
	// AuditOnly means that the guard was in audit mode, and so did not do this.
	AuditOnly bool `json:"auditOnly,omitempty"`

	latest time.Time
}

// isBookkeeping is true of a change that alters nobody's access, or that only follows from another line.
func isBookkeeping(line audit.Line) bool {
	follows := line.Change != "" && !line.Withheld() && (line.What() == "policy" || strings.HasPrefix(line.Name, project.OwnersPrefix))
	return follows || slices.Contains([]project.Change{project.Relinked, project.Settled, project.Promoted, project.Stamped, project.Unstamped}, line.Change)
}

// historyOf sorts the lines by time. Unless all is set, it tells each change once, and leaves out what changed nothing.
func historyOf(lines []audit.Line, all bool) []*auditEntry {
	slices.SortStableFunc(lines, func(a, b audit.Line) int { return a.Time.Compare(b.Time) })
	seen := sets.New[audit.Line]()
	lines = slices.DeleteFunc(lines, func(line audit.Line) bool { // logs may overlap
		line.Time = line.Time.UTC()
		repeated := seen.Has(line)
		seen.Insert(line)
		return repeated
	})
	type object struct{ by, namespace, name string }
	objectOf := func(line audit.Line) object { return object{cmp.Or(line.By, line.User), line.Namespace, line.Name} }
	history := []*auditEntry{}
	allowed, changes := map[object]*auditEntry{}, map[object]*auditEntry{}
	told := map[*auditEntry]bool{}
	for _, line := range lines {
		if !all && line.Decision == audit.Patched && line.Withheld() {
			line.Decision, line.Reason = audit.Allowed, "" // with nothing patched, no second verdict follows
		}
		entry, key := auditEntryOf(line), objectOf(line)
		switch {
		case all:
		case line.DryRun || line.Decision == audit.Patched || isBookkeeping(line):
			continue
		case line.Decision == audit.Allowed:
			allowed[key] = entry
		case line.Decision != "":
		default:
			if request := allowed[key]; request != nil && line.Time.Sub(request.Time) < project.DoubtWindow {
				told[request] = true
			}
			if key.namespace = ""; changes[key].absorbs(entry) {
				continue
			}
			changes[key] = entry
		}
		history = append(history, entry)
	}
	history = slices.DeleteFunc(history, func(entry *auditEntry) bool { return told[entry] })
	for _, entry := range history {
		slices.Sort(entry.Namespaces)
		entry.Namespaces = slices.Compact(entry.Namespaces)
	}
	return history
}

func auditEntryOf(line audit.Line) *auditEntry {
	entry := &auditEntry{
		Time: line.Time, latest: line.Time, By: cmp.Or(line.By, line.User), Project: line.Project,
		Event: cmp.Or(string(line.Decision), string(line.Change)), Operation: strings.ToLower(line.Operation), Kind: cmp.Or(line.Kind, line.What()),
		Name: line.Name, Subject: line.Subject, Role: line.Role, Asks: line.Asks, Reason: line.Reason, DryRun: line.DryRun, AuditOnly: line.Withheld(),
	}
	if line.Namespace != "" {
		entry.Namespaces = []string{line.Namespace}
	}
	return entry
}

// absorbs adds the next entry's namespace, if that is the same change going on.
func (e *auditEntry) absorbs(next *auditEntry) bool {
	if e == nil || next.Time.Sub(e.latest) > time.Second || e.Project != next.Project || e.Event != next.Event || e.Subject != next.Subject || e.Role != next.Role || e.AuditOnly != next.AuditOnly {
		return false
	}
	e.Namespaces, e.latest = append(e.Namespaces, next.Namespaces...), next.Time
	return true
}

func (e *auditEntry) sentence(list func([]string) string) string {
	var text string
	switch where := list(e.Namespaces); {
	case e.Operation != "":
		if e.Kind == string(project.KindNamespace) {
			where = ""
		}
		// The guard decides before Kubernetes does, so what it allows may still fail.
		verdict := strings.Replace(e.Event+": asked", string(audit.Allowed)+": ", "", 1)
		text = verdict + " to " + cmp.Or(e.Asks, fmt.Sprintf("%s %s %s", e.Operation, e.Kind, path.Join(where, e.Name)))
		if e.Reason != "" {
			text += ": " + strings.ReplaceAll(e.Reason, "\n", " ")
		}
	case e.Kind == "access":
		text = fmt.Sprintf("%s %s as %s in %s", e.Event, cmp.Or(e.Subject, e.Name), e.Role, where)
	case e.Name == "":
		text = fmt.Sprintf("%s %s %s", e.Event, e.Kind, where)
	default:
		text = fmt.Sprintf("%s %s %s in %s", e.Event, e.Kind, e.Name, where)
	}
	switch {
	case e.DryRun:
		return "(dry run) " + text
	case e.AuditOnly:
		return "(audit mode: not done) " + text
	}
	return text
}
