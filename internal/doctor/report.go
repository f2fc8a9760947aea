package doctor

import (
	"fmt"

	"glowpod.dev/guard/internal/project"
)

// Level is how much a finding matters.
type Level string

// Only a Problem fails the examination. Skipped means that the person may not read what a check needs.
const (
	OK      Level = "ok"
	Skipped Level = "skipped"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one thing that a check saw, and what to do about it.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

// Write is one that the guard would make.
type Write struct {
	Project string `json:"project"`
	project.Ref
	Change project.Change `json:"change"`
}

// Report is the result of an examination.
type Report struct {
	Installed bool      `json:"installed"`
	Findings  []Finding `json:"findings"`
	Writes    []Write   `json:"writes"`
}

// Count returns the number of findings of one level.
func (r *Report) Count(level Level) (count int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// notes collects the findings of one check.
type notes struct {
	check    string
	findings []Finding
}

func (n *notes) add(level Level, format string, args ...any) {
	n.findings = append(n.findings, Finding{n.check, level, fmt.Sprintf(format, args...)})
}

// otherwise says that all is well, if nothing else has been said.
func (n *notes) otherwise(format string, args ...any) {
	if len(n.findings) == 0 {
		n.add(OK, format, args...)
	}
}
