package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
)

func claiming(project string) *v1alpha1.Project {
	claim := settings(project)
	claim.Spec.ClaimPrefix = true
	return claim
}

// placed creates the namespace, and returns the project that it ends up in.
func (p *person) placed(namespace *corev1.Namespace) string {
	p.t.Helper()
	p.create(namespace)
	return namespace.Labels[projectLabel]
}

func TestAClaimedPrefix(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project := unique("p")
		unclaimed, _ := e.project(1)
		creator := e.mayEditNamespaces(e.as(unique("ci")))
		e.create(claiming(project))

		require.Equal(t, project, creator.placed(namespace(project+"-a", "")))
		require.Equal(t, []string{"the namespace joins project " + project + ", which claims its name"}, creator.warned())
		e.awaitContents(project+"-a", bothPolicies...)
		require.Equal(t, project, creator.placed(namespace(project+"-b", project)))
		generated := namespace("", "")
		generated.GenerateName = project + "-"
		require.Equal(t, project, creator.placed(generated))

		require.Empty(t, creator.placed(labelled(namespace(project+"-out", ""), projectLabel, "")))
		require.Empty(t, creator.placed(namespace(project, "")))
		require.Empty(t, creator.placed(namespace(unclaimed+"-secrets", "")))
		refusedBy(t, creator.Create(e.ctx, namespace(unique("n"), project)), "join")
		refusedBy(t, creator.label(project+"-out", project), "join")

		// Only the longest prefix counts, and this one claims nothing.
		e.create(settings(project + "-eu"))
		require.Empty(t, creator.placed(namespace(project+"-eu-a", "")))
	})
}

func TestATenantsNamespacesStayInTheirProjects(t *testing.T) {
	t.Parallel()
	e := shared(t)
	first, namespaces := e.project(1)
	second, more := e.project(1)
	claimed := unique("p")
	tenant := e.mayEditNamespaces(e.owner(first, namespaces))
	e.create(claiming(claimed))

	require.Equal(t, first, tenant.placed(namespace(unique("n"), "")))
	require.Equal(t, first, tenant.placed(namespace(second+"-not-theirs", "")))
	refusedBy(t, tenant.Create(e.ctx, namespace(claimed+"-a", "")), "join")
	refusedBy(t, tenant.Create(e.ctx, namespace(claimed+"-a", claimed)), "join")
	refusedBy(t, tenant.Create(e.ctx, namespace(unique("n"), second)), "join")
	refusedBy(t, tenant.Create(e.ctx, namespace(unique("n"), unique("p"))), "found")
	refusedBy(t, tenant.Create(e.ctx, labelled(namespace(unique("n"), ""), projectLabel, "")), "join")

	e.create(member(second, more[0], tenant.name, "admin"))
	tenant.awaitRight("create", "", "pods", more[0], "")
	require.Equal(t, second, tenant.placed(namespace(second+"-a", "")))
	name := unique("n")
	both := min(first, second) + ", " + max(first, second)
	refused(t, tenant.Create(e.ctx, namespace(name, "")), fmt.Sprintf(
		`[join] Namespace %q must be in one of your projects: %s. Start its name with that project's, or set the label hub.glowpod.dev/project.`, name, both))
	require.True(t, apierrors.IsAlreadyExists(tenant.Create(e.ctx, namespace("default", ""))))

	require.Empty(t, e.allow(tenant, onProjects("create")).placed(namespace(name, "")), "with platform rights they are no tenant")
}

func TestSelfService(t *testing.T) {
	t.Parallel()
	e := private(t).install("selfService.groups={devs}")
	project, namespaces := e.project(1)
	_, others := e.project(1)
	alice, bob := e.as("alice", "devs"), e.as("bob", "devs")
	e.create(member(project, namespaces[0], "alice", "admin"), member(project, namespaces[0], "bob", "edit"))
	alice.awaitRight("delete", "", "namespaces", namespaces[0], namespaces[0])

	require.Equal(t, project, alice.placed(namespace("scratch", "")))
	refused(t, bob.Create(e.ctx, namespace("mine", "")),
		`[join] Namespace "mine" must be in one of your projects, and "bob" owns none. Ask an owner of a project to make you one.`)
	require.False(t, e.as("eve").can("create", "", "namespaces", "", ""))

	alice.awaitRight("patch", "", "namespaces", "scratch", "scratch")
	note := setting("labels", "example.com/team", "a")
	require.NoError(t, alice.merge(namespace("scratch", ""), note))
	require.True(t, apierrors.IsForbidden(bob.merge(namespace("scratch", ""), note)))
	require.True(t, apierrors.IsForbidden(alice.merge(namespace(others[0], ""), note)))
	require.False(t, alice.can("patch", "", "namespaces", "", ""))
	refusedBy(t, alice.label("scratch", ""), "leave")
	refusedBy(t, alice.merge(namespace("scratch", ""), setting("labels", enforce, "privileged")), "pod-security")
	owners := func() client.Object { return binding("scratch", "glowpod-owners-"+project, "") }
	refusedBy(t, e.Delete(e.ctx, owners()), "managed")

	carol := member(project, "scratch", "carol", "admin")
	alice.create(carol)
	require.Contains(t, fmt.Sprint(get(e, owners())), "carol")
	alice.delete(carol)
	require.NotContains(t, fmt.Sprint(get(e, owners())), "carol")

	alice.delete(namespace("scratch", ""))
	e.delete(member(project, namespaces[0], "alice", ""))
	require.Equal(t, []string{metadata, isolation, memberName(project, "bob")}, e.contents(namespaces[0]))
}
