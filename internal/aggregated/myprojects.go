package aggregated

import (
	"cmp"
	"context"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/project"
)

// projectsOf works out, from the cache, the projects in which bindings give the person a role.
func (a *API) projectsOf(ctx context.Context, person authenticationv1.UserInfo) ([]accessapi.MyProject, error) {
	if err := a.store.WaitUntilFull(ctx); err != nil {
		return nil, err
	}
	held, err := a.access.HeldRoles(ctx, person)
	if err != nil {
		return nil, err
	}
	everywhere, candidates := clusterWideRole(held[""]), sets.New[string]()
	if everywhere != "" {
		candidates.Insert(a.store.Projects()...)
	}
	for name := range held {
		if namespace := a.store.Namespace(name); namespace != nil && namespace.Project != "" {
			candidates.Insert(namespace.Project)
		}
	}
	mine, partial := map[string][]accessapi.MyNamespace{}, sets.New[string]()
	for name := range candidates {
		state := a.store.State(name)
		for _, namespace := range state.NamespaceNames() {
			if roles := roleNames(everywhere, held[namespace]); len(roles) > 0 {
				mine[name] = append(mine[name], accessapi.MyNamespace{Name: namespace, Roles: roles})
			} else if !state.Namespaces[namespace].Filling {
				partial.Insert(name)
			}
		}
	}

	projects := make([]accessapi.MyProject, 0, len(mine))
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		roles := sets.New[string]()
		for _, namespace := range mine[name] {
			roles.Insert(namespace.Roles...)
		}
		projects = append(projects, accessapi.MyProject{
			TypeMeta:   metav1.TypeMeta{APIVersion: accessapi.GroupVersion, Kind: myProjectKind},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Roles:      sets.List(roles), Partial: partial.Has(name), Namespaces: mine[name],
		})
	}
	return projects, nil
}

// clusterWideRole counts only the members' roles: everyone is bound to some ClusterRoles, such as for discovery.
func clusterWideRole(refs []rbacv1.RoleRef) (strongest project.Role) {
	for _, ref := range refs {
		if role := cmp.Or(project.RoleOf(ref), project.ClusterMemberRoleOf(ref)); role.Exceeds(strongest) {
			strongest = role
		}
	}
	return strongest
}

func roleNames(strongest project.Role, refs []rbacv1.RoleRef) []string {
	var names []string
	for _, ref := range refs {
		if role := project.RoleOf(ref); role.Exceeds(strongest) {
			strongest = role
		} else if role == "" && ref.Name != project.OwnersRole {
			names = append(names, ref.Kind+"/"+ref.Name)
		}
	}
	if strongest != "" {
		names = append(names, string(strongest))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
