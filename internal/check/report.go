package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/manifest"
	"glowpod.dev/guard/internal/project"
)

// Verdict is what a rule would do with an object.
type Verdict string

// Only Refused fails a check. Undecided means that it takes a cluster to tell.
const (
	Refused   Verdict = "refused"
	Patched   Verdict = "patched"
	Undecided Verdict = "undecided"
	Warning   Verdict = "warning"
)

// Schema stands in for a rule where the API server itself would refuse.
const Schema admit.Rule = "schema"

// Finding is what one rule says of one object.
type Finding struct {
	manifest.Position
	Verdict   Verdict    `json:"verdict"`
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name"`
	Rule      admit.Rule `json:"rule,omitempty"`
	Message   string     `json:"message"`
	// WithoutRights is the refusal for a writer who lacks the rights that the rule asks for.
	WithoutRights string `json:"withoutRights,omitempty"`
}

func (f Finding) String() string {
	object, message := f.Kind+" "+path.Join(f.Namespace, f.Name), f.Message
	if f.Template != "" {
		object += " (" + f.Template + ")"
	}
	if f.Rule != "" {
		message = admit.Finding{Rule: f.Rule, Message: message}.String()
	}
	return fmt.Sprintf("%s: %s: %s: %s", f.Position, f.Verdict, object, message)
}

// Report lists the findings in the order of the input. Its numbers count objects.
type Report struct {
	Objects   int       `json:"objects"`
	Judged    int       `json:"judged"`
	Refused   int       `json:"refused"`
	Patched   int       `json:"patched"`
	Undecided int       `json:"undecided"`
	Findings  []Finding `json:"findings"`
}

// entry is an object of a kind that the guard reviews.
type entry struct {
	source   manifest.Object
	kind     *kind
	object   project.Object
	findings []Finding
}

var placeholders = strings.NewReplacer(unnamed, "<namespace>", unknownProject, "<project>")

func (e *entry) add(verdict Verdict, rule admit.Rule, message string) {
	finding := Finding{
		Position: e.source.Position, Verdict: verdict, Rule: rule, Message: placeholders.Replace(message),
		Kind: e.kind.Kind, Namespace: e.object.GetNamespace(), Name: cmp.Or(e.object.GetName(), e.object.GetGenerateName()),
	}
	if finding.Namespace == unnamed {
		finding.Namespace = ""
	}
	e.findings = append(e.findings, finding)
}

func (e *entry) addAll(verdict Verdict, preface string, findings []admit.Finding) {
	for _, finding := range findings {
		e.add(verdict, finding.Rule, preface+finding.Message)
	}
}

func (e *entry) dependsOnRights(message string, refusals []admit.Finding) {
	for _, refusal := range refusals {
		e.add(Undecided, refusal.Rule, message)
		e.findings[len(e.findings)-1].WithoutRights = placeholders.Replace(refusal.Message)
	}
}

func (e *entry) warn(messages ...string) {
	for _, message := range messages {
		e.add(Warning, "", message)
	}
}

func (e *entry) has(verdict Verdict) bool {
	return slices.ContainsFunc(e.findings, func(finding Finding) bool { return finding.Verdict == verdict })
}

func (e *entry) invalid(err error) {
	e.add(Refused, Schema, strings.ReplaceAll(err.Error(), "\n", "; "))
}

func report(objects int, entries []*entry) *Report {
	r := &Report{Objects: objects, Judged: len(entries), Findings: []Finding{}}
	counts := map[Verdict]*int{Refused: &r.Refused, Patched: &r.Patched, Undecided: &r.Undecided}
	for _, e := range entries {
		for verdict, count := range counts {
			if e.has(verdict) {
				*count++
			}
		}
		r.Findings = append(r.Findings, e.findings...)
	}
	return r
}
