package project

import (
	"cmp"
	"maps"
	"slices"
)

// Member is someone whom a grant names.
type Member struct {
	BindingName string
	Subject     Subject
	// Role is the one that copies take: the weakest among the grants.
	Role Role
	// Grants are sorted weakest first. There are none while Heir is set.
	Grants []*Binding
	// Heir is the copy that takes over from a grant whose namespace has departed.
	Heir *Binding
	// bequest is the origin of that grant.
	bequest *Origin
}

// Members lists the project's members, sorted by subject.
func (s *State) Members() []*Member {
	var members []*Member
	for name := range s.Bindings {
		if member := s.Member(name); member != nil {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b *Member) int {
		return cmp.Or(cmp.Compare(a.Subject.Kind, b.Subject.Kind), cmp.Compare(a.Subject.Name, b.Subject.Name))
	})
	return members
}

// Member returns the member whose bindings have this name, or nil if they make nobody a member.
func (s *State) Member(bindingName string) *Member {
	if grants := s.bindingsThat(bindingName, (*Binding).IsGrant); len(grants) > 0 {
		return &Member{BindingName: bindingName, Subject: grants[0].Subject, Role: grants[0].Role, Grants: grants}
	}
	bereft := s.bindingsThat(bindingName, s.lostItsGrant)
	if len(bereft) == 0 || s.revoked == bindingName {
		return nil
	}
	first := bereft[0]
	member := &Member{BindingName: bindingName, Subject: first.Subject, Role: first.Role, Heir: first, bequest: s.originOf(first)}
	others := s.bindingsThat(bindingName, func(b *Binding) bool { return b.Standing() && b.Origin != nil })
	for _, candidate := range append(bereft, others...) {
		if _, stuck := s.Stuck[candidate.Ref()]; !stuck && candidate.Role == first.Role {
			member.Heir = candidate
			break
		}
	}
	return member
}

// bindingsThat returns the matching bindings in the project's namespaces, weakest first.
func (s *State) bindingsThat(name string, match func(*Binding) bool) []*Binding {
	var found []*Binding
	for namespace, binding := range s.Bindings[name] {
		if match(binding) && s.Has(namespace) {
			found = append(found, binding)
		}
	}
	slices.SortFunc(found, func(a, b *Binding) int {
		return cmp.Or(cmp.Compare(a.Role.strength(), b.Role.strength()), cmp.Compare(a.Namespace, b.Namespace))
	})
	return found
}

// lostItsGrant reports whether b is a copy whose grant went with its namespace, and not by a revocation.
func (s *State) lostItsGrant(b *Binding) bool {
	origin := s.originOf(b)
	if !b.Standing() || origin == nil || origin.Namespace == "" || origin.Tracked {
		return false
	}
	// A write that was on its way when the grant was revoked proves no membership.
	if removal := s.Removals[BindingRef(origin.Namespace, b.Name)]; removal.WasGrant && b.Seen.After(removal.At) {
		return false
	}
	home := s.Namespaces[origin.Namespace]
	return !home.In(s.Project) || home.UID != origin.UID
}

func (s *State) originOf(b *Binding) *Origin { return cmp.Or(s.Stuck[b.Ref()].Origin, b.Origin) }

// Clashes lists, sorted, the project's namespaces where a foreign binding has this name.
func (s *State) Clashes(bindingName string) []string {
	return namespacesOf(s.bindingsThat(bindingName, func(b *Binding) bool { return !b.Managed }))
}

// CopiesOf lists, sorted, the project's namespaces that hold a copy of this name.
func (s *State) CopiesOf(bindingName string) []string {
	return namespacesOf(s.bindingsThat(bindingName, func(b *Binding) bool { return b.Copy }))
}

// GrantedIn lists, sorted, the namespaces of the bindings that keep the member a member.
func (m *Member) GrantedIn() []string { return namespacesOf(m.sources()) }

func (m *Member) sources() []*Binding {
	if m.Heir != nil {
		return []*Binding{m.Heir}
	}
	return m.Grants
}

func namespacesOf(bindings []*Binding) []string {
	var names []string
	for _, binding := range bindings {
		names = append(names, binding.Namespace)
	}
	slices.Sort(names)
	return names
}

func (s *State) bindingNames() []string { return slices.Sorted(maps.Keys(s.Bindings)) }
