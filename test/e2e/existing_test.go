package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestWhatWasThereBeforeTheInstall(t *testing.T) {
	t.Parallel()
	e := private(t)
	const project = "old"
	namespaces := []string{"old-a", "old-b", "old-c"}
	old := func(namespace, name, role string) *rbacv1.RoleBinding {
		return labelled(member(project, namespace, name, role), managedBy, "glowpod")
	}
	for _, name := range namespaces {
		e.create(namespace(name, project), old(name, "complete", "edit"))
	}
	invalid := old("old-a", "invalid", "edit")
	invalid.Subjects = append(invalid.Subjects, user("another"))
	e.create(
		old("old-a", "partial", "edit"), old("old-c", "leaver", "view"), invalid,
		annotated(old("old-a", "forged", "admin"), stamp, `{"user":"admin","project":"old","cluster":"another"}`),
		annotated(labelled(old("old-a", "restored", "admin"), copyLabel, "true"), origin, `{"cluster":"another","namespace":"gone","uid":"1"}`),
		member(project, "old-b", "foreign", "view"),
		namespace("outside", ""), old("outside", "planted", "admin"),
		namespace("monitoring", project),
		sharedBinding("old-a", "shared", "edit", user("ci")), sharedBinding("old-a", "unshareable", "cluster-admin", user("ci")),
		binding("old-a", "glowpod-misnamed", "edit", user("bob")), old("old-a", "wrong-role", "cluster-admin"),
		labelled(binding("old-a", "glowpod-shared-orphan", "edit", user("ci")), managedBy, "glowpod-guard"),
		namespace("bad-name", "Not_A_Project"),
	)
	e.install("")

	e.awaitAccess(project, "complete", namespaces, "edit grant", "edit grant", "edit grant")
	e.keepsAccess(project, "partial", namespaces, "edit unstamped", "", "")
	e.hasAccess(project, "forged", namespaces[1:], "", "")
	e.hasAccess(project, "restored", namespaces, "admin copy", "", "")
	require.Subset(t, e.contents("old-b"), bothPolicies)
	require.Equal(t, []string{metricsStore}, e.contents("monitoring"))

	e.awaitEvent("old-a", "NotSpread", `User "partial" is not in old-b, old-c: RoleBinding "`+memberName(project, "partial")+
		`" in old-a has no stamp. To spread it, have an owner update it in any way.`)
	e.create(settings(project))
	e.awaitCondition(project, "AccessComplete", "False NotSpread")

	t.Run("a planted binding does not spread when its namespace joins", func(t *testing.T) {
		e := e.in(t)
		e.move("outside", project)
		e.awaitFilled("outside")
		e.hasAccess(project, "planted", []string{"outside", "old-a"}, "admin unstamped", "")
		e.hasAccess(project, "complete", []string{"outside"}, "edit copy")
	})

	t.Run("an update stamps only for someone with the right", func(t *testing.T) {
		e := e.in(t)
		require.NoError(t, e.adminOf("old-a").merge(old("old-a", "partial", ""), setting("annotations", "example.com/note", "a")))
		e.hasAccess(project, "partial", namespaces, "edit unstamped", "", "")
		require.NoError(t, e.Update(e.ctx, e.stored(project, "old-a", "partial")))
		e.hasAccess(project, "partial", namespaces, "edit grant", "edit copy", "edit copy")
	})

	t.Run("a foreign binding is left alone, and reported", func(t *testing.T) {
		e := e.in(t)
		grant := member(project, "old-a", "foreign", "edit")
		e.create(grant)
		require.Equal(t, []string{"not in old-b: a binding there has this name and is not Glowpod's; delete it to let the member in"}, e.warned())
		e.hasAccess(project, "foreign", namespaces, "edit grant", "view unstamped", "edit copy")
		e.awaitEvent("old-b", "NameClash", `User "foreign" is not in old-b: RoleBinding `+grant.Name+` there is foreign. Delete it to let them in.`)
		e.delete(grant)
		e.hasAccess(project, "foreign", namespaces, "", "view unstamped", "")

		theirOwner, foreign := e.adminOf("old-b"), member(project, "old-b", "foreign", "")
		refusedBy(t, theirOwner.merge(foreign, setting("labels", managedBy, "glowpod")), "grant")
		require.NoError(t, theirOwner.merge(foreign, `{"subjects":[{"kind":"User","name":"anyone"}]}`))
		require.NoError(t, theirOwner.Delete(e.ctx, foreign, client.DryRunAll))
	})

	t.Run("an invalid binding can be edited and repaired", func(t *testing.T) {
		e := e.in(t)
		require.NoError(t, e.merge(invalid, setting("labels", "example.com/team", "a")))
		require.NoError(t, e.merge(invalid, `{"subjects":[{"kind":"User","name":"invalid"}]}`))
		e.hasAccess(project, "invalid", namespaces, "edit grant", "edit copy", "edit copy")
	})

	t.Run("a shared binding spreads once it is updated", func(t *testing.T) {
		e := e.in(t)
		source := get(e, binding("old-a", "shared", ""))
		require.False(t, e.exists(copyOf(source, "old-b")))
		require.NoError(t, e.Update(e.ctx, source))
		require.True(t, e.exists(copyOf(source, "old-b")))
	})

	t.Run("an admin can edit and delete whatever is invalid", func(t *testing.T) {
		e := e.in(t)
		for _, object := range []client.Object{
			binding("old-a", "unshareable", ""), binding("old-a", "glowpod-misnamed", ""), binding("old-a", "glowpod-shared-orphan", ""),
			member(project, "old-a", "wrong-role", ""), member(project, "old-a", "forged", ""), member(project, "old-a", "restored", ""),
			namespace("bad-name", ""), namespace("monitoring", ""),
		} {
			require.NoError(t, e.merge(object, setting("annotations", "example.com/note", "a")), object.GetName())
			if object.GetNamespace() == "" {
				e.move(object.GetName(), "")
			}
			e.delete(object)
		}
	})

	t.Run("a departure takes unstamped bindings, and no foreign one", func(t *testing.T) {
		e := e.in(t)
		e.move("old-b", "")
		e.move("old-c", "another")
		e.awaitFilled("old-b", "old-c")
		e.hasAccess(project, "leaver", namespaces, "", "", "")
		e.hasAccess(project, "foreign", namespaces, "", "view unstamped", "")
	})
}
