package argocd

import (
	"slices"

	casbinroles "github.com/casbin/casbin/v2/rbac/default-role-manager"
)

// maxLinks is casbin's default depth of inheritance, which Argo CD keeps.
const maxLinks = 10

// ruleSet stands in for one of Argo CD's casbin enforcers. Those evaluate every line for every
// request, so this takes only the inheritance from casbin, and looks at an identity's own lines.
type ruleSet struct {
	// document holds what the set adds to its parent.
	document
	parent    *ruleSet
	bySubject map[string][]*rule
	byMember  map[string][]link
	roles     *casbinroles.RoleManagerImpl
	// held and reached remember what rulesOf and rulesOn found.
	held    map[string][]*rule
	reached map[[3]string][]*rule
}

func newRuleSet(own document, parent *ruleSet) *ruleSet {
	if len(own.problems) > 0 {
		own = document{problems: own.problems} // one bad line costs an AppProject all of its roles
	}
	s := &ruleSet{document: own, parent: parent, bySubject: map[string][]*rule{}, byMember: map[string][]link{}, held: map[string][]*rule{}, reached: map[[3]string][]*rule{}}
	for _, r := range own.rules {
		s.bySubject[r.subject] = append(s.bySubject[r.subject], r)
	}
	for _, l := range own.links {
		s.byMember[l.member] = append(s.byMember[l.member], l)
	}
	return s
}

// inheritance is built on first use, as most requests concern few AppProjects.
func (s *ruleSet) inheritance() *casbinroles.RoleManagerImpl {
	if s.parent != nil && len(s.links) == 0 {
		return s.parent.inheritance()
	}
	if s.roles == nil {
		s.roles = casbinroles.NewRoleManagerImpl(maxLinks)
		for set := s; set != nil; set = set.parent {
			for _, l := range set.links {
				_ = s.roles.AddLink(l.member, l.role) // never fails
			}
		}
	}
	return s.roles
}

// rulesOf returns the lines of an identity and of the roles that it inherits.
func (s *ruleSet) rulesOf(identity string) []*rule {
	rules, known := s.held[identity]
	if !known {
		roles, _ := s.inheritance().GetImplicitRoles(identity) // never fails
		slices.Sort(roles)
		for _, subject := range append([]string{identity}, roles...) {
			for set := s; set != nil; set = set.parent {
				rules = append(rules, set.bySubject[subject]...)
			}
		}
		s.held[identity] = rules
	}
	return rules
}

// holdersOf returns a subject and whoever inherits it.
func (s *ruleSet) holdersOf(subject string) []string {
	members, _ := s.inheritance().GetImplicitUsers(subject) // never fails
	slices.Sort(members)
	return append(members, subject)
}

func (s *ruleSet) linksOf(member string) []link {
	if s.parent == nil {
		return s.byMember[member]
	}
	return slices.Concat(s.parent.byMember[member], s.byMember[member])
}

// passes needs a matching allow, no matching deny, and no pattern that fails on the way.
func (s *ruleSet) passes(identity string, request Request) (allowed bool) {
	for _, r := range s.rulesOn(identity, request) {
		matched, failed := r.object.try(request.Object)
		if failed || matched && r.effect == deny {
			return false
		}
		allowed = allowed || matched && r.effect == allow
	}
	return allowed
}

// rulesOn returns an identity's rules for the resource and the action, or none if a pattern fails on those.
func (s *ruleSet) rulesOn(identity string, request Request) []*rule {
	key := [3]string{identity, request.Resource, request.Action}
	rules, known := s.reached[key]
	if known {
		return rules
	}
	for _, r := range s.rulesOf(identity) {
		matched, failed := r.concerns(request)
		if failed {
			rules = nil
			break
		}
		if matched {
			rules = append(rules, r)
		}
	}
	s.reached[key] = rules
	return rules
}

// concerns keeps Argo CD's order, which decides whether a malformed pattern is reached.
func (r *rule) concerns(request Request) (matched, failed bool) {
	if matched, failed = r.resource.try(request.Resource); matched {
		return r.action.try(request.Action)
	}
	return false, failed
}
