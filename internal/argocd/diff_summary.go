package argocd

import (
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/sets"
)

// summarise folds each changed request into a wider one that changed alike, and joins the actions on one object.
func summarise(of Change, requests []Request, shiftOf func(Request) shift) []Change {
	shifts := map[Request]shift{}
	for _, request := range requests {
		shifts[request] = shiftOf(request)
	}
	folded, except := sets.New[Request](), map[Request][]string{}
	for _, wide := range requests {
		if shifts[wide] != gained && shifts[wide] != lost || folded.Has(wide) {
			continue
		}
		inside := within(wide, requests)
		exceptions := slices.DeleteFunc(slices.Clone(inside), func(r Request) bool { return shifts[r] == shifts[wide] || shifts[r] == told })
		outside := sets.New(inside...)
		for _, exception := range exceptions {
			if outside.Has(exception) {
				except[wide] = append(except[wide], shown(strings.TrimPrefix(exception.Action+" "+exception.Object, wide.Action+" ")))
				outside.Delete(within(exception, inside)...).Delete(exception)
			}
		}
		folded.Insert(outside.UnsortedList()...)
	}

	var changes []Change
	for _, request := range requests {
		if shifts[request] != gained && shifts[request] != lost || folded.Has(request) {
			continue
		}
		change := of
		change.Gains, change.Resource, change.Object, change.Except = shifts[request] == gained, request.Resource, shown(request.Object), except[request]
		i := slices.IndexFunc(changes, func(c Change) bool {
			return c.Object == change.Object && c.Resource == change.Resource && c.Gains == change.Gains && slices.Equal(c.Except, change.Except)
		})
		if i < 0 {
			i, changes = len(changes), append(changes, change)
		}
		changes[i].Actions = append(changes[i].Actions, shown(request.Action))
	}
	return changes
}

// within returns those of the sorted requests that a sample's wildcards cover.
func within(wide Request, requests []Request) []Request {
	if !strings.Contains(wide.Action+wide.Object, anyText) {
		return nil
	}
	asGlob := func(sample string) *pattern {
		return compileGlob(strings.ReplaceAll(glob.QuoteMeta(sample), anyText, "*"))
	}
	action, object := asGlob(wide.Action), asGlob(wide.Object)
	var covered []Request
	first, _ := slices.BinarySearchFunc(requests, Request{Resource: wide.Resource, Object: object.prefix}, compareRequests)
	for _, r := range requests[first:] {
		if r.Resource != wide.Resource || !strings.HasPrefix(r.Object, object.prefix) {
			break
		}
		if r != wide && action.matches(r.Action) && object.matches(r.Object) {
			covered = append(covered, r)
		}
	}
	return covered
}
