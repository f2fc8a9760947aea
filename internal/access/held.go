package access

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IndexRoleBindings prepares a Checker's cache for HeldRoles. The cache must not have started yet.
func IndexRoleBindings(ctx context.Context, informers cache.Informers) error {
	return informers.IndexField(ctx, &rbacv1.RoleBinding{}, subjectIndex, func(object client.Object) []string {
		return subjectKeys(object.(*rbacv1.RoleBinding).Subjects, object.GetNamespace())
	})
}

// HeldRoles returns, by namespace, the roles that bindings give the person. Cluster-wide ones are under "".
func HeldRoles(ctx context.Context, cached client.Reader, person authenticationv1.UserInfo) (map[string][]rbacv1.RoleRef, error) {
	reader := cachedRBAC{cached}
	everywhere, err := rolesOf(ctx, reader, person, "")
	if err != nil {
		return nil, err
	}
	held := map[string][]rbacv1.RoleRef{"": everywhere}
	for _, selection := range reader.selections(keysOf(person)) {
		var bindings rbacv1.RoleBindingList
		if err := reader.List(ctx, &bindings, selection); err != nil {
			return nil, fmt.Errorf("listing RoleBindings: %w", err)
		}
		for _, binding := range bindings.Items {
			held[binding.Namespace] = append(held[binding.Namespace], binding.RoleRef)
		}
	}
	return held, nil
}
