package project

import (
	"slices"
	"time"
)

// This file says how long a missing binding must stay missing.

const (
	// Grace is how long a member's deleted binding stays away while a grant remains, so that a
	// removal made one namespace after another can finish.
	Grace = 2 * time.Second
	// SharedGrace is the same for a copy that nobody may delete. It only lets a fill's request commit.
	SharedGrace = 500 * time.Millisecond
)

// holdForRemovals holds a write while a request that may take its grant or its namespace away is in doubt.
func (p *memberPlanner) holdForRemovals(write *Write) {
	if p.removalsEnd == nil {
		p.removalsEnd = &time.Time{}
		for _, source := range p.member.sources() {
			*p.removalsEnd = latest(*p.removalsEnd, p.removalEnds(source.Ref()), p.removalEnds(NamespaceRef(source.Namespace)))
		}
	}
	write.holdUntil(latest(*p.removalsEnd, p.removalEnds(NamespaceRef(write.Ref.Namespace))))
}

func (s *State) removalEnds(ref Ref) time.Time {
	if request := s.Requests[ref]; request.Removes && s.InDoubt(&request.Doubt) {
		return request.Until
	}
	return time.Time{}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// endOfGrace counts from the latest deletion of any binding of this name.
func (p *memberPlanner) endOfGrace() time.Time {
	if p.lastRemoval.IsZero() {
		for ref, removal := range p.Removals {
			if ref.Name == p.name {
				p.lastRemoval = latest(p.lastRemoval, removal.At)
			}
		}
	}
	if HasGuardName(p.name) {
		return p.lastRemoval.Add(SharedGrace)
	}
	return p.lastRemoval.Add(Grace)
}
