package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestACopyTakesOnlyRoleAndSubject(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	grant := member(project, namespaces[0], "ldap:bob", "edit")
	e.create(annotated(labelled(grant, "app.kubernetes.io/instance", "app"), argoMark, "app"))

	copied := e.stored(project, namespaces[1], "ldap:bob")
	require.Equal(t, map[string]string{managedBy: "glowpod", roleLabel: "member", projectLabel: project, copyLabel: "true"}, copied.Labels)
	require.Subset(t, copied.Annotations, map[string]string{"hub.glowpod.dev/subject-kind": "User", "hub.glowpod.dev/subject-name": "ldap:bob"})
	require.NotContains(t, copied.Annotations, argoMark)
	require.NotContains(t, copied.Annotations, stamp)
	require.Empty(t, copied.OwnerReferences)
	require.Empty(t, copied.Finalizers)
	require.JSONEq(t, fmt.Sprintf(`{"user":"admin","project":%q,"cluster":%q}`, project, get(e, namespace("kube-system", "")).UID), grant.Annotations[stamp])
}

func TestCopiesTakeTheWeakestRole(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	weak := member(project, namespaces[1], "bob", "view")
	e.create(member(project, namespaces[0], "bob", "admin"))
	reader := e.allow(e.adminOf(namespaces[1]), rule(rbacv1.GroupName, "rolebindings", "create"))
	e.allow(reader, rule(rbacv1.GroupName, "clusterroles", "bind"), "view")
	deleter := e.allow(e.as(unique("user")), rule(rbacv1.GroupName, "rolebindings", "delete"))
	e.delete(weak)
	refusedBy(t, reader.Create(e.ctx, weak), "grant") // it would take admin away where they cannot delete
	e.create(weak)
	require.Contains(t, e.warned(), `User "bob" keeps the role owner in `+namespaces[0]+"; to change it everywhere, remove them first")
	e.hasAccess(project, "bob", namespaces, "admin grant", "view grant", "view copy")

	refusedBy(t, deleter.Delete(e.ctx, weak), "grant") // it would give admin where they cannot bind it
	e.delete(weak)
	e.hasAccess(project, "bob", namespaces, "admin grant", "", "admin copy")
	e.awaitAccess(project, "bob", namespaces, "admin grant", "admin copy", "admin copy")
}

func TestADeletedCopyComesBackAfterTheGrace(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(2)
		e.create(member(project, namespaces[0], "bob", "edit"))
		local := e.adminOf(namespaces[1])

		deleted := time.Now()
		local.delete(member(project, namespaces[1], "bob", "edit"))
		require.Equal(t, []string{`User "bob" stays a member and gets this access back; to remove them, delete their grant in ` + namespaces[0]}, local.warned())
		e.awaitAccess(project, "bob", namespaces, "edit grant", "edit copy")
		require.GreaterOrEqual(t, time.Since(deleted), 2*time.Second)
	})
}

func TestEveryWayOfRevokingRemovesTheCopies(t *testing.T) {
	t.Parallel()
	for name, revoke := range map[string]func(*person, *rbacv1.RoleBinding) error{
		"delete": func(p *person, grant *rbacv1.RoleBinding) error { return p.Delete(p.ctx, grant) },
		"foreground delete": func(p *person, grant *rbacv1.RoleBinding) error {
			return p.Delete(p.ctx, grant, client.PropagationPolicy(metav1.DeletePropagationForeground))
		},
		"deletecollection": func(p *person, grant *rbacv1.RoleBinding) error {
			return p.DeleteAllOf(p.ctx, &rbacv1.RoleBinding{}, client.InNamespace(grant.Namespace), client.MatchingLabels{roleLabel: "member"})
		},
		"removing the subject": func(p *person, grant *rbacv1.RoleBinding) error { return p.merge(grant, `{"subjects":null}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := shared(t)
			project, namespaces := e.project(3)
			grant := member(project, namespaces[0], "bob", "edit")
			e.create(grant)

			local := e.adminOf(namespaces[:2]...)
			refused(t, revoke(local, grant.DeepCopy()), fmt.Sprintf(
				`[grant] RoleBinding %q decides the access of User "bob" in all of project %q, and %q cannot delete its copies in %s. Ask an owner of the project.`,
				grant.Name, project, local.name, namespaces[2]))
			e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy", "edit copy")

			require.NoError(t, revoke(e.owner(project, namespaces), grant))
			e.hasAccess(project, "bob", namespaces[1:], "", "")
			e.awaitAccess(project, "bob", namespaces, "", "", "")
			e.keepsAccess(project, "bob", namespaces, "", "", "")
		})
	}
}

func TestAFinalizerKeepsNoAccess(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	grant := member(project, namespaces[0], "bob", "edit")
	e.create(grant)
	require.NoError(t, e.adminOf(namespaces[1]).merge(member(project, namespaces[1], "bob", ""), `{"metadata":{"finalizers":["example.com/keep"]}}`))

	e.delete(grant)
	require.Empty(t, e.stored(project, namespaces[1], "bob").Subjects)
	e.create(member(project, namespaces[0], "bob", "edit"))
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
}

func TestAnEmptiedCopyIsRepaired(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	e.create(member(project, namespaces[0], "bob", "edit"))
	require.NoError(t, e.merge(member(project, namespaces[1], "bob", ""), `{"subjects":null}`))
	e.awaitAccess(project, "bob", namespaces, "edit grant", "edit copy")
}

func TestATrackedWriteMakesACopyAGrant(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	first := annotated(member(project, namespaces[0], "bob", "edit"), argoMark, "app")
	e.create(first)

	track := setting("annotations", argoMark, "app")
	refusedBy(t, e.adminOf(namespaces[1]).merge(member(project, namespaces[1], "bob", ""), track), "grant")
	require.NoError(t, e.merge(member(project, namespaces[1], "bob", ""), track))
	e.delete(first)
	e.awaitAccess(project, "bob", namespaces, "edit copy", "edit grant", "edit copy")
}

func TestOnlyTheGuardSetsABindingsMarks(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	e.create(member(project, namespaces[0], "bob", "edit"))
	grant, copied := e.stored(project, namespaces[0], "bob"), e.stored(project, namespaces[1], "bob")

	for _, b := range []*rbacv1.RoleBinding{grant, copied} {
		for _, patch := range []string{
			setting("labels", copyLabel, "true"), setting("labels", copyLabel, ""),
			setting("annotations", stamp, grant.Annotations[stamp]), setting("annotations", stamp, ""),
			setting("annotations", origin, "{}"), `{"metadata":{"labels":null,"annotations":null}}`,
		} {
			patched := binding(b.Namespace, b.Name, "")
			require.NoError(t, e.merge(patched, patch))
			require.Equal(t, b.Labels, patched.Labels, patch)
			require.Equal(t, b.Annotations, patched.Annotations, patch)
		}
	}

	planted := annotated(binding(e.plainNamespace(), "planted", "admin", user("mallory")), stamp, grant.Annotations[stamp])
	e.create(planted)
	require.Empty(t, planted.Annotations)
	require.NoError(t, e.merge(planted, setting("annotations", stamp, grant.Annotations[stamp])))
	require.Empty(t, planted.Annotations)
}

func TestARestoredCopyNeedsTheRightAndMakesNoMember(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	// It names a grant in a namespace that is gone, which would make it take over if that were believed.
	restored := func() *rbacv1.RoleBinding {
		return annotated(labelled(member(project, namespaces[1], "bob", "edit"), copyLabel, "true"), origin,
			fmt.Sprintf(`{"cluster":%q,"namespace":"gone","uid":"1"}`, get(e, namespace("kube-system", "")).UID))
	}
	refusedBy(t, e.adminOf(namespaces[1]).Create(e.ctx, restored()), "grant")

	e.create(restored())
	e.awaitAccess(project, "bob", namespaces, "", "", "")
	e.create(member(project, namespaces[0], "bob", "edit"))
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy", "edit copy")
}
