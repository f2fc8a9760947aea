package project

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Member is what one name of binding stands for in every namespace: someone whom a grant names, a
// shared binding, or under self-service the owners together.
type Member struct {
	BindingName string
	Subject     Subject
	// Role is the one that copies take: the weakest among the grants.
	Role Role
	// Subjects and RoleRef are what each copy binds.
	Subjects []rbacv1.Subject
	RoleRef  rbacv1.RoleRef
	// Grants are sorted weakest first. There are none while Heir is set.
	Grants []*Binding
	// Heir is the copy that takes over from a grant whose namespace has departed.
	Heir *Binding
	// bequest is the origin of that grant.
	bequest *Origin
}

// Members lists the people and groups that are members, sorted.
func (s *State) Members() []*Member { return s.named(MemberPrefix) }

// SharedBindings lists those that spread, sorted.
func (s *State) SharedBindings() []*Member { return s.named(SharedPrefix) }

// OwnerAmong returns the first of the subjects who is an owner, or nil.
func (s *State) OwnerAmong(subjects []Subject) *Member {
	for _, subject := range subjects {
		if member := s.Member(BindingName(s.Project, subject)); member != nil && member.Role == Owner {
			return member
		}
	}
	return nil
}

func (s *State) holders() []*Member { return append(s.Members(), s.SharedBindings()...) }

func (s *State) named(prefix string) []*Member {
	var members []*Member
	for name := range s.Bindings {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if member := s.Member(name); member != nil {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b *Member) int {
		return cmp.Or(cmp.Compare(a.Subject.Kind, b.Subject.Kind), cmp.Compare(a.Subject.Name, b.Subject.Name))
	})
	return members
}

// Member returns what the bindings of this name stand for, or nil if nothing grants them.
func (s *State) Member(bindingName string) *Member {
	if bindingName == s.ownersName() {
		return s.owners()
	}
	if grants := s.bindingsThat(bindingName, (*Binding).IsGrant); len(grants) > 0 {
		member := memberLike(grants[0], bindingName)
		member.Grants = grants
		return member
	}
	bereft := s.bindingsThat(bindingName, s.lostItsGrant)
	if len(bereft) == 0 || s.revoked == bindingName {
		return nil
	}
	member := memberLike(bereft[0], bindingName)
	member.Heir, member.bequest = bereft[0], s.originOf(bereft[0])
	others := s.bindingsThat(bindingName, func(b *Binding) bool { return b.Standing() && b.Origin != nil })
	for _, candidate := range append(bereft, others...) {
		if _, stuck := s.Stuck[candidate.Ref()]; !stuck && candidate.Role == member.Role {
			member.Heir = candidate
			break
		}
	}
	return member
}

func memberLike(b *Binding, bindingName string) *Member {
	return &Member{BindingName: bindingName, Subject: b.Subject, Role: b.Role, Subjects: b.qualifiedSubjects(), RoleRef: b.RoleRef}
}

func (s *State) ownersName() string { return OwnersPrefix + s.Project }

// owners stands for the binding that lets owners change and delete each namespace.
func (s *State) owners() *Member {
	if len(s.SelfServiceGroups) == 0 {
		return nil
	}
	owners := &Member{BindingName: s.ownersName(), Role: OwnersRole, RoleRef: clusterRoleRef(OwnersRole)}
	for _, member := range s.Members() {
		if member.Role == Owner {
			owners.Subjects, owners.Grants = append(owners.Subjects, member.Subjects...), append(owners.Grants, member.sources()...)
		}
	}
	if len(owners.Subjects) == 0 {
		return nil
	}
	return owners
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
		if a.Role == b.Role {
			return strings.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Or(cmp.Compare(a.Role.strength(), b.Role.strength()), cmp.Compare(a.Namespace, b.Namespace))
	})
	return found
}

// lostItsGrant reports whether b is a copy whose grant went with its namespace, and not by a revocation.
func (s *State) lostItsGrant(b *Binding) bool {
	origin := s.originOf(b)
	if !b.Standing() || b.Shared || origin == nil || origin.Namespace == "" || origin.Tracked {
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

// SettlingGrant returns a grant by Glowpod or the plugin, or nil if the member has none.
func (m *Member) SettlingGrant() *Binding {
	if i := slices.IndexFunc(m.Grants, func(b *Binding) bool { return b.Stamp != nil && b.Stamp.Settles && !b.Tracked }); i >= 0 {
		return m.Grants[i]
	}
	return nil
}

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
	return slices.Compact(names)
}
