package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
)

// One cluster serves three moments: before the install, after it, and during an outage.
func TestPluginThroughAnInstallAndAnOutage(t *testing.T) {
	t.Parallel()
	e := private(t)
	old := &cast{env: e, project: "old", namespaces: []string{"old-a", "old-b", "old-c"}, names: strings.NewReplacer()}
	found := func(namespace, name, role string) *rbacv1.RoleBinding {
		return labelled(member("old", namespace, name, role), managedBy, "glowpod")
	}

	require.Contains(t, old.succeeds("project create old old-a old-b old-c old-d old-e monitoring").errOut, "no guard enforces in this cluster")
	require.Contains(t, old.succeeds("member add --project old --user left --role owner -n old-e").errOut, "nothing copies this binding from old-e")
	// As an uninstall leaves them.
	for _, name := range []string{"old-d", "old-e"} {
		e.create(labelled(labelled(policy(name, isolation), managedBy, "glowpod-guard"), projectLabel, "old"), policy(name, "own"), binding(name, "local", "view", user("ann")),
			labelled(labelled(binding(name, "glowpod-shared-0", "edit", user("ci")), managedBy, "glowpod-guard"), projectLabel, "old"))
	}
	e.create(found("old-a", "partial", "edit"), found("old-a", "mixed", "admin"), found("old-b", "mixed", "view"), found("old-d", "left", "view"),
		found("old-a", "clash", "edit"), member("old", "old-b", "clash", "view"), found("old-c", "again", "view"),
		sharedBinding("old-a", "ci", "edit", user("ci"), user("cd")), found("old-a", "ann", "admin"), found("old-b", "ann", "admin"), found("old-c", "ann", "admin"))
	old.fails("namespace remove old-d typo", "safe to run this command again")
	require.Equal(t, []string{"local", "own"}, e.contents("old-d"))
	e.move("old-e", "")
	old.succeeds("namespace remove old-d old-e")
	require.Equal(t, []string{"local", "own"}, e.contents("old-e"))
	old.fails("member apply --project old --user partial", "the guard did not stamp")

	e.install("selfService.groups={developers}")
	e.awaitAccess("old", "ann", old.namespaces, "admin grant", "admin grant", "admin grant")
	old.shows("project list", "old | 1 | old-a, old-b, old-c")
	for _, who := range []string{"admin --as-group system:masters", "ann"} {
		old.shows("member list --project old --as "+who,
			"ann | User | owner | grants in 3 namespaces | -",
			"partial | User | member | unstamped binding | Not in old-b, old-c",
			"mixed | User | owner | unstamped binding | Not in old-c. This role in old-a only",
			"ci | User | ClusterRole/edit | shared RoleBinding old-a/ci | Not in old-b, old-c",
			"clash | User | ClusterRole/view | RoleBinding "+memberName("old", "clash")+" | old-b")
	}
	e.create(member("old", "old-a", "reader", "view"))
	eventually(t, "old-a old-b old-c", e.as("reader").ownNamespaces)
	old.fails("member apply --project old --as reader", "is forbidden")
	old.fails("member apply --project old --as stranger", "you have no role")
	old.fails("member apply --project old --user ci", "names others too")
	old.shows("member apply --project old --dry-run=server", `User "partial" gets member in old-b, old-c (dry run)`)
	e.hasAccess("old", "partial", old.namespaces, "edit unstamped", "", "")
	old.succeeds("member apply --project old --user partial --as ann")
	e.hasAccess("old", "partial", old.namespaces, "edit grant", "edit copy", "edit copy")
	e.hasAccess("old", "mixed", old.namespaces, "admin unstamped", "view unstamped", "")
	old.succeeds("member add --project old --user again --role read-only -n old-c")
	e.hasAccess("old", "again", old.namespaces, "view copy", "view copy", "view grant")
	old.fails("member apply --project old --as ann", `User "clash" is not in old-b: RoleBinding `+memberName("old", "clash")+" there is not Glowpod's")
	e.hasAccess("old", "mixed", old.namespaces, "admin unstamped", "view grant", "view copy")
	old.fails("member add --project old --user mixed --role owner -n old-a", `is a member already, with the role "read-only"`)
	require.True(t, e.exists(copyOf(binding("old-a", "ci", ""), "old-c")))
	require.Contains(t, old.succeeds("member remove --project old --user clash").errOut, `User "clash" keeps ClusterRole/view through RoleBinding`)
	e.hasAccess("old", "clash", old.namespaces, "", "view unstamped", "")
	old.prints("member apply --project old", `project "old" has no gaps to fill`)

	chart := t.TempDir()
	e.writeFile(filepath.Join(chart, "Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
	e.writeFile(filepath.Join(chart, "templates", "pod.yaml"), "{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: app, image: app}]}}")
	require.Empty(t, old.succeeds("namespace create old-dev --project old --as ann --as-group developers").errOut)
	e.run(e.cluster.Tools.Helm, "install", "app", chart, "--namespace=old-dev", "--kube-as-user=ann", "--kube-as-group=developers")
	old.fails("namespace create old-qa --project old --as reader --as-group developers", "denied the request: [join] ")
	all := append([]string{"old-dev"}, old.namespaces...)
	e.create(member("old", "old-a", "boss", "admin"))

	e.cluster.Guard.Kill()
	old.succeeds("member remove --project old --user boss")
	e.hasAccess("old", "boss", all, "", "", "", "")
	old.prints("access --user boss -o name")
	old.fails("member remove --project old --user partial --as ann", "name them all with --namespace a,b")
	old.fails("member remove --project old --user partial --as ann -n old-b", "stays a member through their grant in old-a")
	old.succeeds("member remove --project old --user partial --as ann -n " + strings.Join(all, ","))
	e.hasAccess("old", "partial", all, "", "", "", "")
	old.fails("member add --project old --user late --role owner", "failed calling webhook")
	old.shows("project list -o name", "old")

	require.NoError(t, e.cluster.Guard.Start(e.ctx))
	e.keepsAccess("old", "partial", all, "", "", "", "")
	e.hasAccess("old", "boss", all, "", "", "", "")
}
