package network

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// selector is a label selector in a form that can be reasoned about: what it accepts of each key.
type selector map[string]accepted

// accepted is a set of the states of one label.
type accepted struct {
	absent bool
	// values are the only ones accepted, or with others set, the only ones that are not.
	values sets.Set[string]
	others bool
}

var anything = accepted{absent: true, others: true}

// readSelector takes nil for a selector that matches everything.
func readSelector(from *metav1.LabelSelector) selector {
	s := selector{}
	if from == nil {
		return s
	}
	for key, value := range from.MatchLabels {
		s[key] = accepted{values: sets.New(value)}
	}
	for _, expression := range from.MatchExpressions {
		next := anything
		switch values := sets.New(expression.Values...); expression.Operator {
		case metav1.LabelSelectorOpIn:
			next = accepted{values: values}
		case metav1.LabelSelectorOpNotIn:
			next.values = values
		case metav1.LabelSelectorOpExists:
			next.absent = false
		case metav1.LabelSelectorOpDoesNotExist:
			next.others = false
		}
		s.restrict(expression.Key, next)
	}
	return s
}

func (s selector) of(key string) accepted {
	if a, ok := s[key]; ok {
		return a
	}
	return anything
}

// restrict takes time in proportion to the new term alone, however many the key has had.
func (s selector) restrict(key string, term accepted) {
	a := s.of(key)
	both := accepted{absent: a.absent && term.absent, others: a.others && term.others, values: a.values}
	if both.values == nil || !term.others {
		both.values = sets.New[string]()
	}
	for value := range term.values {
		if both.others || !term.others && a.has(value) {
			both.values.Insert(value)
		} else if term.others {
			both.values.Delete(value)
		}
	}
	s[key] = both
}

// size is what comparing the selector costs.
func (s selector) size() (size int) {
	for _, a := range s {
		size += 1 + len(a.values)
	}
	return size
}

// overlaps reports whether some set of labels matches both.
func (s selector) overlaps(other selector) bool {
	for key, a := range other {
		if s.of(key).within(a.not()) {
			return false
		}
	}
	return !s.matchesNothing()
}

// implies reports whether every set of labels that s matches is matched by the other too.
func (s selector) implies(other selector) bool {
	for key, a := range other {
		if !s.of(key).within(a) {
			return s.matchesNothing()
		}
	}
	return true
}

func (s selector) matchesNothing() bool {
	for _, a := range s {
		if a.empty() {
			return true
		}
	}
	return false
}

// confines reports whether the selector matches only where the key has one of these values.
func (s selector) confines(key string, values sets.Set[string]) bool {
	return s.implies(selector{key: {values: values}})
}

func (a accepted) has(value string) bool { return a.values.Has(value) != a.others }

func (a accepted) empty() bool { return !a.absent && !a.others && len(a.values) == 0 }

func (a accepted) not() accepted { return accepted{!a.absent, a.values, !a.others} }

func (a accepted) within(b accepted) bool {
	if a.absent && !b.absent || a.others && !b.others {
		return false
	}
	named := a.values
	if a.others {
		named = b.values
	}
	for value := range named {
		if a.has(value) && !b.has(value) {
			return false
		}
	}
	return true
}

// requirements says the same in a selector's terms. That takes two alternatives for "one of these, or absent".
func (a accepted) requirements(key string) [][]metav1.LabelSelectorRequirement {
	requirement := func(operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
	}
	if a.others {
		var all []metav1.LabelSelectorRequirement
		if !a.absent {
			all = append(all, requirement(metav1.LabelSelectorOpExists))
		}
		if len(a.values) > 0 {
			all = append(all, requirement(metav1.LabelSelectorOpNotIn, sets.List(a.values)...))
		}
		return [][]metav1.LabelSelectorRequirement{all}
	}
	var alternatives [][]metav1.LabelSelectorRequirement
	if a.absent {
		alternatives = append(alternatives, []metav1.LabelSelectorRequirement{requirement(metav1.LabelSelectorOpDoesNotExist)})
	}
	if len(a.values) > 0 {
		alternatives = append(alternatives, []metav1.LabelSelectorRequirement{requirement(metav1.LabelSelectorOpIn, sets.List(a.values)...)})
	}
	return alternatives
}
