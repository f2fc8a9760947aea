package project

import (
	"slices"

	"glowpod.dev/guard/internal/network"
)

// This file keeps the pods that no team policy restricts from losing egress, even for a moment,
// while the metadata policy hands them to its companions or takes them back.

// inStoredSlots renames the companions, so that one which is stored keeps its name, and a new one
// takes an unused name before it takes that of one on its way out.
func (w wantedPolicies) inStoredSlots(namespace string, stored *Policies) wantedPolicies {
	var unplaced []*Policy
	for _, name := range network.CompanionNames {
		if ref := PolicyRef("", name); w[ref] != nil {
			unplaced = append(unplaced, w[ref])
			delete(w, ref)
		}
	}
	var unused, outgoing []Ref
	for _, name := range network.CompanionNames {
		ref, old := PolicyRef("", name), stored.Get(PolicyRef(namespace, name))
		if old == nil {
			unused = append(unused, ref)
		} else if i := slices.IndexFunc(unplaced, func(p *Policy) bool { return p.digest == old.digest }); i >= 0 {
			w[ref] = unplaced[i]
			unplaced = slices.Delete(unplaced, i, i+1)
		} else {
			outgoing = append(outgoing, ref)
		}
	}
	for i, ref := range slices.Concat(unused, outgoing)[:len(unplaced)] {
		w[ref] = unplaced[i]
	}
	return w
}

// withoutEgressGap leaves the writes that take egress away to a later plan, while one that gives
// it is still to come. A refused write holds up nothing: what a team has closed must close.
func (s *State) withoutEgressGap(writes []Write, usual wantedPolicies) []Write {
	open := usual[PolicyRef("", network.MetadataPolicy)]
	if open == nil {
		return writes
	}
	gives := func(w Write) bool {
		_, stuck := s.Stuck[w.Ref]
		return !stuck && w.New != nil && (network.IsCompanion(w.Ref.Name) || w.Ref.Name == network.MetadataPolicy && DigestOf(w.New) == open.digest)
	}
	if !slices.ContainsFunc(writes, gives) {
		return writes
	}
	return slices.DeleteFunc(writes, func(w Write) bool {
		old := s.Policies[w.Ref.Namespace].Get(w.Ref)
		closes := w.Ref.Name == network.MetadataPolicy && old != nil && old.digest == open.digest && old.Project == s.Project && !gives(w)
		return closes || w.New == nil && network.IsCompanion(w.Ref.Name)
	})
}
