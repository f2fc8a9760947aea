package admit

// leave looks at who takes a namespace out of a project. It accepts someone with `update` on the
// project, unless it is a listed environment. It also holds any departure, a deletion too, until no member can be lost or brought back by it.

import (
	"context"

	"glowpod.dev/guard/internal/project"
)

func (r *review) leave(ctx context.Context, before, after *project.Namespace) error {
	r.Patched = append(r.Patched, Leave.says("Marked the namespace as having left project %q.", before.Project))
	if err := r.Store.Refresh(ctx, project.SettingsRef(before.Project)); err != nil {
		return err
	}
	if r.Store.ListerOf(before.Name) == before.Project {
		r.refuse(listed(before.Name, before.Project))
	}
	err := r.requireUpdate(ctx, before.Project, Leave.says(
		"Taking namespace %q out of project %q ends its isolation, and %q lacks `update` on projects.guard.glowpod.dev/%s. Keep the label %s, or ask a platform admin.",
		before.Name, before.Project, r.person.Username, before.Project, project.Label))
	if err != nil || r.Denied() || !before.In(before.Project) {
		return err
	}
	return r.depart(ctx, before, after)
}

func listed(namespace, name string) Finding {
	return Leave.says("Namespace %q is listed in the environments of Project %q. It must have the label %s=%s until you take it off that list.", namespace, name, project.Label, name)
}

func (r *review) depart(ctx context.Context, namespace, departed *project.Namespace) error {
	if r.phase == Mutating {
		return nil
	}
	r.affect(namespace.Project, project.NamespaceRef(namespace.Name), true, func(state *project.State, request project.Request) []project.Write {
		return state.FillDeparture(departed, request)
	})
	if _, err := r.namespaceIn(ctx, namespace.Name, namespace.Project); err != nil {
		return err
	}
	if err := r.Store.RefreshBindings(ctx, namespace.Project, namespace.Name); err != nil {
		return err
	}
	departure, err := r.requireSettled(ctx, Leave, namespace.Project, func(state *project.State) project.Impact { return state.Departure(namespace.Name) })
	if len(departure.Staying) > 0 {
		r.warn("losing access to namespace %s: %s", namespace.Name, project.List(departure.Staying))
	}
	if len(departure.Lost) > 0 {
		r.warn("losing access to all of project %s, as their only grant is here: %s", namespace.Project, project.List(departure.Lost))
	}
	return err
}
