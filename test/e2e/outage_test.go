package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/test/cluster"
)

func TestWhileTheGuardIsDown(t *testing.T) {
	t.Parallel()
	e := private(t).install("selfService.groups={self service}")
	project, namespaces := e.project(2)
	plain := e.plainNamespace()
	owner := e.owner(project, namespaces)
	for _, name := range []string{"deleted", "pruned", "emptied", "kept"} {
		e.create(member(project, namespaces[0], name, "edit"))
	}
	unshared, narrowed := sharedBinding(namespaces[0], "unshared", "view", user("a")), sharedBinding(namespaces[0], "narrowed", "view", user("a"), user("b"))
	e.create(unshared, narrowed)
	untouched := func() string {
		return e.kubectl("", "get", "-n", namespaces[1], "-o=jsonpath={.items[*].metadata.resourceVersion}",
			"rolebinding/"+memberName(project, "kept"), "netpol/"+isolation, "netpol/"+metadata, "ns/"+namespaces[1])
	}
	before := untouched()
	e.cluster.Guard.Kill()

	require.NoError(t, owner.merge(unshared, setting("labels", shareLabel, "")))
	require.NoError(t, owner.merge(narrowed, `{"subjects":[{"kind":"User","name":"b"}]}`))
	own := binding(namespaces[0], "own", "view", user("ann"))
	owner.create(own, pod(namespaces[1]), policy(namespaces[0], "own"))
	owner.delete(own, member(project, namespaces[0], "deleted", ""))
	require.NoError(t, owner.Delete(e.ctx, member(project, namespaces[0], "pruned", ""), client.PropagationPolicy(metav1.DeletePropagationForeground)))
	require.NoError(t, owner.merge(member(project, namespaces[0], "emptied", ""), `{"subjects":null}`))
	require.NoError(t, owner.merge(member(project, namespaces[0], "kept", ""), setting("annotations", "example.com/note", "a")))
	require.NoError(t, e.merge(namespace(namespaces[0], ""), setting("labels", "example.com/team", "a")))
	e.create(pod(e.plainNamespace()), teamPolicy(t, plain, "open", admitsAll))
	e.awaitAccess(project, "pruned", namespaces, "", "edit copy")

	for name, err := range map[string]error{
		"grant":             owner.Create(e.ctx, member(project, namespaces[0], "eve", "view")),
		"add a subject":     owner.merge(member(project, namespaces[0], "emptied", ""), `{"subjects":[{"kind":"User","name":"emptied"}]}`),
		"unmark a copy":     owner.merge(member(project, namespaces[1], "kept", ""), setting("labels", copyLabel, "")),
		"plant a stamp":     e.Create(e.ctx, annotated(binding(plain, "planted", "view", user("eve")), stamp, "{}")),
		"open a policy":     owner.merge(policy(namespaces[0], isolation), openIngress),
		"write a rule":      owner.Create(e.ctx, teamPolicy(t, namespaces[0], "open", admitsAll)),
		"open the project":  e.tryNetwork(project, "{isolation: None}"),
		"delete a policy":   owner.Delete(e.ctx, policy(namespaces[0], isolation)),
		"share":             owner.Create(e.ctx, sharedBinding(namespaces[0], "new", "view", user("eve"))),
		"share again":       owner.merge(unshared, setting("labels", shareLabel, "project")),
		"widen a share":     owner.merge(narrowed, `{"subjects":[{"kind":"User","name":"eve"}]}`),
		"self-service":      e.as("tenant", "self service").Create(e.ctx, namespace(unique("n"), "")),
		"list environments": e.Create(e.ctx, settings(project, "new")),
		"join":              e.label(plain, project),
		"leave":             e.label(namespaces[1], ""),
		"delete namespace":  e.Delete(e.ctx, namespace(namespaces[1], "")),
		"protected name":    e.Create(e.ctx, namespace("keda", "")),
	} {
		require.ErrorContains(t, err, "failed calling webhook", name)
	}

	require.NoError(t, e.cluster.Guard.Start(e.ctx))
	for _, name := range []string{"deleted", "pruned", "emptied"} {
		e.awaitAccess(project, name, namespaces, "", "")
	}
	eventually(t, false, func() bool { return e.exists(copyOf(unshared, namespaces[1])) })
	eventually(t, []rbacv1.Subject{user("b")}, func() []rbacv1.Subject { return get(e, copyOf(narrowed, namespaces[1])).Subjects })
	e.awaitAdmitted(namespaces[0], "nobody")
	consistently(t, before, pastGrace, untouched)
}

// withoutLeader restarts the guard while someone else holds its lease, so that it admits and does not sync.
func (e *env) withoutLeader() (release func()) {
	e.t.Helper()
	require.NoError(e.t, e.cluster.Guard.Stop())
	lease := get(e, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}})
	require.NoError(e.t, e.merge(lease, `{"spec":{"holderIdentity":"test","leaseDurationSeconds":3600}}`))
	require.NoError(e.t, e.cluster.Guard.Start(e.ctx))
	require.NoError(e.t, e.cluster.AwaitAdmission(e.ctx))
	return func() { e.delete(lease) }
}

func TestWithoutTheFill(t *testing.T) {
	t.Parallel()
	e := private(t).install("fill.enabled=false")
	require.NotContains(t, e.kubectl("", "get", "apiservices"), "access.guard.glowpod.dev")

	t.Run("the syncer does the work", func(t *testing.T) {
		e := e.in(t)
		project, namespaces := e.project(1)
		grant := member(project, namespaces[0], "bob", "edit")
		namespaces = append(namespaces, e.plainNamespace())
		e.create(grant)
		e.move(namespaces[1], project)
		e.awaitContents(namespaces[1], metadata, isolation, grant.Name)
		e.delete(grant)
		e.awaitContents(namespaces[1], metadata, isolation)
		for _, depart := range departures {
			departsJustAfterAnotherRequest(e, depart)
		}
	})

	t.Run("with no leader the barrier fills", func(t *testing.T) {
		e := e.in(t)
		project, namespaces := e.project(1)
		e.create(member(project, namespaces[0], "bob", "edit"))
		release := e.withoutLeader()

		name := unique("n")
		e.create(namespace(name, project))
		require.NoError(t, e.Create(e.ctx, pod(name), client.DryRunAll))
		require.Empty(t, e.contents(name))
		e.create(pod(name))
		require.Equal(t, []string{metadata, isolation, memberName(project, "bob")}, e.contents(name))
		noPodPrecedesItsPolicies(t, e, project) // here no syncer can be what was quick enough
		release()
		e.awaitFilled(name)
	})

	t.Run("a hand-over survives a crash, and so does a revocation", func(t *testing.T) {
		e := e.in(t)
		project, namespaces := e.project(3)
		revoked := member(project, namespaces[1], "revoked", "edit")
		e.create(member(project, namespaces[0], "kept", "edit"), revoked)
		e.awaitAccess(project, "kept", namespaces, "edit grant", "edit copy", "edit copy")
		e.awaitAccess(project, "revoked", namespaces, "edit copy", "edit grant", "edit copy")
		release := e.withoutLeader()

		e.delete(revoked)
		refusedBy(t, e.Delete(e.ctx, namespace(namespaces[1], "")), "leave")
		e.delete(namespace(namespaces[0], ""))
		e.cluster.Guard.Kill()
		eventually(t, false, func() bool { return e.exists(namespace(namespaces[0], "")) })
		e.create(namespace(namespaces[0], "")) // the same name, but not the same namespace

		release()
		require.NoError(t, e.cluster.Guard.Start(e.ctx))
		e.awaitAccess(project, "kept", namespaces, "", "edit grant", "edit copy")
		e.awaitAccess(project, "revoked", namespaces, "", "", "")
	})
}
