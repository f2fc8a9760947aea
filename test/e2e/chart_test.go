package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTheGuardHasNoMoreRightsThanItNeeds(t *testing.T) {
	t.Parallel()
	e := shared(t)
	guard, name := e.as(guardUser), e.plainNamespace()
	for _, right := range [][3]string{
		{"escalate", rbacv1.GroupName, "clusterroles"}, {"bind", rbacv1.GroupName, "clusterroles"},
		{"create", rbacv1.GroupName, "clusterrolebindings"}, {"create", rbacv1.GroupName, "roles"},
		{"impersonate", "", "users"}, {"impersonate", "", "groups"}, {"impersonate", "", "serviceaccounts"},
		{"get", "", "secrets"}, {"create", "", "pods"}, {"delete", "", "namespaces"}, {"delete", "networking.k8s.io", "networkpolicies"},
	} {
		require.False(t, guard.can(right[0], right[1], right[2], name, ""), right)
	}
	require.NoError(t, guard.Create(e.ctx, binding(name, "b", "admin", user("bob")), client.DryRunAll))
	require.True(t, apierrors.IsForbidden(guard.Create(e.ctx, binding(name, "b", "cluster-admin", user("bob")), client.DryRunAll)))
}

func TestTheGuardNamesEveryRightThatItLacks(t *testing.T) {
	t.Parallel()
	e := private(t).install("")
	require.NoError(t, e.cluster.Guard.Stop())
	e.kubectl("", "patch", "clusterrole/glowpod-guard", "--type=json", "--patch",
		`[{"op":"replace","path":"/rules/0/verbs","value":["get","list","create"]},{"op":"remove","path":"/rules/2/resourceNames/0"}]`)
	eventually(t, false, func() bool { return e.as(guardUser).can("patch", "", "namespaces", "", "") })
	require.ErrorContains(t, e.cluster.Guard.Start(e.ctx), "the guard may not: watch namespaces, patch namespaces, bind clusterroles admin. Run it as")
}
