package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProjectListAndDescribe(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	claiming := settings(c.project)
	claiming.Spec.ClaimPrefix = true
	c.create(claiming, settings(c.project+"empty"))

	c.shows("project list", "NAME | MEMBERS | NAMESPACES", "PROJECT | 2 | NS0, NS1", "PROJECTempty | 0 | -")
	c.prints("project list --as OWNER", "NAME | ROLES | NAMESPACES", "PROJECT | owner | NS0, NS1")
	c.prints("project list --as READER -o csv", "name,members,roles,namespaces", "PROJECT,,read-only,NS0 NS1")
	c.prints("project list --as STRANGER -o json", "[]")

	c.shows("project describe PROJECT", "Name: | PROJECT", "Settings: | claimPrefix: true", "OWNER | User | owner | grant in NS0")
	c.shows("project describe PROJECT --as OWNER", "Your roles:  owner", "READER | User | read-only | grant in NS0")
	described := c.shows("project describe PROJECT --as READER", "Namespaces:  NS0", "Note: | the members are left out, as you may not list RoleBindings")
	require.NotContains(t, described.out, c.say("OWNER"))
	c.fails("project describe PROJECT --as STRANGER", "you have no role in a project of that name")
}

func TestProjectCreate(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 1)
	name, existing := unique("p"), c.plainNamespace()
	create := "project create " + name + " " + name + "-new " + existing
	for _, who := range []string{"OWNER", "READER", "STRANGER"} {
		c.fails(create+" --as "+who, `cannot create resource "namespaces"`)
	}
	c.fails(create+" NS0", `namespace "NS0" is in project "PROJECT"`)
	c.fails("project create PROJECT "+existing, `project "PROJECT" exists, with NS0`)
	c.fails("project create PROJECT NS0 "+existing, `project "PROJECT" exists, with NS0`)
	c.succeeds(create + " --dry-run=server")
	require.False(t, c.exists(namespace(name+"-new", "")))
	require.Empty(t, get(c.env, namespace(existing, "")).Labels[projectLabel])

	halfway := c.fails("project create "+name+" "+name+"-new default "+existing, "denied the request: [protected] ")
	require.Equal(t, "namespace/"+name+`-new created in project "`+name+"\"\n", halfway.out)
	require.Contains(t, halfway.errOut, "The changes above were made. It is safe to run this command again")
	c.prints(create, "namespace/"+name+"-new unchanged", "namespace/"+existing+` added to project "`+name+`"`)
	require.Equal(t, bothPolicies, c.contents(name+"-new"))
	require.Equal(t, bothPolicies, c.contents(existing))
}

func TestProjectDelete(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	listed, opened := c.project+"-prod", settings(c.project, "prod")
	opened.Spec.Network.Isolation = "None"
	c.create(opened)
	eventually(t, true, func() bool { return c.exists(namespace(listed, "")) })
	c.awaitFilled(listed)
	// With this policy, the guard would not let the Project go before its namespaces.
	own := policy(c.namespaces[1], "own")
	c.create(own, sharedBinding(c.namespaces[1], "ci", "edit", user("ci")), binding(c.namespaces[1], "local", "view", user("ann")))
	require.NoError(t, c.merge(own, openIngress))

	c.fails("project delete PROJECT", "pass --yes to go ahead")
	c.fails("project delete PROJECT --yes --as OWNER", `cannot patch resource "namespaces"`)
	c.fails("project delete PROJECT --yes --as READER", `cannot patch resource "namespaces"`)
	c.fails("project delete PROJECT --yes --as STRANGER", "you have no role in a project of that name")
	c.shows("project delete PROJECT --dry-run=server", `namespace/PROJECT-prod removed from project "PROJECT" (dry run)`)
	c.shows("project list", "PROJECT | 2 | NS0, NS1, PROJECT-prod")
	require.Equal(t, []string{"prod"}, get(c.env, settings(c.project)).Spec.Environments)

	c.shows("project delete PROJECT --yes", `namespace/NS0 removed from project "PROJECT"`, "project.guard.glowpod.dev/PROJECT deleted")
	require.Empty(t, c.contents(c.namespaces[0]))
	require.Empty(t, c.contents(listed))
	require.Equal(t, []string{"ci", "local", "own"}, c.contents(c.namespaces[1]))
	for _, name := range append(c.namespaces, listed) {
		stored := get(c.env, namespace(name, ""))
		require.Nil(t, stored.DeletionTimestamp)
		require.NotContains(t, stored.Labels, projectLabel)
	}
	c.fails("project describe PROJECT", "there is no project")
}

func TestNamespaceCommands(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 1)
	plain := c.plainNamespace()
	other, _ := c.env.project(1)
	for _, who := range []string{"OWNER", "READER", "STRANGER"} {
		refused := c.fails("namespace create PROJECT-x --project PROJECT --as "+who, "is forbidden")
		require.Contains(t, refused.errOut, "Ask a platform admin to create it. An owner of the project may, if the chart's selfService.groups")
		c.fails("namespace add "+plain+" --project PROJECT --as "+who, "is forbidden")
		c.fails("namespace remove NS0 --as "+who, "is forbidden")
	}
	c.shows("namespace create PROJECT-x --project PROJECT --dry-run=client -o yaml --kubeconfig=/dev/null", "kind: Namespace", " | "+projectLabel+": PROJECT")
	c.fails("namespace create "+plain+" --project PROJECT", "use `namespace add`")

	filled := c.contents(c.namespaces[0])
	c.prints("namespace create PROJECT-x --project PROJECT -o name", "namespace/PROJECT-x")
	require.Equal(t, filled, c.contents(c.project+"-x"))
	c.prints("namespace add "+plain+" --project PROJECT", "namespace/"+plain+` added to project "PROJECT"`)
	require.Equal(t, filled, c.contents(plain))

	c.fails("namespace add "+plain+" --project "+other, "use `namespace add --move`")
	c.succeeds("namespace add " + plain + " --project " + other + " --move")
	require.Equal(t, bothPolicies, c.contents(plain))

	c.fails("namespace remove NS0 --project "+other, `is in project "PROJECT", not in`)
	require.Contains(t, c.prints("namespace remove NS0", `namespace/NS0 removed from project "PROJECT"`).errOut, c.say("Warning: losing access to namespace NS0"))
	require.Empty(t, c.contents(c.namespaces[0]))
	require.Equal(t, filled, c.contents(c.project+"-x"))
	require.True(t, strings.HasSuffix(c.succeeds("namespace remove NS0").out, "is in no project\n"))
}
