package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestBindingName(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	home, plain := namespaces[0], e.plainNamespace()
	owner := e.owner(project, namespaces)
	mustBe := func(name string) string {
		return fmt.Sprintf(`[binding-name] RoleBinding %q must be named %q for User "bob". Rename it, or use a name that does not start with "glowpod-".`,
			name, memberName(project, "bob"))
	}

	reserved := []string{"glowpod-project-" + project + "-bob", memberName("other", "bob"), memberName(project, "eve"), "glowpod-member-" + hash("User", "bob")}
	for _, name := range reserved {
		refused(t, owner.Create(e.ctx, binding(home, name, "edit", user("bob"))), mustBe(name))
		refused(t, e.Create(e.ctx, binding(home, name, "edit", user("bob"))), mustBe(name))
	}
	refused(t, owner.Create(e.ctx, binding(home, "glowpod-agent", "edit", user("bob"))), mustBe("glowpod-agent"))
	refusedBy(t, owner.Create(e.ctx, binding(home, "glowpod-agent", "edit", rbacv1.Subject{Kind: "ServiceAccount", Name: "agent"})), "binding-name")
	refusedBy(t, e.Create(e.ctx, binding(home, "glowpod-shared-1", "edit", user("bob"))), "binding-name")
	refusedBy(t, e.Create(e.ctx, labelled(binding(home, "glowpod-shared-1", "edit", user("bob")), managedBy, "glowpod-guard")), "binding-name")
	refusedBy(t, e.Create(e.ctx, member(project, plain, "bob", "edit")), "binding-name")
	for _, prefix := range []string{"glowpod-", "glowpod-project-" + project + "-"} {
		generated := binding(home, "", "edit", user("bob"))
		generated.GenerateName = prefix
		refusedBy(t, owner.Create(e.ctx, generated), "binding-name")
	}

	owner.create(binding(home, "glowpodcast", "edit", user("bob")))
	e.allow(owner, onProjects("update")).create(binding(home, "glowpod-agent", "edit", user("bob")))
}

func TestBindingShape(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	home := namespaces[0]
	owner := e.owner(project, namespaces)
	bob := func() *rbacv1.RoleBinding { return member(project, home, "bob", "edit") }

	for _, wrong := range []*rbacv1.RoleBinding{
		labelled(bob(), roleLabel, "read-only"),
		labelled(bob(), projectLabel, "other"),
		annotated(bob(), "hub.glowpod.dev/subject-name", "eve"),
		member(project, home, "bob", "cluster-admin"),
		member(project, home, "system:anonymous", "view"),
		binding(home, memberName(project, "bob"), "edit", user("bob"), user("eve")),
	} {
		refusedBy(t, owner.Create(e.ctx, wrong), "binding-shape")
	}

	grant := labelled(bob(), managedBy, "Helm")
	owner.create(grant)
	require.Equal(t, map[string]string{managedBy: "glowpod", roleLabel: "member", projectLabel: project}, grant.Labels)
	for _, namespace := range namespaces {
		stored := func() *rbacv1.RoleBinding { return e.stored(project, namespace, "bob") }
		refusedBy(t, owner.merge(stored(), setting("labels", roleLabel, "owner")), "binding-shape")
		refusedBy(t, owner.merge(stored(), `{"subjects":[{"kind":"User","name":"bob"},{"kind":"User","name":"eve"}]}`), "binding-shape")
		refusedBy(t, owner.merge(stored(), `{"subjects":[{"kind":"User","name":"eve"}]}`), "binding-name")
		require.NoError(t, owner.merge(stored(), setting("labels", managedBy, "someone-else")))
		require.Equal(t, "glowpod", stored().Labels[managedBy])
	}
}

func TestClusterMembers(t *testing.T) {
	t.Parallel()
	e := shared(t)
	named := func(name, role string) *rbacv1.ClusterRoleBinding {
		return clusterBinding("glowpod-member-"+hash("User", name), role, user(name))
	}
	for clusterRole, role := range map[string]string{"cluster-admin": "owner", "view": "read-only", "edit": "custom"} {
		name := unique("user")
		b := named(name, clusterRole)
		e.create(b)
		require.Equal(t, map[string]string{managedBy: "glowpod", roleLabel: role}, b.Labels)
		require.Equal(t, map[string]string{"hub.glowpod.dev/subject-kind": "User", "hub.glowpod.dev/subject-name": name}, b.Annotations)

		require.NoError(t, e.merge(b, `{"metadata":{"labels":null}}`))
		require.Equal(t, role, get(e, named(name, "")).Labels[roleLabel])
		refusedBy(t, e.merge(b, `{"subjects":[{"kind":"User","name":"eve"}]}`), "binding-name")
		e.delete(b)
	}
	e.create(labelled(named(unique("user"), "view"), roleLabel, "custom"))

	refused(t, e.Create(e.ctx, clusterBinding("glowpod-member-bob", "view", user("bob"))), fmt.Sprintf(
		`[binding-name] ClusterRoleBinding "glowpod-member-bob" must be named %q for User "bob". Rename it, or use a name that does not start with "glowpod-".`,
		named("bob", "").Name))
	refusedBy(t, e.Create(e.ctx, clusterBinding(memberName("p", "bob"), "view", user("bob"))), "binding-name")
	refusedBy(t, e.Create(e.ctx, labelled(named("bob", "cluster-admin"), roleLabel, "read-only")), "binding-shape")

	// Kubernetes itself keeps a cluster member from giving more than they have.
	reader := e.allow(e.as(unique("user")), rule(rbacv1.GroupName, "clusterrolebindings", "create"))
	require.ErrorContains(t, reader.Create(e.ctx, named(reader.name, "cluster-admin")), "attempting to grant RBAC permissions not currently held")
}

func TestGrant(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	local := e.adminOf(namespaces[0])
	self := member(project, namespaces[0], local.name, "admin")

	refused(t, local.Create(e.ctx, self.DeepCopy()), fmt.Sprintf(
		`[grant] RoleBinding %q would give User %[2]q the role "admin" in every namespace of project %[3]q, and %[2]q could not bind "admin" in %[4]s, %[5]s. `+
			`Ask an owner of the project, or, for this namespace alone, use a name that does not start with "glowpod-".`,
		self.Name, local.name, project, namespaces[1], namespaces[2]))
	_, err := e.cluster.Kubectl(e.ctx, e.kubectl("", "create", "rolebinding", self.Name, "-n", self.Namespace, "--clusterrole=admin", "--user", local.name, "--dry-run=client", "-oyaml"),
		"apply", "--server-side", "-f-", "--as", local.name)
	refusedBy(t, err, "grant")

	// Nor by giving an emptied grant its subject back, or by having the garbage collector revoke one.
	e.create(self)
	require.NoError(t, e.merge(self, `{"subjects":null}`))
	eventually(t, false, func() bool { return local.can("get", "", "pods", namespaces[2], "") })
	refusedBy(t, local.merge(self, fmt.Sprintf(`{"subjects":[{"kind":"User","name":%q}]}`, local.name)), "grant")
	bob := member(project, namespaces[0], "bob", "edit")
	e.create(bob)
	refusedBy(t, local.merge(bob.DeepCopy(), setting("labels", "app.kubernetes.io/instance", "lost-on-departure")), "grant")
	refusedBy(t, local.merge(bob.DeepCopy(), `{"subjects":[{"kind":"User","name":"bob"},{"kind":"User","name":"bob"}]}`), "binding-shape")
	bob.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "1"}}
	refusedBy(t, local.Update(e.ctx, bob), "grant")
	e.hasAccess(project, local.name, namespaces, "", "", "")

	e.makeAdmin(local, namespaces[1:]...)
	local.create(member(project, namespaces[0], "eve", "admin"))
}

func TestANamespaceThatIsNotYetFilledExcusesOnlyOwners(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner, local, stuck := e.owner(project, namespaces), e.adminOf(namespaces[0]), e.plainNamespace()
	e.obstacle(stuck, refuseGuard)
	e.move(stuck, project)

	eventually(t, true, func() bool {
		return local.Create(e.ctx, member(project, namespaces[0], "mallory", "admin"), client.DryRunAll) != nil
	})
	refusedBy(t, local.Create(e.ctx, member(project, namespaces[0], "mallory", "admin")), "grant")
	owner.create(member(project, namespaces[0], "bob", "edit"))
}

func TestPaddingABindingSwitchesNoCheckOff(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	grant, local := member(project, namespaces[0], "bob", "edit"), e.adminOf(namespaces[0])
	e.create(grant)
	// JSON spells each of these with six bytes.
	require.NoError(t, local.merge(grant, `{"metadata":{"generateName":"`+strings.Repeat("<", 1_300_000)+`"}}`))
	refusedBy(t, local.Delete(e.ctx, grant), "grant")
	e.delete(grant)
	e.awaitAccess(project, "bob", namespaces, "", "")
}
