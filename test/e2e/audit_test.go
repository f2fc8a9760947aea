package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestEachDecisionIsLogged(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	audited := e.as("audited", "team")
	e.makeAdmin(audited, namespaces[0])
	// A name made to look like the end of a line and the start of another.
	tricky := "glowpod-\"}\n{\"msg\":\"admission\x1b[2J"

	audited.create(member(project, namespaces[0], "bob", "edit"))
	refusal := audited.Create(e.ctx, binding(namespaces[0], tricky, "edit", user("bob")), client.DryRunAll)
	refusedBy(t, refusal, "binding-name")
	require.NotContains(t, refusal.Error(), "\x1b")

	lines := e.logged(func(l line) bool { return l.Msg == "admission" && l.User == "audited" && l.Project == project })
	require.Len(t, lines, 3)
	for i, want := range []line{
		{Name: memberName(project, "bob"), Decision: "patched", Rule: "binding-shape,grant", Reason: "[binding-shape] Added app.kubernetes.io/managed-by, " +
			`hub.glowpod.dev/member-role, hub.glowpod.dev/project, hub.glowpod.dev/subject-kind, hub.glowpod.dev/subject-name. [grant] Stamped the grant of member to User "bob".`},
		{Name: memberName(project, "bob"), Decision: "allowed"},
		{Name: tricky, Decision: "denied", Rule: "binding-name", Reason: strings.SplitN(refusal.Error(), "the request: ", 2)[1], DryRun: true},
	} {
		require.NotEmpty(t, lines[i].UID)
		want.Level, want.Msg, want.UID, want.User, want.Groups = "info", "admission", lines[i].UID, "audited", []string{"team", "system:authenticated"}
		want.Operation, want.Kind, want.Namespace, want.Project = "CREATE", "RoleBinding", namespaces[0], project
		require.Equal(t, want, lines[i])
	}

	eventually(t, []string{"patched binding-shape,grant", "denied binding-name"}, func() (decisions []string) {
		for _, event := range readLines(t, e.cluster.Path("audit.log"), func(event auditv1.Event) bool {
			return event.Annotations["bindings.mutate.guard.glowpod.dev/project"] == project && event.ImpersonatedUser != nil
		}) {
			decisions = append(decisions, event.Annotations["bindings.mutate.guard.glowpod.dev/decision"]+" "+event.Annotations["bindings.mutate.guard.glowpod.dev/rule"])
		}
		return decisions
	})
}

func TestEachChangeOfAccessNamesWhoCausedIt(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project := unique("p")
	a, b, c := project+"-a", project+"-b", project+"-c"
	by := func(name string) *person { return e.as(name, "system:masters") }
	seen := 0
	expect := func(want ...string) {
		t.Helper()
		slices.Sort(want)
		eventually(t, want, func() (changes []string) {
			for _, l := range e.logged(func(l line) bool { return l.Msg == "changed access" && l.Project == project })[seen:] {
				require.Equal(t, "User:bob member", l.Subject+" "+l.Role)
				changes = append(changes, l.By+" "+l.Change+" "+l.Namespace)
			}
			slices.Sort(changes)
			return changes
		})
		seen += len(want)
	}
	e.create(namespace(a, project), namespace(c, ""))
	e.awaitFilled(a)

	by("granter").create(member(project, a, "bob", "edit"))
	expect("granter added " + a)
	by("creator").create(namespace(b, project))
	expect("creator added " + b)
	by("joiner").move(c, project)
	expect("joiner added " + c)
	e.delete(member(project, c, "bob", ""))
	expect(guardUser + " added " + c)
	by("leaver").move(a, "")
	expect("leaver relinked "+c, "leaver promoted "+b, "leaver removed "+a)
	by("revoker").delete(member(project, b, "bob", ""))
	expect("revoker removed "+b, "revoker removed "+c)
}
