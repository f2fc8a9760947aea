package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// whoHasWhat lists every binding of the namespaces with its role and subjects.
func (e *env) whoHasWhat(namespaces []string) (described []string, objects []client.Object) {
	e.t.Helper()
	for _, namespace := range namespaces {
		var bindings rbacv1.RoleBindingList
		require.NoError(e.t, e.List(e.ctx, &bindings, client.InNamespace(namespace)))
		for _, b := range bindings.Items {
			described, objects = append(described, fmt.Sprint(namespace, b.Name, b.RoleRef.Name, b.Subjects)), append(objects, &b)
		}
	}
	return described, objects
}

func TestARestoreConvergesInAnyOrder(t *testing.T) {
	t.Parallel()
	const values = "selfService.groups={devs}"
	from, to := private(t).install(values), private(t).install(values)
	for seed := range uint64(12) {
		project, namespaces := from.project(3)
		from.create(settings(project, "000"),
			member(project, namespaces[0], "ann", "admin"),
			annotated(member(project, namespaces[1], "git", "view"), argoMark, "app"),
			sharedBinding(namespaces[2], "ci", "edit", rbacv1.Subject{Kind: "ServiceAccount", Name: "ci"}),
			binding(namespaces[0], "local", "view", user("eve")))
		require.NoError(t, glowpod{person: from.person, project: project}.set("bob", "edit", namespaces...))

		want, contents := from.whoHasWhat(namespaces)
		var backup []client.Object
		for _, name := range namespaces {
			var policies networkingv1.NetworkPolicyList
			require.NoError(t, from.List(from.ctx, &policies, client.InNamespace(name)))
			backup, contents = append(backup, get(from, namespace(name, ""))), append(contents, &policies.Items[0], &policies.Items[1])
		}
		contents = append(contents, get(from, settings(project)))
		rand.New(rand.NewPCG(seed, 1)).Shuffle(len(contents), func(i, j int) { contents[i], contents[j] = contents[j], contents[i] })

		for _, object := range slices.Concat(backup, contents) {
			object.SetUID("")
			object.SetResourceVersion("")
			require.NoError(t, client.IgnoreAlreadyExists(to.Create(to.ctx, object)), "seed %d", seed)
		}
		eventually(t, want, func() []string {
			got, _ := to.whoHasWhat(namespaces)
			return got
		})
		// The grants are grants again, and no copy has become one.
		to.hasAccess(project, "ann", namespaces, "admin grant", "admin copy", "admin copy")
		to.hasAccess(project, "git", namespaces, "view copy", "view grant", "view copy")
	}
}
