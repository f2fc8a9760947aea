package admit

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/project"
)

// obstacleToBinding says why the writer could not bind the role in every namespace of the project,
// or returns "" if they could.
func (r *review) obstacleToBinding(ctx context.Context, state *project.State, clusterRole string) (string, error) {
	namespaces := state.NamespaceNames()
	filled := slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return state.Namespaces[name].Filling() })
	switch {
	case len(filled) == 0:
		if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", state.Project); allowed || err != nil {
			return "", err
		}
		if len(namespaces) == 0 {
			return fmt.Sprintf("while all of its namespaces are being deleted that takes `update` on the project, which %q lacks", r.person.Username), nil
		}
	case len(filled) < len(namespaces) && r.owns(state):
		namespaces = filled // an owner's own binding is on its way to the others
	}
	lacking, err := r.Access.CannotBind(ctx, r.person, clusterRole, namespaces)
	if len(lacking) == 0 {
		return "", err
	}
	return fmt.Sprintf("%q could not bind %q in %s", r.person.Username, clusterRole, List(lacking)), nil
}

func (r *review) owns(state *project.State) bool {
	isOwner := func(kind, name string) bool {
		member := state.Member(project.BindingName(state.Project, project.Subject{Kind: kind, Name: name}))
		return member != nil && member.Role == project.Owner
	}
	return isOwner(rbacv1.UserKind, r.person.Username) ||
		slices.ContainsFunc(r.person.Groups, func(group string) bool { return isOwner(rbacv1.GroupKind, group) })
}
