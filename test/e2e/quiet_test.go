package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	outside := project + "-outside"
	grant := member(project, namespaces[0], "bob", "edit")
	e.create(grant, namespace(outside, ""))

	e.writesNothing(project+"-", func() {
		require.NoError(t, e.Create(e.ctx, member(project, namespaces[0], "eve", "view"), client.DryRunAll))
		require.NoError(t, e.Create(e.ctx, namespace(project+"-new", project), client.DryRunAll))
		require.NoError(t, e.Delete(e.ctx, grant, client.DryRunAll))
		require.NoError(t, e.Delete(e.ctx, namespace(namespaces[0], ""), client.DryRunAll))
		require.NoError(t, e.label(outside, project, client.DryRunAll))
		require.NoError(t, e.label(namespaces[0], "", client.DryRunAll))
	})
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
	require.Empty(t, e.contents(outside))
}

const manifests = `
apiVersion: v1
kind: Namespace
metadata: {name: %[1]s-a, labels: {hub.glowpod.dev/project: %[1]s}}
---
apiVersion: v1
kind: Namespace
metadata: {name: %[1]s-b, labels: {hub.glowpod.dev/project: %[1]s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[2]s, namespace: %[1]s-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: bob}]
`

func TestASecondApplyIsANoOp(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			e := shared(t)
			project := unique("p")
			namespaces := []string{project + "-a", project + "-b"}
			files := fmt.Sprintf(manifests, project, memberName(project, "bob"))
			versions := func() string {
				return e.kubectl(files, "get", "-f-", "-o=jsonpath={.items[*].metadata.resourceVersion}")
			}

			e.kubectl(files, "apply", side, "-f-")
			e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
			e.awaitFilled(namespaces...)
			before := versions()
			e.writesNothing(project+"-", func() {
				e.kubectl(files, "apply", side, "-f-")
				require.Empty(t, e.kubectl(files, "diff", side, "-f-"))
			})
			require.Equal(t, before, versions())
		})
	}
}

func TestACreateThatWillEndInAlreadyExistsIsNotFilled(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	e.create(member(project, namespaces[0], "bob", "edit"))
	e.writesNothing(project+"-", func() {
		for _, namespace := range namespaces {
			require.True(t, apierrors.IsAlreadyExists(e.Create(e.ctx, member(project, namespace, "bob", "view"))))
		}
	})
}

func TestANamespaceFinishesDeletingAndTheGuardRests(t *testing.T) {
	e := shared(t)
	project, namespaces := e.project(3)
	e.create(member(project, namespaces[0], "bob", "edit"), member(project, namespaces[1], "eve", "view"), pod(namespaces[0]))

	e.delete(namespace(namespaces[0], ""))
	eventually(t, false, func() bool { return e.exists(namespace(namespaces[0], "")) })
	e.hasAccess(project, "bob", namespaces, "", "edit grant", "edit copy")
	e.hasAccess(project, "eve", namespaces, "", "view grant", "view copy")

	// In the whole cluster, and across a restart too.
	e.writesNothing("", func() {})
	e.writesNothing(project+"-", func() {
		require.NoError(t, e.cluster.Guard.Stop())
		require.NoError(t, e.cluster.Guard.Start(e.ctx))
		require.NoError(t, e.cluster.AwaitAdmission(e.ctx))
	})
}

func TestUnrelatedWritesAndTheGuardsOwnReachNoWebhook(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	grant := member(project, namespaces[0], "bob", "edit")
	e.create(grant)

	p := e.as(unique("user"), "system:masters")
	plain, own, theirs := namespace(unique("n"), ""), binding(namespaces[0], "own", "view", user("eve")), policy(namespaces[0], "own")
	e.create(plain, theirs)
	p.create(own, teamPolicy(t, plain.Name, "open", admitsAll), clusterBinding(unique("b"), "view", user(unique("user"))))
	for _, object := range []client.Object{plain, own, theirs, namespace(namespaces[0], ""), policy(namespaces[0], isolation)} {
		require.NoError(t, p.merge(object, setting("labels", "example.com/team", "a")))
	}
	require.NoError(t, p.merge(grant, `{"metadata":{"finalizers":["example.com/keep"]}}`))
	p.delete(own, theirs, plain)

	require.Empty(t, e.logged(func(l line) bool { return l.User == p.name || l.User == guardUser }))
}
