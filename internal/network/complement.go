package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// MaxCompanions bounds the selectors of a complement, which can double with each selector that has keys of its own.
	MaxCompanions = 128
	// maxSteps bounds the search, which can be as long with few results.
	maxSteps = 10_000_000
)

// complement returns selectors that together match the labels which none of the given ones does.
// Past its limits it returns only some, so that it never matches more.
func complement(of []selector) (selectors []metav1.LabelSelector, complete bool) {
	var search search
	complete = search.split(slices.DeleteFunc(slices.Clone(of), selector.matchesNothing), nil)
	return search.found, complete
}

// search is a decision tree over label keys. Each leaf that no selector matches is a result.
type search struct {
	found []metav1.LabelSelector
	steps int
}

// split takes what is still to be asked by the selectors that the path has not ruled out.
func (s *search) split(open []selector, path []metav1.LabelSelectorRequirement) bool {
	switch {
	case slices.ContainsFunc(open, func(rest selector) bool { return len(rest) == 0 }):
		return true // that one matches here
	case len(open) == 0 && len(s.found) == MaxCompanions:
		return false
	case len(open) == 0:
		s.found = append(s.found, metav1.LabelSelector{MatchExpressions: path})
		return true
	}
	key := commonestKey(open)
	for _, branch := range s.branches(open, key) {
		for _, requirements := range branch.states.requirements(key) {
			if s.steps > maxSteps || !s.split(branch.open, slices.Concat(path, requirements)) {
				return false
			}
		}
	}
	return s.steps <= maxSteps
}

func commonestKey(open []selector) string {
	counts := map[string]int{}
	for _, selector := range open {
		for key := range selector {
			counts[key]++
		}
	}
	return slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
}

// branch gathers the states of a label that leave the same to be asked.
type branch struct {
	states accepted
	open   []selector
}

// branches returns none once the search has run too long.
func (s *search) branches(open []selector, key string) []*branch {
	named, rests, restOf := sets.New[string](), map[string]selector{}, make([]string, len(open))
	for i, selector := range open {
		maps.Copy(named, selector[key].values)
		rest := maps.Clone(selector)
		delete(rest, key)
		restOf[i] = fmt.Sprint(rest) // fmt sorts maps
		rests[restOf[i]] = rest
		s.steps += len(restOf[i])
	}
	if s.steps += len(named) * len(open); s.steps > maxSteps {
		return nil
	}
	var branches []*branch
	known := map[string]*branch{}
	branchOf := func(accepts func(accepted) bool) *branch {
		left := sets.New[string]()
		for i, selector := range open {
			if accepts(selector.of(key)) {
				left.Insert(restOf[i])
			}
		}
		sorted := sets.List(left)
		signature := strings.Join(sorted, "\n")
		if s.steps += len(signature) / 16; known[signature] == nil {
			b := &branch{states: accepted{values: sets.New[string]()}}
			for _, rest := range sorted {
				b.open = append(b.open, rests[rest])
			}
			known[signature], branches = b, append(branches, b)
		}
		return known[signature]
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
