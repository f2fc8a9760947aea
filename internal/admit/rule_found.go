package admit

// found looks at who gives a namespace a project name that no other has. It accepts someone with
// `create` on that project, and `update` on each project whose allow list has that name already.

import (
	"context"
	"slices"

	"glowpod.dev/guard/internal/project"
)

func (r *review) found(ctx context.Context, state *project.State) error {
	allowed, err := r.Access.CanOnProject(ctx, r.person, "create", state.Project)
	if err != nil {
		return err
	}
	if !allowed {
		r.refuse(Found.says("There is no project %q, and %q lacks `create` on projects.guard.glowpod.dev to start it. Check the name, or ask a platform admin.",
			state.Project, r.person.Username))
		return nil
	}
	return r.foundAllowed(ctx, state.Project)
}

func (r *review) foundAllowed(ctx context.Context, name string) error {
	lacking, err := r.allowersLacked(ctx, project.OutlineRef(name), name)
	if len(lacking) > 0 {
		r.refuse(Found.says("A new project %q would be let into the network of %s, on which %q lacks `update`. Choose another name, or ask a platform admin.",
			name, project.List(lacking), r.person.Username))
	}
	return err
}

// allowersLacked lists the Projects, but for one, that let this in by name and that the writer may not update.
func (r *review) allowersLacked(ctx context.Context, allowed project.Ref, except string) (lacking []string, err error) {
	for _, name := range r.Store.Allowers(allowed) {
		may, err := r.Access.CanOnProject(ctx, r.person, "update", name)
		if err == nil && !may && name != except {
			err = r.Store.Refresh(ctx, project.SettingsRef(name))
			if slices.Contains(r.Store.Allowers(allowed), name) {
				lacking = append(lacking, name)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}

// confirmedState keeps a founder from walking into a project that the cache has not seen yet.
func (r *review) confirmedState(ctx context.Context, cached *project.State) (*project.State, error) {
	if cached.Exists() {
		return cached, nil
	}
	// Someone who could join any project gains nothing that way.
	lacking, err := r.Access.CannotBind(ctx, r.person, admin, []string{""})
	if len(lacking) > 0 {
		err = r.Store.Refresh(ctx, project.OutlineRef(cached.Project))
	}
	return r.Store.State(cached.Project), err
}
