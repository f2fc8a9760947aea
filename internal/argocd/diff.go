package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Anyone stands for every signed-in person, also one whom no line names.
const Anyone = "(anyone)"

// Change is something that one identity gains or loses.
type Change struct {
	Who string `json:"who"`
	// Claim is set if the change holds only for those who have Who in this claim, and not for a subject of that name.
	Claim    string   `json:"claim,omitempty"`
	Gains    bool     `json:"gains"`
	Actions  []string `json:"actions"`
	Resource string   `json:"resource"`
	Object   string   `json:"object"`
	// Except lists what Object covers, and the change does not.
	Except []string `json:"except,omitempty"`
}

// Diff says who gains and who loses what. A change for Anyone is not repeated for each name.
func Diff(before, after *Policy) []Change {
	shifts := func(caller Caller) func(Request) shift {
		return func(request Request) shift {
			if was, is := before.Allows(caller, request), after.Allows(caller, request); was == is {
				return unchanged
			} else if is {
				return gained
			}
			return lost
		}
	}
	stranger := shifts(Caller{Subject: anyText})
	public := func(p *Policy) []*rule { return append(p.everyRuleOf(p.defaultRole), p.everyRuleOf("")...) }
	publicRules := slices.Concat(public(before), public(after))
	changes := summarise(Change{Who: Anyone}, probes(differing(public(before), public(after)), publicRules), stranger)

	claims := distinct(slices.Concat(before.scopes, after.scopes))
	changesFor := func(name string, was, is []*rule, canBeGroup bool) []Change {
		focus := differing(was, is)
		if !slices.Equal(before.scopes, after.scopes) || !slices.Equal(before.membership(name), after.membership(name)) {
			focus = slices.Concat(was, is)
		}
		requests, subject := probes(focus, slices.Concat(was, is, publicRules)), shifts(Caller{Subject: name})
		found := summarise(Change{}, requests, beyond(stranger, subject))
		for _, claim := range claims {
			if canBeGroup {
				member := shifts(Caller{Subject: anyText, Claims: map[string][]string{claim: {name}}})
				found = append(found, summarise(Change{Claim: claim}, requests, beyond(subject, member))...)
			}
		}
		return found
	}
	// Most names have the same lines as another, through a role.
	alike := map[string][]Change{}
	for _, name := range distinct(append(before.names(), after.names()...)) {
		was, is := before.everyRuleOf(name), after.everyRuleOf(name)
		tokenOf, isToken := projectOfRole(name)
		canBeGroup := !isToken && !isRoleName(name) && name != adminUser
		key := fmt.Sprintf("%v %v %q %q %t", addresses(was), addresses(is), before.membership(name), after.membership(name), canBeGroup)
		if isToken {
			key += tokenOf
		}
		if _, known := alike[key]; !known {
			alike[key] = changesFor(name, was, is, canBeGroup)
		}
		for _, change := range alike[key] {
			change.Who = name
			changes = append(changes, change)
		}
	}
	return changes
}

func addresses(rules []*rule) string {
	var text strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&text, "%p", r)
	}
	return text.String()
}

type shift int

const (
	unchanged shift = iota
	gained
	lost
	// told is a change that has been reported for someone else.
	told
)

func beyond(reported, own func(Request) shift) func(Request) shift {
	return func(request Request) shift {
		change := own(request)
		if change != unchanged && change == reported(request) {
			return told
		}
		return change
	}
}

// names lists who can be a caller: every subject and member, but for the roles that have members of their own.
func (p *Policy) names() []string {
	names, inherited := sets.New[string](), sets.New[string]()
	for _, set := range p.ruleSets {
		names.Insert(slices.Collect(maps.Keys(set.bySubject))...)
		for _, l := range set.links {
			if names.Insert(l.member); isRoleName(l.role) {
				inherited.Insert(l.role)
			}
		}
	}
	if isRoleName(p.defaultRole) {
		inherited.Insert(p.defaultRole)
	}
	return sets.List(names.Difference(inherited).Delete(""))
}

// everyRuleOf returns the rules that bear on a name, in any AppProject.
func (p *Policy) everyRuleOf(name string) []*rule {
	rules := slices.Clone(p.global.rulesOf(name))
	reached := sets.New(name)
	reached.Insert(p.global.rolesOf(name)...)
	for _, set := range p.ruleSets[1:] {
		for subject := range reached {
			if len(set.bySubject[subject])+len(set.byMember[subject]) > 0 {
				rules = append(rules, set.rulesOf(name)...)
				break
			}
		}
	}
	return rules
}

// membership says where a group of this name counts.
func (p *Policy) membership(name string) []string {
	if len(p.global.byMember[name]) > 0 {
		return []string{""}
	}
	var in []string
	for project, set := range p.inProject {
		if len(set.byMember[name]) > 0 {
			in = append(in, project)
		}
	}
	return distinct(in)
}

// differing returns the rules that only one side has, whatever their subject.
func differing(before, after []*rule) []*rule {
	type meaning struct {
		resource, action, object, effect string
		regex, global                    bool
	}
	index := func(rules []*rule) map[meaning]*rule {
		byMeaning := map[meaning]*rule{}
		for _, r := range rules {
			byMeaning[meaning{r.resource.text, r.action.text, r.object.text, r.effect, r.object.regex, r.Number > 0 || r.Source == builtinSource}] = r
		}
		return byMeaning
	}
	was, is := index(before), index(after)
	var rules []*rule
	for _, sides := range [][2]map[meaning]*rule{{was, is}, {is, was}} {
		for key, r := range sides[0] {
			if sides[1][key] != nil {
				continue
			}
			// A malformed pattern has no samples, and can cost an identity all that it has.
			if r.resource.fatal || r.action.fatal || r.object.fatal {
				return slices.Concat(before, after)
			}
			rules = append(rules, r)
		}
	}
	return rules
}

// probes returns the requests where the rules in focus meet any of the others, which include them.
func probes(focus, others []*rule) []Request {
	requests := sets.New[Request]()
	others = sets.New(others...).UnsortedList()
	for a := range sets.New(focus...) {
		for _, b := range others {
			for request := range overlap(a, b) {
				requests.Insert(request)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(requests), compareRequests)
}

func compareRequests(a, b Request) int {
	return cmp.Or(strings.Compare(a.Resource, b.Resource), strings.Compare(a.Object, b.Object), strings.Compare(a.Action, b.Action))
}
