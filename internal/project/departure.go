package project

import "slices"

// Departure is what taking one namespace away would do to the project's members.
type Departure struct {
	// Staying lose only that namespace.
	Staying []Subject
	// Lost lose the whole project: Git tracks their only grant there, or no copy can take over.
	Lost []Subject
	// Unsettled have a grant or a revocation still under way. A departure now would lose them, or bring them back.
	Unsettled []Subject
	// Confirm lists what must be read live before this can be relied on.
	Confirm []Ref
}

// Departure works out what the namespace's leaving or deletion would do.
func (s *State) Departure(namespace string) Departure {
	var d Departure
	after := s.WithoutNamespace(namespace)
	for _, member := range s.Members() {
		switch staying := after.Member(member.BindingName); {
		case staying != nil:
			d.Staying = append(d.Staying, member.Subject)
			if slices.Contains(member.GrantedIn(), namespace) {
				d.Confirm = append(d.Confirm, staying.sources()[0].Ref())
			}
		case s.copyIsComing(member, namespace):
			d.Unsettled = append(d.Unsettled, member.Subject)
		default:
			d.Lost = append(d.Lost, member.Subject)
		}
	}
	if len(d.Lost) > 0 {
		d.Confirm = append(d.Confirm, NamespacesRef(s.Project))
	}
	for _, member := range after.Members() {
		if s.Member(member.BindingName) == nil {
			d.Unsettled = append(d.Unsettled, member.Subject)
		}
	}
	return d
}

func (s *State) copyIsComing(member *Member, from string) bool {
	return !member.sources()[0].Tracked && slices.ContainsFunc(s.PlanMember(member.BindingName), func(w Write) bool {
		return w.Ref.Namespace != from && s.Has(w.Ref.Namespace)
	})
}
