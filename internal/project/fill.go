package project

import (
	"maps"
	"slices"
)

// This file picks, from the plan for the state that a request would bring about, the writes to make
// before the request commits. All of them can be undone: they touch no grant and remove no policy.

// FillJoin returns the writes that give a joining namespace its bindings and policies.
func (s *State) FillJoin(joined *Namespace, request Request) []Write {
	plan := func(s *State) []Write { return s.PlanNamespace(joined.Name) }
	return s.fill(s.WithNamespace(joined), plan, request, func(w Write) bool { return w.Change != Removed })
}

// FillDeparture returns the writes that take the copies out of a departing namespace, and that
// remove elsewhere the copies of the grants which go with it.
func (s *State) FillDeparture(departed *Namespace, request Request) []Write {
	plan := func(after *State) (writes []Write) {
		for _, name := range after.bindingNames() {
			switch member := s.Member(name); {
			case member != nil && member.Heir != nil: // a copy may be all that is left of them
			case member != nil && slices.ContainsFunc(member.Grants, func(grant *Binding) bool { return grant.Namespace == departed.Name }):
				writes = append(writes, after.PlanMember(name)...)
			default:
				writes = append(writes, after.planBindings(name, []string{departed.Name})...)
			}
		}
		return writes
	}
	return s.fill(s.WithNamespace(departed), plan, request, func(w Write) bool {
		return w.Change == Removed || w.Change != Added && w.Ref.Namespace != departed.Name
	})
}

// FillBinding returns the writes that spread a grant, or that revoke one. after is nil for a delete.
func (s *State) FillBinding(after *Binding, request Request) []Write {
	ref := request.Object
	plan := func(s *State) []Write { return append(s.PlanMember(CopyName(ref)), s.PlanMember(s.ownersName())...) }
	return s.fill(s.WithBinding(ref, after), plan, request, func(w Write) bool {
		// A delete restores nothing, as it may be one step of a removal.
		return w.Ref != ref && s.Has(w.Ref.Namespace) && (w.Change != Added || !request.Removes)
	})
}

func (s *State) fill(after *State, plan func(*State) []Write, request Request, wanted func(Write) bool) []Write {
	// The syncer may be about to delete an object that the request needs. So plan as if that were
	// gone, and write over it, which makes the syncer's delete fail.
	doomed := map[Ref]Object{}
	if !request.Removes {
		for _, w := range plan(s) {
			if w.Change == Removed && s.reversible(w) && w.Ref != request.Object && !ReadDoubt(w.Old.GetAnnotations()).is(request.Doubt) {
				doomed[w.Ref] = w.Old
			}
		}
	}
	writes := slices.DeleteFunc(plan(after.without(doomed)), func(w Write) bool {
		return w.Change == Relinked || w.Change == Promoted || !s.reversible(w) ||
			(w.Ref.IsPolicy() && w.Change == Removed) || !wanted(w)
	})
	for i := range writes {
		w := &writes[i]
		w.By = request.User
		if old := doomed[w.Ref]; old != nil {
			w.Old = old
		}
		if w.New != nil {
			w.New.SetAnnotations(overlay(w.New.GetAnnotations(), map[string]string{DoubtAnnotation: request.String()}))
		}
	}
	return writes
}

// reversible reports whether the write concerns only what the guard could write again.
func (s *State) reversible(w Write) bool {
	binding := s.binding(w.Ref)
	return w.Ref.IsPolicy() || (w.Ref.Kind == KindBinding && (binding == nil || binding.Copy))
}

func (s *State) without(objects map[Ref]Object) *State {
	if len(objects) == 0 {
		return s
	}
	after := *s
	after.Policies, after.Bindings = maps.Clone(s.Policies), maps.Clone(s.Bindings)
	for name, bindings := range after.Bindings {
		after.Bindings[name] = maps.Clone(bindings)
	}
	for ref := range objects {
		if ref.IsPolicy() {
			after.Policies[ref.Namespace] = after.Policies[ref.Namespace].With(ref, nil)
		}
		delete(after.Bindings[ref.Name], ref.Namespace)
	}
	return &after
}
