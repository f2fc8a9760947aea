package admit

import (
	"context"
	"fmt"
	"slices"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/project"
)

// obstacleToBinding says why the writer could not bind the role in every namespace of the project,
// or returns "" if they could.
func (r *review) obstacleToBinding(ctx context.Context, state *project.State, clusterRole string) (string, error) {
	namespaces := state.NamespaceNames()
	filled := slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return state.Namespaces[name].Filling })
	switch {
	case len(filled) == 0:
		if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", state.Project); allowed || err != nil {
			return "", err
		}
		if len(namespaces) == 0 {
			return fmt.Sprintf("while it has no namespace that takes `update` on the project, which %q lacks", r.person.Username), nil
		}
	case len(filled) < len(namespaces) && r.ownership(state) != nil:
		namespaces = filled // an owner's own binding is on its way to the others
	}
	lacking, err := r.Access.CannotBind(ctx, r.person, clusterRole, namespaces)
	if len(lacking) == 0 {
		return "", err
	}
	r.lacks(state, lacking[0])
	return fmt.Sprintf("%q could not bind %q in %s", r.person.Username, clusterRole, project.List(lacking)), nil
}

// ownership returns the member, or the shared binding to `admin`, that makes the writer an owner, or nil.
func (r *review) ownership(state *project.State) *project.Member {
	if member := state.OwnerAmong(r.subjects()); member != nil {
		return member
	}
	for _, shared := range state.SharedBindings() {
		if shared.RoleRef.Name == admin && access.Names(shared.Subjects, r.person) {
			return shared
		}
	}
	return nil
}
