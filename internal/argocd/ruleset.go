package argocd

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxLinks is casbin's default depth of inheritance, which Argo CD keeps.
const maxLinks = 10

// ruleSet stands in for one of Argo CD's casbin enforcers. Those evaluate every line for every
// request, and this looks only at an identity's own lines.
type ruleSet struct {
	// document holds what the set adds to its parent.
	document
	parent    *ruleSet
	bySubject map[string][]*rule
	byMember  map[string][]link
	byRole    map[string][]link
	// held and reached remember what rulesOf and rulesOn found.
	held    map[string][]*rule
	reached map[[3]string][]*rule
}

func newRuleSet(own document, parent *ruleSet) *ruleSet {
	if len(own.problems) > 0 {
		own = document{problems: own.problems} // one bad line costs an AppProject all of its roles
	}
	s := &ruleSet{document: own, parent: parent, bySubject: map[string][]*rule{}, byMember: map[string][]link{}, byRole: map[string][]link{}, held: map[string][]*rule{}, reached: map[[3]string][]*rule{}}
	for _, r := range own.rules {
		s.bySubject[r.subject] = append(s.bySubject[r.subject], r)
	}
	for _, l := range own.links {
		s.byMember[l.member], s.byRole[l.role] = append(s.byMember[l.member], l), append(s.byRole[l.role], l)
	}
	return s
}

// follow lists, sorted, the other names that at most maxLinks steps lead to.
func (s *ruleSet) follow(name string, links func(*ruleSet) map[string][]link, end func(link) string) []string {
	seen, reached := sets.New(name), []string{name}
	for range maxLinks {
		var next []string
		for _, from := range reached {
			for set := s; set != nil; set = set.parent {
				for _, l := range links(set)[from] {
					if to := end(l); !seen.Has(to) {
						seen.Insert(to)
						next = append(next, to)
					}
				}
			}
		}
		reached = next
	}
	return sets.List(seen.Delete(name))
}

// rolesOf returns those that an identity inherits.
func (s *ruleSet) rolesOf(identity string) []string {
	return s.follow(identity, func(set *ruleSet) map[string][]link { return set.byMember }, func(l link) string { return l.role })
}

// rulesOf returns the lines of an identity and of the roles that it inherits.
func (s *ruleSet) rulesOf(identity string) []*rule {
	rules, known := s.held[identity]
	if !known {
		for _, subject := range append([]string{identity}, s.rolesOf(identity)...) {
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
	return append(s.follow(subject, func(set *ruleSet) map[string][]link { return set.byRole }, func(l link) string { return l.member }), subject)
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
