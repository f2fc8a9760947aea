package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Reason is the kind of a Problem, as it appears in Events and conditions.
type Reason string

// The first two keep a project from being Ready, the next two from being AccessComplete, and the
// last two from being NoOpenings.
const (
	WriteRefused     Reason = "WriteRefused"
	EnvironmentTaken Reason = "EnvironmentTaken"
	NotSpread        Reason = "NotSpread"
	NameClash        Reason = "NameClash"
	Widened          Reason = "Widened"
	TooManySelectors Reason = "TooManySelectors"
)

// Problem is something about a project that only a person can put right.
type Problem struct {
	// Object is where that person would look.
	Object  Ref
	Reason  Reason
	Message string
}

// Problems lists them all, sorted.
func (s *State) Problems() []Problem {
	var problems []Problem
	if s.Project == Stores {
		problems = s.storeProblems()
	}
	report := func(object Ref, reason Reason, format string, args ...any) {
		problems = append(problems, Problem{object, reason, fmt.Sprintf(format, args...)})
	}
	for ref, stuck := range s.Stuck {
		where := NamespaceRef(ref.Namespace)
		if !s.Holds(where) {
			where = SettingsRef(s.Project)
		}
		report(where, WriteRefused, "The guard cannot write %s.", stuck.Cause)
	}
	for _, name := range Environments(s.Settings) {
		if namespace := s.Namespaces[name]; namespace != nil && namespace.Project != s.Project && namespace.DeletionTimestamp == nil && !s.mayLabel(namespace) {
			report(SettingsRef(s.Project), EnvironmentTaken,
				"Namespace %s was made by someone else after it was listed. Check it, then label it %s=%s, or delete it.", name, Label, s.Project)
		}
	}
	namespaces := s.NamespaceNames()
	for _, namespace := range namespaces {
		problems = append(problems, s.networkProblems(namespace)...)
	}
	for name, bindings := range s.Bindings {
		if member := s.Member(name); member != nil {
			for _, namespace := range s.Clashes(name) {
				report(BindingRef(namespace, name), NameClash,
					"%s is not in %s: RoleBinding %s there is foreign. Delete it to let them in.", cmp.Or(member.Subject, Subject{"Role", string(member.Role)}), namespace, name)
			}
			continue
		}
		for _, b := range s.bindingsThat(name, func(b *Binding) bool { return b.Shared && !b.Copy && !s.Shares(b.RoleRef) }) {
			report(b.Ref(), NotSpread, "%s is not in the other namespaces: its role %q is not one of the chart's shareableRoles.", b.Subject, b.RoleRef.Name)
		}
		unstamped := s.bindingsThat(name, func(b *Binding) bool { return b.Standing() && !b.Copy })
		if len(unstamped) == 0 {
			continue
		}
		gaps := slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return bindings[namespace].Standing() })
		if first := unstamped[0]; len(gaps) > 0 {
			report(first.Ref(), NotSpread, "%s is not in %s: RoleBinding %q in %s has no stamp. To spread it, have an owner update it in any way.",
				first.Subject, List(gaps), first.Name, first.Namespace)
		}
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Message, b.Message) })
	return problems
}

// List names the first few items, and counts the rest.
func List[T string | Subject](items []T) string {
	const shown = 5
	var names []string
	for _, item := range items[:min(len(items), shown)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-shown)
	}
	return strings.Join(names, ", ")
}
