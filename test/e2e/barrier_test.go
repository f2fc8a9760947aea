package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func noPodPrecedesItsPolicies(t *testing.T, e *env, project string) {
	for range tries {
		name := unique("n")
		first := pod(name)
		e.create(namespace(name, project), first)
		for _, policyName := range bothPolicies {
			storedBefore(t, get(e, policy(name, policyName)), first)
		}
	}
}

func TestNoPodIsStoredBeforeItsPolicies(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(1)
		e.create(member(project, namespaces[0], "bob", "edit"))
		noPodPrecedesItsPolicies(t, e, project)
	})
}

func TestAFilledNamespaceNeverCallsTheBarrier(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(1)
	e.create(pod(namespaces[0]), pod(namespaces[0]))
	require.Empty(t, e.logged(func(l line) bool { return l.Kind == "Pod" && l.Namespace == namespaces[0] }))
}

func TestPodsWaitWhileThePoliciesCannotBeWritten(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, _ := e.project(1)
	name := e.plainNamespace()
	lift := e.obstacle(name, refuseGuard)

	e.move(name, project)
	require.Equal(t, []string{"not yet applied in " + name + "; the guard keeps trying, and its log has the cause"}, e.warned())
	eventually(t, true, func() bool {
		calls := len(e.logged(func(l line) bool { return l.Kind == "Pod" && l.Namespace == name }))
		require.NoError(t, e.Create(e.ctx, pod(name), client.DryRunAll))
		return calls > 0
	})
	err := e.Create(e.ctx, pod(name))
	refusedBy(t, err, "barrier")
	require.ErrorContains(t, err, "another webhook says no")

	lift()
	e.create(pod(name))
	require.Equal(t, bothPolicies, e.contents(name))
	e.awaitFilled(name)
}

func TestOnlyTheGuardSetsANamespacesMarks(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, filled := e.project(1)
	stuck, plain := e.plainNamespace(), e.plainNamespace()
	e.obstacle(stuck, refuseGuard)
	e.move(stuck, project)

	require.NoError(t, e.merge(namespace(stuck, ""), setting("labels", fillingLabel, "")))
	require.Equal(t, "true", get(e, namespace(stuck, "")).Labels[fillingLabel])

	forged := annotated(labelled(namespace(unique("n"), ""), fillingLabel, "true"), "guard.glowpod.dev/moved-by", "someone else")
	e.create(forged)
	require.False(t, hasGuardMarks(forged))
	for name, patch := range map[string]string{
		filled[0]: setting("labels", fillingLabel, "true"),
		plain:     setting("annotations", "guard.glowpod.dev/left", project),
	} {
		patched := namespace(name, "")
		require.NoError(t, e.merge(patched, patch))
		require.False(t, hasGuardMarks(patched), patch)
	}
}
