package admit

// leave looks at who takes a namespace out of a project. It accepts someone with `update` on the
// project. It also holds any departure, a deletion too, until no member can be lost or brought back by it.

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"glowpod.dev/guard/internal/project"
)

// settleTime is long enough for a deleted copy to come back.
const settleTime = project.Grace + time.Second

func (r *review) leave(ctx context.Context, before, after *project.Namespace) error {
	r.Patched = append(r.Patched, Leave.says("Marked the namespace as having left project %q.", before.Project))
	r.affect(before.Project, project.NamespaceRef(before.Name), true, func(state *project.State, request project.Request) []project.Write {
		return state.FillLeave(after, request)
	})
	err := r.requireRight(ctx, "update", before.Project, Leave.says(
		"Taking namespace %q out of project %q ends its isolation, and %q lacks `update` on projects.guard.glowpod.dev/%s. Keep the label %s, or ask a platform admin.",
		before.Name, before.Project, r.person.Username, before.Project, project.Label))
	if err != nil || r.Denied() || !before.In(before.Project) {
		return err
	}
	return r.handOver(ctx, before)
}

func (r *review) handOver(ctx context.Context, namespace *project.Namespace) error {
	if r.phase == Mutating {
		return nil
	}
	if _, err := r.namespaceIn(ctx, namespace.Name, namespace.Project); err != nil {
		return err
	}
	if err := r.Store.RefreshBindings(ctx, namespace.Project, namespace.Name); err != nil {
		return err
	}
	var departure project.Departure
	confirmed, giveUp := sets.New[project.Ref](), time.Now().Add(settleTime)
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for {
			departure = r.Store.State(namespace.Project).Departure(namespace.Name)
			unconfirmed := sets.New(departure.Confirm...).Difference(confirmed).UnsortedList()
			if len(unconfirmed) == 0 {
				return len(departure.Unsettled) == 0 || time.Now().After(giveUp), nil
			}
			confirmed.Insert(unconfirmed...)
			if err := r.Store.Refresh(ctx, unconfirmed...); err != nil {
				return false, err
			}
		}
	})
	if len(departure.Unsettled) > 0 {
		r.refuse(Leave.says("Namespace %q cannot go yet: a change to the access of %s has not reached the rest of project %q, and would be lost. "+
			"Try again; if it persists, the guard's log names the namespace that refuses its writes.", namespace.Name, List(departure.Unsettled), namespace.Project))
	}
	if len(departure.Staying) > 0 {
		r.warn("losing access to namespace %s: %s", namespace.Name, List(departure.Staying))
	}
	if len(departure.Lost) > 0 {
		r.warn("losing access to all of project %s, as their only grant is here: %s", namespace.Project, List(departure.Lost))
	}
	return err
}
