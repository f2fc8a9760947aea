package admit

// found looks at who gives a namespace a project name that no other has. It accepts someone with
// `create` on that project.

import (
	"context"

	"glowpod.dev/guard/internal/project"
)

func (r *review) found(ctx context.Context, state *project.State) error {
	allowed, err := r.Access.CanOnProject(ctx, r.person, "create", state.Project)
	if err == nil && !allowed {
		r.refuse(Found.says("There is no project %q, and %q lacks `create` on projects.guard.glowpod.dev to start it. Check the name, or ask a platform admin.",
			state.Project, r.person.Username))
	}
	return err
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
