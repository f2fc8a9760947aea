package aggregated

import (
	"cmp"
	"context"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/project"
)

// projectsOf works out, from the cache, the projects in which bindings give the person a role.
func (a *API) projectsOf(ctx context.Context, person authenticationv1.UserInfo) ([]accessapi.MyProject, error) {
	held, err := access.HeldRoles(ctx, a.cached, person)
	if err != nil {
		return nil, err
	}
	var namespaces corev1.NamespaceList
	if err := a.cached.List(ctx, &namespaces, client.HasLabels{project.Label}); err != nil {
		return nil, err
	}
	everywhere := clusterWideRole(held[""])
	mine, partial := map[string][]accessapi.MyNamespace{}, sets.New[string]()
	for i := range namespaces.Items {
		namespace := a.cluster.ReadNamespace(&namespaces.Items[i])
		if namespace.Project == "" || !namespace.In(namespace.Project) {
			continue
		}
		if roles := roleNames(everywhere, held[namespace.Name]); len(roles) > 0 {
			mine[namespace.Project] = append(mine[namespace.Project], accessapi.MyNamespace{Name: namespace.Name, Roles: roles})
		} else if !namespace.Filling() {
			partial.Insert(namespace.Project)
		}
	}

	projects := make([]accessapi.MyProject, 0, len(mine))
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		slices.SortFunc(mine[name], func(a, b accessapi.MyNamespace) int { return cmp.Compare(a.Name, b.Name) })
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
