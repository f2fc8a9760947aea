package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const cannotListBindings = `cannot list resource "rolebindings"`

func TestMemberAdd(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	bob := "rolebinding.rbac.authorization.k8s.io/" + memberName(c.project, "ldap:bob")
	require.Equal(t, bob+" created\n", c.kubectl("", strings.Fields(c.say("glowpod member add --project PROJECT --user ldap:bob --role member"))...))
	c.hasAccess(c.project, "ldap:bob", c.namespaces, "edit grant", "edit copy")
	c.prints("member add --project PROJECT --user ldap:bob --role member -n NS1 --as OWNER", bob+" unchanged")
	c.fails("member add --project PROJECT --user ldap:bob --role owner", `User "ldap:bob" is a member already, with the role "member"`)

	c.succeeds("member add --project PROJECT --user eve --role read-only -n NS1 --as OWNER")
	c.hasAccess(c.project, "eve", c.namespaces, "view copy", "view grant")
	c.succeeds("member add --project PROJECT --user joe --role member --as OWNER")
	c.hasAccess(c.project, "joe", c.namespaces, "edit grant", "edit copy")
	c.fails("member add --project PROJECT --user ann --role read-only --as READER", `cannot create resource "rolebindings"`)
	c.fails("member add --project PROJECT --user ann --role read-only --as STRANGER", "name one with --namespace")

	c.succeeds("member add --project PROJECT --user ann --role owner --dry-run=server")
	manifest := c.kubectl("", strings.Fields(c.say("glowpod member add --project PROJECT --user ann --role owner --dry-run=client -o yaml --kubeconfig=/dev/null -n NS0"))...)
	c.hasAccess(c.project, "ann", c.namespaces, "", "")
	c.kubectl(manifest, "apply", "-f-")
	c.hasAccess(c.project, "ann", c.namespaces, "admin grant", "admin copy")
}

func TestMemberCommandsOnTheCluster(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 1)
	name := "glowpod-member-" + hash("Group", c.project)
	c.succeeds("member add --cluster --group PROJECT --role custom --cluster-role edit")
	require.Equal(t, "edit", get(c.env, clusterBinding(name, "")).RoleRef.Name)
	c.prints("member add --cluster --group PROJECT --role custom --cluster-role edit", "clusterrolebinding.rbac.authorization.k8s.io/"+name+" unchanged")
	c.fails("member add --cluster --group PROJECT --role owner", "is a member already")
	listed := c.shows("member list --cluster", "PROJECT | Group | custom (ClusterRole/edit) | cluster member",
		"system:masters | Group | ClusterRole/cluster-admin | ClusterRoleBinding cluster-admin | all")
	require.NotContains(t, listed.out, "system:kube-scheduler")
	require.Contains(t, c.succeeds("member list --cluster --all").out, "system:kube-scheduler")
	for _, who := range []string{"OWNER", "READER", "STRANGER"} {
		c.fails("member list --cluster --as "+who, "is forbidden")
		c.fails("member add --cluster --user "+who+" --role owner --as "+who, "is forbidden")
		c.fails("member remove --cluster --group PROJECT --as "+who, "is forbidden")
	}
	c.succeeds("member add --project PROJECT --group PROJECT --role member")
	removed := c.prints("member remove --cluster --group PROJECT", "clusterrolebinding.rbac.authorization.k8s.io/"+name+" deleted")
	require.Equal(t, c.say(`Warning: Group "PROJECT" keeps member through grant in NS0 (namespaces: NS0)`+"\n"), removed.errOut)
	require.Contains(t, c.succeeds("member add --cluster --group PROJECT --role custom --cluster-role edti --dry-run=server").errOut, `there is no ClusterRole "edti"`)
	require.False(t, c.exists(clusterBinding(name, "")))
}

func TestMemberListAndAccess(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	bob, outside := unique("bob"), c.plainNamespace()
	c.create(
		annotated(member(c.project, c.namespaces[1], bob, "edit"), argoMark, "app"),
		sharedBinding(c.namespaces[0], "ci", "edit", rbacv1.Subject{Kind: "ServiceAccount", Name: "ci"}),
		binding(c.namespaces[1], "on-call", "view", user("=cmd()\x1b[2J"), user(bob)),
		binding(outside, "stray", "admin", user(bob)), clusterBinding(bob, "view", user(bob)), binding(outside, "namesake", "admin", group(bob)),
	)
	rows := []string{
		"NAME | KIND | ROLE | FROM",
		bob + " | User | member | grant in NS1 (Git or Helm)",
		"OWNER | User | owner | grant in NS0",
		"READER | User | read-only | grant in NS0",
		"NS0/ci | ServiceAccount | ClusterRole/edit | shared RoleBinding NS0/ci",
		"", "Other access:", "NAME | KIND | ROLE | FROM | NAMESPACES",
		`=cmd()\x1b[2J | User | ClusterRole/view | RoleBinding on-call | NS1`,
		bob + " | User | ClusterRole/view | RoleBinding on-call | NS1",
	}
	clusterWide := bob + " | User | ClusterRole/view | ClusterRoleBinding " + bob + " | all"
	require.Contains(t, c.prints("member list --project PROJECT --as OWNER", rows...).errOut, "cluster-wide access is left out")
	require.Empty(t, c.shows("member list --project PROJECT", append(rows, clusterWide)...).errOut)
	c.prints("member list --project PROJECT -o name", bob, "OWNER", "READER", "NS0/ci")
	c.shows("member list --project PROJECT -o csv",
		"name,kind,project,role,role_ref,source,binding,namespaces,not_in,granted_in,granted_by,git",
		bob+",User,PROJECT,member,ClusterRole/edit,member,"+memberName(c.project, bob)+",NS0 NS1,,NS1,admin,true",
		`'=cmd()\x1b[2J,User,PROJECT,,ClusterRole/view,binding,on-call,NS1,,,,false`)
	c.shows("member list --project PROJECT --user OWNER -o yaml", "members:", "  role: owner", "otherAccess: []")
	c.fails("member list --project PROJECT --as READER", cannotListBindings)
	c.fails("member list --project PROJECT --as STRANGER", "you have no role in a project of that name")
	local := c.adminOf(c.namespaces[1])
	eventually(t, c.namespaces[1], local.ownNamespaces)
	require.Contains(t, c.succeeds("member list --project PROJECT --as "+local.name).errOut, c.say("this covers only NS1"))

	held := c.shows("access --user "+bob,
		bob+" | User | PROJECT | member | grant in NS1 (Git or Helm) | NS0, NS1",
		bob+" | User | - | ClusterRole/admin | RoleBinding stray | "+outside,
		bob+" | User | PROJECT | ClusterRole/view | RoleBinding on-call | NS1",
		bob+" | User | - | ClusterRole/view | ClusterRoleBinding "+bob+" | all")
	require.NotContains(t, held.out, "namesake")
	require.NotContains(t, held.out, "system:discovery")
	c.prints("access --group "+bob+" -o name", outside+"/namesake")
	c.create(binding(outside, "accounts", "view", group("system:serviceaccounts:"+c.namespaces[0])))
	for _, account := range []string{"system:serviceaccount:NS0:ci", "NS0/ci"} {
		c.shows("access -o name --user "+account, "NS0/ci", "NS1/glowpod-shared-"+hash(c.namespaces[0], "ci"), outside+"/accounts")
	}
	c.fails("member remove --project PROJECT --user NS0/ci", "take them out of the shared RoleBinding NS0/ci")
	c.fails("member remove --project PROJECT --group OWNER", "for the User of that name, use --user")
	c.prints("access --group STRANGER -o json", "[]")

	// An owner goes by the marks that the guard has vetted.
	c.create(annotated(binding(c.namespaces[0], "renamed", "view", user("ann")), origin, `{"cluster":"other"}`))
	c.shows("member list --project PROJECT --as OWNER", "OWNER | User | owner | grant in NS0")
	for _, who := range []string{"OWNER", "READER", "STRANGER"} {
		c.fails("access --user "+bob+" --as "+who, cannotListBindings)
	}
}

// settle makes each of a member's copies a grant at once, as Glowpod does.
func (c *cast) settle(name string) {
	for _, namespace := range c.namespaces[1:] {
		require.NoError(c.t, c.merge(member(c.project, namespace, name, ""), `{}`, client.FieldOwner("glowpod")))
	}
}

func TestMemberRemove(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 3)
	c.succeeds("member add --project PROJECT --user settled --role member")
	c.settle("settled")
	kept := member(c.project, c.namespaces[1], "kept", "edit")
	kept.Finalizers = []string{"example.com/keep"}
	c.create(kept, annotated(member(c.project, c.namespaces[0], "git", "edit"), argoMark, "app"), binding(c.namespaces[2], "extra", "view", user("git")))

	local := c.adminOf(c.namespaces[0])
	eventually(t, c.namespaces[0], local.ownNamespaces)
	c.fails("member remove --project PROJECT --user settled --as "+local.name, "has namespaces in which you have no role")
	c.fails("member remove --project PROJECT --user settled --as READER", cannotListBindings)
	c.fails("member remove --project PROJECT --user settled --as STRANGER", "you have no role in a project of that name")
	c.shows("member remove --project PROJECT --user settled --dry-run=server", `User "settled" removed from project "PROJECT" (dry run)`)
	c.shows("member remove --project PROJECT --user settled --dry-run=client", `User "settled" removed from project "PROJECT" (dry run)`)
	c.hasAccess(c.project, "settled", c.namespaces, "edit grant", "edit grant", "edit grant")

	c.fails("member remove --project PROJECT --user settled -n NS1", `this acts on all of project "PROJECT" (NS0, NS1, NS2), and not on NS1`)
	require.Equal(t, "Warning: cluster-wide access that they keep is not checked, as you may not list ClusterRoleBindings\n",
		c.shows("member remove --project PROJECT --user settled --as OWNER", `User "settled" removed from project "PROJECT"`).errOut)
	c.hasAccess(c.project, "settled", c.namespaces, "", "", "")
	c.succeeds("member remove --project PROJECT --user kept --as OWNER")
	c.hasAccess(c.project, "kept", c.namespaces, "", "", "")
	warnings := c.succeeds("member remove --project PROJECT --user git").errOut
	require.Contains(t, warnings, `User "git" comes back at the next sync or upgrade`)
	require.Contains(t, warnings, c.say(`User "git" keeps ClusterRole/view through RoleBinding extra (namespaces: NS2)`))
	require.Contains(t, c.succeeds("member remove --project PROJECT --user OWNER --as OWNER").errOut, "that was the only owner")

	c.fails("member remove --project PROJECT --user settled", `User "settled" is no member of project "PROJECT"`)
	c.prints("member remove --project PROJECT --user settled --ignore-not-found")
	consistently(t, "", pastGrace, func() (all string) {
		for _, name := range []string{"settled", "kept", "git", c.say("OWNER")} {
			all += strings.Join(c.access(c.project, name, c.namespaces...), "")
		}
		return all
	})
}
