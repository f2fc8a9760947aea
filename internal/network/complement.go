package network

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// MaxCompanions bounds the selectors of a complement, which can double with each selector that has keys of its own.
	MaxCompanions = 128
	// maxSteps bounds the search, which can be as long with few results.
	maxSteps = 2_000_000
)

// complement returns selectors that together match the labels which none of the given ones does.
// Past its limits it returns only some, so that it never matches more.
func complement(of []selector) (selectors []metav1.LabelSelector, complete bool) {
	var search search
	complete = search.split(slices.DeleteFunc(slices.Clone(of), selector.matchesNothing), nil, nil)
	return search.found, complete
}

// search is a decision tree over label keys. Each leaf that no selector matches is a result.
type search struct {
	found []metav1.LabelSelector
	steps int
}

// split takes the selectors that the path so far has not ruled out, and the keys that it has decided.
func (s *search) split(open []selector, decided []string, path []metav1.LabelSelectorRequirement) bool {
	if len(open) == 0 {
		if len(s.found) == MaxCompanions {
			return false
		}
		s.found = append(s.found, metav1.LabelSelector{MatchExpressions: path})
		return true
	}
	key, undecided := s.nextKey(open, decided)
	if !undecided {
		return true // one of them matches here
	}
	for _, branch := range s.branches(open, key) {
		for _, requirements := range branch.states.requirements(key) {
			if s.steps > maxSteps || !s.split(branch.open, append(slices.Clip(decided), key), slices.Concat(path, requirements)) {
				return false
			}
		}
	}
	return s.steps <= maxSteps
}

// nextKey picks the key that most selectors ask about. It returns false if one has none left to ask.
func (s *search) nextKey(open []selector, decided []string) (string, bool) {
	counts, settled := map[string]int{}, sets.New(decided...)
	s.steps += len(decided)
	for _, selector := range open {
		s.steps += len(selector)
		asks := false
		for key := range selector {
			if !settled.Has(key) {
				counts[key]++
				asks = true
			}
		}
		if !asks {
			return "", false
		}
	}
	return slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	}), true
}

// branch gathers the states of a label that leave the same selectors open.
type branch struct {
	states accepted
	open   []selector
}

func (s *search) branches(open []selector, key string) []*branch {
	named := sets.New[string]()
	for _, selector := range open {
		maps.Copy(named, selector[key].values)
	}
	if s.steps += len(named) * len(open); s.steps > maxSteps {
		return nil
	}
	var branches []*branch
	known := map[string]*branch{}
	branchOf := func(accepts func(accepted) bool) *branch {
		b, signature := &branch{states: accepted{values: sets.New[string]()}}, []byte{}
		for i, selector := range open {
			if accepts(selector.of(key)) {
				b.open, signature = append(b.open, selector), binary.AppendUvarint(signature, uint64(i))
			}
		}
		if known[string(signature)] == nil {
			known[string(signature)], branches = b, append(branches, b)
		}
		return known[string(signature)]
	}
	others := branchOf(func(a accepted) bool { return a.others })
	others.states.others = true
	branchOf(func(a accepted) bool { return a.absent }).states.absent = true
	for _, value := range sets.List(named) {
		if b := branchOf(func(a accepted) bool { return a.has(value) }); b != others {
			b.states.values.Insert(value)
			others.states.values.Insert(value)
		}
	}
	return branches
}
