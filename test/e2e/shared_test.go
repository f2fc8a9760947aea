package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestCopiesFollowASharedBinding(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(2)
		owner := e.owner(project, namespaces)
		source := annotated(sharedBinding(namespaces[0], "ci", "edit", user("a"), group("b")), argoMark, "app")
		follows := func(namespace string) {
			t.Helper()
			copied := get(e, copyOf(source, namespace))
			require.Equal(t, source.RoleRef, copied.RoleRef)
			require.Equal(t, source.Subjects, copied.Subjects)
		}

		owner.create(source)
		follows(namespaces[1])
		copied := get(e, copyOf(source, namespaces[1]))
		storedBefore(t, copied, source)
		require.Equal(t, map[string]string{managedBy: "glowpod-guard", projectLabel: project, copyLabel: "true"}, copied.Labels)
		require.Equal(t, namespaces[0]+"/ci", copied.Annotations["guard.glowpod.dev/source"])
		require.NotContains(t, copied.Annotations, argoMark)
		require.False(t, e.exists(copyOf(source, namespaces[0])))

		for _, subjects := range [][]rbacv1.Subject{{user("a"), group("b"), user("c")}, {user("c")}, {user("d")}} {
			source.Subjects = subjects
			require.NoError(t, owner.Update(e.ctx, source))
			follows(namespaces[1])
		}

		// roleRef is immutable, in the copies as in the source.
		owner.delete(source)
		require.False(t, e.exists(copyOf(source, namespaces[1])))
		source = sharedBinding(namespaces[0], "ci", "view", user("a"))
		owner.create(source)
		follows(namespaces[1])

		joiner := e.plainNamespace()
		e.move(joiner, project)
		follows(joiner)
		e.move(joiner, "")
		require.False(t, e.exists(copyOf(source, joiner)))

		require.NoError(t, owner.merge(source, setting("labels", shareLabel, "")))
		require.NotContains(t, source.Annotations, stamp)
		require.False(t, e.exists(copyOf(source, namespaces[1])))
		require.NoError(t, owner.merge(source, setting("labels", shareLabel, "project")))
		follows(namespaces[1])
	})
}

func TestASharedServiceAccountIsNotItsNamesake(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(2)
	e.create(sharedBinding(namespaces[0], "ci", "edit", rbacv1.Subject{Kind: "ServiceAccount", Name: "ci"}))

	e.as("system:serviceaccount:"+namespaces[0]+":ci").awaitRight("create", "", "pods", namespaces[1], "")
	require.False(t, e.as("system:serviceaccount:"+namespaces[1]+":ci").can("create", "", "pods", namespaces[1], ""))
}

func TestASharedBindingGoesWithItsNamespace(t *testing.T) {
	t.Parallel()
	for name, depart := range departures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := shared(t)
			project, namespaces := e.project(2)
			source := sharedBinding(namespaces[0], "ci", "edit", user("ci"))
			e.create(source)

			depart(e, namespaces[0])
			require.Contains(t, e.warned(), fmt.Sprintf(`losing access to all of project %s, as their only grant is here: RoleBinding "%s/ci"`, project, namespaces[0]))
			require.Equal(t, bothPolicies, e.contents(namespaces[1]))
			if name == "delete" {
				return
			}
			// The source stays, and does not spread again just because its namespace comes back.
			e.move(namespaces[0], project)
			require.NotContains(t, get(e, source).Annotations, stamp)
			consistently(t, bothPolicies, pastGrace, func() []string { return e.contents(namespaces[1]) })
			e.awaitEvent(namespaces[0], "NotSpread", "is not in "+namespaces[1])
		})
	}
}

func TestTheRulesForSharedBindings(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	local := e.adminOf(namespaces[0])

	refused(t, local.Create(e.ctx, sharedBinding(namespaces[0], "mine", "view", user("a"))), fmt.Sprintf(
		`[grant] RoleBinding "mine" would give its subjects the role "view" in every namespace of project %q, and %q could not bind "view" in %s. `+
			`Ask an owner of the project, or, for this namespace alone, remove the label guard.glowpod.dev/share.`, project, local.name, namespaces[1]))
	local.create(binding(namespaces[0], "mine", "view", user("a")))
	refusedBy(t, local.merge(binding(namespaces[0], "mine", ""), setting("labels", shareLabel, "project")), "grant")
	refused(t, e.Create(e.ctx, sharedBinding(namespaces[0], "root", "cluster-admin", user("a"))),
		`[binding-shape] RoleBinding "root" binds ClusterRole "cluster-admin", and only the ClusterRoles ["admin" "edit" "view"] can be shared. `+
			`Bind one of those, remove the label guard.glowpod.dev/share, or add the role to the chart's shareableRoles.`)

	source := sharedBinding(namespaces[0], "ci", "edit", user("a"), user("b"))
	e.create(source)
	for _, patch := range []string{
		`{"subjects":[{"kind":"User","name":"a"},{"kind":"User","name":"mallory"}]}`, `{"subjects":[{"kind":"User","name":"a"}]}`, setting("labels", shareLabel, ""),
	} {
		refusedBy(t, local.merge(source.DeepCopy(), patch), "grant")
	}
	refusedBy(t, local.Delete(e.ctx, source), "grant")

	isACopy := fmt.Sprintf(`[managed] RoleBinding %q is a copy of RoleBinding "%s/ci". Change or delete that one instead.`, copyOf(source, "").Name, namespaces[0])
	refused(t, e.Delete(e.ctx, copyOf(source, namespaces[1])), isACopy)
	for _, patch := range []string{`{"subjects":null}`, `{"subjects":[{"kind":"User","name":"mallory"}]}`, setting("labels", managedBy, "")} {
		refused(t, e.merge(copyOf(source, namespaces[1]), patch), isACopy)
	}
	decoy := binding(namespaces[0], copyOf(source, "").Name, "view", user("mallory"))
	decoy.Labels = map[string]string{managedBy: "glowpod-guard", projectLabel: project}
	refusedBy(t, e.Create(e.ctx, annotated(decoy, "guard.glowpod.dev/source", "elsewhere/"+decoy.Name)), "binding-name")
	require.NoError(t, local.merge(binding(namespaces[0], "mine", ""), setting("labels", shareLabel, "true")))
	require.Equal(t, []string{`guard.glowpod.dev/share="true" shares nothing here; on a RoleBinding, its one value is project`}, local.warned())

	// The guard's own name is the one way past the webhooks.
	e.as(guardUser).delete(copyOf(source, namespaces[1]))
	eventually(t, true, func() bool { return e.exists(copyOf(source, namespaces[1])) })

	outside := sharedBinding(e.plainNamespace(), "planted", "cluster-admin", user("a"))
	e.create(outside)
	require.Empty(t, outside.Annotations)
}

func TestShareableRoles(t *testing.T) {
	t.Parallel()
	e := private(t).install("shareableRoles={view,node-reader}")
	role := clusterRole("node-reader")
	role.Rules = []rbacv1.PolicyRule{rule("", "nodes", "get")}
	project, namespaces := e.project(2)
	owner, source := e.mayEditNamespaces(e.owner(project, namespaces)), sharedBinding(namespaces[0], "nodes", role.Name, user("a"))
	e.create(role, source)
	require.Equal(t, role.Name, get(e, copyOf(source, namespaces[1])).RoleRef.Name)
	refusedBy(t, e.Create(e.ctx, sharedBinding(namespaces[0], "ci", "edit", user("a"))), "binding-shape")

	// A new namespace would get that role bound in it, which `admin` alone could not do.
	err := owner.Create(e.ctx, namespace(unique("n"), project))
	refusedBy(t, err, "join")
	require.ErrorContains(t, err, `could not bind "node-reader"`)
	e.allow(owner, rule(rbacv1.GroupName, "clusterroles", "bind"), role.Name)
	require.NoError(t, owner.Create(e.ctx, namespace(unique("n"), project), client.DryRunAll))
}
