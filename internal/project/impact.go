package project

import "slices"

// Impact is what a departure, an arrival or a revocation would do to the project's members.
type Impact struct {
	// Staying lose only the departing namespace.
	Staying []Subject
	// Lost lose the whole project: Git tracks their only grant there, or no copy can take over.
	Lost []Subject
	// Unsettled have a grant, a revocation or a hand-over still under way. The request would lose them, or bring them back.
	Unsettled []Subject
	// Confirm lists what must be read live before this can be relied on.
	Confirm []Ref
}

// Departure works out what the namespace's leaving or deletion would do.
func (s *State) Departure(namespace string) Impact {
	after := s.WithoutNamespace(namespace)
	impact := Impact{Unsettled: after.membersNotIn(s)}
	for _, member := range s.holders() {
		switch staying := after.Member(member.BindingName); {
		case staying != nil && staying.Heir != nil && s.isOutOfDate(staying.Heir):
			impact.Unsettled = append(impact.Unsettled, member.Subject)
		case staying != nil:
			impact.Staying = append(impact.Staying, member.Subject)
			if slices.Contains(member.GrantedIn(), namespace) {
				impact.Confirm = append(impact.Confirm, staying.sources()[0].Ref())
			}
		case s.copyIsComing(member, namespace):
			impact.Unsettled = append(impact.Unsettled, member.Subject)
		default:
			impact.Lost = append(impact.Lost, member.Subject)
		}
	}
	if len(impact.Lost) > 0 {
		impact.Confirm = append(impact.Confirm, OutlineRef(s.Project))
	}
	return impact
}

// Arrival works out what the namespace's joining would do. It changes nobody's membership, unless
// the namespace left a moment ago and the syncer has yet to deal with that.
func (s *State) Arrival(joined *Namespace) Impact {
	after := s.WithNamespace(joined)
	impact := Impact{Unsettled: s.membersNotIn(after)}
	for _, member := range after.holders() {
		before := s.Member(member.BindingName)
		if before == nil || before.Role != member.Role || len(before.Grants) != len(member.Grants) {
			impact.Unsettled = append(impact.Unsettled, member.Subject)
		}
	}
	return impact
}

// Revocation works out whether a copy would take over from this grant, because it still names an
// earlier one whose namespace has departed.
func (s *State) Revocation(grant Ref) Impact {
	after := s.WithBinding(grant, nil)
	after.revoked = ""
	if member := after.Member(CopyName(grant)); member != nil && member.Heir != nil {
		return Impact{Unsettled: []Subject{member.Subject}}
	}
	return Impact{}
}

func (s *State) membersNotIn(other *State) []Subject {
	var subjects []Subject
	for _, member := range s.holders() {
		if other.Member(member.BindingName) == nil {
			subjects = append(subjects, member.Subject)
		}
	}
	return subjects
}

func (s *State) copyIsComing(member *Member, from string) bool {
	return !member.sources()[0].Tracked && slices.ContainsFunc(s.PlanMember(member.BindingName), func(w Write) bool {
		return w.Ref.Namespace != from && s.Has(w.Ref.Namespace)
	})
}

// isOutOfDate reports whether a copy still has the role or the origin of an earlier grant.
func (s *State) isOutOfDate(b *Binding) bool {
	return slices.ContainsFunc(s.PlanMember(b.Name), func(w Write) bool {
		return w.Ref == b.Ref() && (w.Change == RoleChanged || w.Change == Relinked)
	})
}
