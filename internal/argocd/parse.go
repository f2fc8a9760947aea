// Package argocd answers what Argo CD's server would: who may do what under a policy, and what an
// Application may write.
package argocd

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
)

// Line is a line of a policy or a table, and where it stands.
type Line struct {
	Source string
	// Number is zero where the source has no lines to count.
	Number int
	Text   string
}

// Where names the place, as in "policy.csv:3".
func (l Line) Where() string {
	if l.Number == 0 {
		return l.Source
	}
	return fmt.Sprintf("%s:%d", l.Source, l.Number)
}

func (l Line) String() string { return l.Where() + ": " + l.Text }

func (l Line) problem(format string, args ...any) Problem {
	return Problem{Line: l, Message: fmt.Sprintf(format, args...)}
}

// Problem is what is wrong with a line, and what to do about it.
type Problem struct {
	Line    Line
	Message string
}

func (p Problem) String() string { return p.Line.Where() + ": " + p.Message }

// Problems is every reason that an input cannot be used.
type Problems []Problem

func (problems Problems) Error() string {
	const shown = 20
	var lines []string
	for _, problem := range problems[:min(len(problems), shown)] {
		lines = append(lines, problem.String())
	}
	if len(problems) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return strings.Join(lines, "\n")
}

const (
	allow = "allow"
	deny  = "deny"
)

// rule is a `p` line.
type rule struct {
	Line
	subject, effect          string
	resource, action, object *pattern
}

// link is a `g` line.
type link struct {
	Line
	member, role string
}

// document holds what some text adds to a policy.
type document struct {
	rules []*rule
	links []link
	// inert lines load, and do nothing.
	inert    []Line
	problems Problems
}

func (d *document) parse(source, text string, numbered bool, compile func(string) *pattern) {
	number := 0
	for text := range strings.SplitSeq(text, "\n") {
		if numbered {
			number++
		}
		line := Line{source, number, strings.TrimSpace(text)}
		if line.Text == "" || line.Text[0] == '#' {
			continue
		}
		switch fields, err := fieldsOf(line.Text); {
		case err != nil:
			if d.problems = append(d.problems, line.problem("%v", err)); errors.Is(err, errUTF16) {
				return
			}
		case fields[0] == "p":
			d.rules = append(d.rules, &rule{line, fields[1], fields[5], compile(fields[2]), compile(fields[3]), compile(fields[4])})
		case fields[0] == "g":
			d.links = append(d.links, link{line, fields[1], fields[2]})
		default:
			d.inert = append(d.inert, line)
		}
	}
}

var errUTF16 = errors.New("the file is UTF-16. Save it as UTF-8 without a byte-order mark (BOM)")

func fieldsOf(line string) ([]string, error) {
	switch {
	case strings.HasPrefix(line, "\ufeff"):
		return nil, errors.New("the line starts with a byte-order mark (BOM). Save the file as UTF-8 without one")
	case strings.HasPrefix(line, "\xff\xfe"), strings.HasPrefix(line, "\xfe\xff"):
		return nil, errUTF16
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.TrimLeadingSpace = true
	fields, err := reader.Read()
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`a quote is out of place at column %d. Quote a whole field, double any quote in it, and put the comma right after it`, malformed.Column)
	} else if err != nil {
		return nil, err
	}
	var form string
	switch fields[0] {
	case "p":
		form = "p, subject, resource, action, object, effect"
	case "g":
		form = "g, member, role"
	case "r", "e", "m":
		return fields, nil // Argo CD takes the name of any section of its casbin model for a type
	default:
		return nil, fmt.Errorf(`the line's type is %.40q. Start it with "p," or "g,", or with "#" for a comment`, fields[0])
	}
	switch want := strings.Count(form, ",") + 1; {
	case len(fields) > want:
		return nil, fmt.Errorf("the line has %d fields, not the %d of %q. Quote a field that holds a comma", len(fields), want, form)
	case len(fields) < want:
		return nil, fmt.Errorf("the line has %d fields. Give it the %d of %q", len(fields), want, form)
	}
	return fields, nil
}
