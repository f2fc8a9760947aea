package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
)

// Rule is the name that a refusal begins with.
type Rule string

// The rules, each described in docs/rules.md.
const (
	BindingName  Rule = "binding-name"
	BindingShape Rule = "binding-shape"
	Grant        Rule = "grant"
	Join         Rule = "join"
	Found        Rule = "found"
	Leave        Rule = "leave"
	Protected    Rule = "protected"
	PodSecurity  Rule = "pod-security"
	Managed      Rule = "managed"
	Widen        Rule = "widen"
	Settings     Rule = "settings"
)

// Finding is what one rule has to say: why it refuses and what to do instead, or what it patched.
type Finding struct {
	Rule    Rule
	Message string
}

func (f Finding) String() string { return fmt.Sprintf("[%s] %s", f.Rule, f.Message) }

func (rule Rule) says(format string, args ...any) Finding {
	return Finding{rule, fmt.Sprintf(format, args...)}
}

// Decision is the result of one evaluation. It feeds the response, the audit line and the fill.
type Decision struct {
	Name     string
	Project  string
	Refusals []Finding
	Patch    []jsonpatch.Operation
	// Patched explains Patch, or in audit mode the patch that was withheld.
	Patched  []Finding
	Warnings []string
	Effects  []Effect
	// Application and SyncedBy say for whom an Argo CD controller writes.
	Application, SyncedBy string
}

// Effect is what an allowed request means for one project.
type Effect struct {
	Project string
	Request project.Request
	// Writes plans the fill. It is nil if nothing can be written before the commit.
	Writes func(*project.State, project.Request) []project.Write
}

// Denied reports whether any rule refuses.
func (d *Decision) Denied() bool { return len(d.Refusals) > 0 }

func (d *Decision) refuse(findings ...Finding) { d.Refusals = append(d.Refusals, findings...) }

func (d *Decision) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// Audit puts the decision into words. The Reason of a denial is the message that its sender gets.
func (d *Decision) Audit() audit.Decision {
	record := audit.Decision{Name: d.Name, Project: d.Project, Outcome: audit.Allowed, Application: d.Application, SyncedBy: d.SyncedBy}
	findings := d.Refusals
	switch {
	case d.Denied():
		record.Outcome = audit.Denied
	case len(d.Patched) > 0:
		record.Outcome, findings = audit.Patched, d.Patched
	}
	var rules, reasons []string
	for _, finding := range slices.SortedStableFunc(slices.Values(findings), func(a, b Finding) int { return cmp.Compare(a.Rule, b.Rule) }) {
		rules = append(rules, string(finding.Rule))
		reasons = append(reasons, finding.String())
	}
	record.Rule, record.Reason = strings.Join(slices.Compact(rules), ","), strings.Join(reasons, " ")
	return record
}
