package access

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// HeldRoles returns, by namespace, the roles that cached bindings give the person. Cluster-wide ones are under "".
func (c *Checker) HeldRoles(ctx context.Context, person authenticationv1.UserInfo) (map[string][]rbacv1.RoleRef, error) {
	everywhere, err := c.cached.rolesOf(ctx, person, "")
	held := map[string][]rbacv1.RoleRef{"": everywhere}
	for _, namespace := range c.cached.bindings.namespacesOf(person) {
		held[namespace] = c.cached.bindings.rolesOf(person, namespace)
	}
	return held, err
}
