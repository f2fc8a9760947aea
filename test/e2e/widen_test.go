package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	admitsAll = "ingress: [{ports: [{port: 80}, {port: 443}]}]"
	// The two forms in which Bitnami's charts ship a policy.
	chartPods    = "podSelector: {matchLabels: {app.kubernetes.io/instance: db, app.kubernetes.io/name: postgresql}}\npolicyTypes: [Ingress, Egress]\n"
	chartDefault = chartPods + "egress: [{}]\ningress: [{ports: [{port: 5432}]}]"
	chartStrict  = chartPods + `
egress:
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  - {ports: [{port: 5432}], to: [{podSelector: {matchLabels: {app.kubernetes.io/instance: db}}}]}
ingress:
  - {ports: [{port: 5432}], from: [{podSelector: {matchLabels: {db-postgresql-client: "true"}}}]}`
)

func TestAChartsPolicyIsFixedInOneTry(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner := e.owner(project, namespaces)
	shipped := labelled(teamPolicy(t, namespaces[0], "db", chartDefault), "helm.sh/chart", "postgresql-16.0.0")

	err := owner.Create(e.ctx, shipped)
	refused(t, err, fmt.Sprintf(`[widen] NetworkPolicy "db" opens what project %q keeps closed. `+
		"spec.ingress[0] admits every pod: set its `from` to "+`[{"namespaceSelector":{"matchLabels":{"hub.glowpod.dev/project":%[1]q}}}]. `+
		"spec.egress[0] allows all egress, cloud metadata included: remove `egress`, and Egress from `policyTypes`, as the guard's policy allows the rest. "+
		"Or switch the chart's policy off, as the guard's own already let the project in: in Bitnami's charts that is networkPolicy.enabled=false (primary.networkPolicy.enabled=false for PostgreSQL). "+
		"To keep it as it is, someone with `update` on the project must write it, with the annotation guard.glowpod.dev/opens: <reason>.", project))

	pasted := regexp.MustCompile("` to (\\S+)\\. ").FindAllStringSubmatch(err.Error(), -1)
	require.NoError(t, json.Unmarshal([]byte(pasted[0][1]), &shipped.Spec.Ingress[0].From))
	shipped.Spec.Egress, shipped.Spec.PolicyTypes = nil, shipped.Spec.PolicyTypes[:1]
	owner.create(shipped)
	consistently(t, []string{allPods}, pastGrace/3, func() []string { return e.egress(namespaces[0]) })
	owner.create(teamPolicy(t, namespaces[0], "strict", chartStrict))
	require.Contains(t, owner.warned(), "this only adds to glowpod-project-isolation; to narrow ingress, add a default-deny (all pods, no rules)")

	outside := e.plainNamespace()
	e.adminOf(outside).create(teamPolicy(t, outside, "db", chartDefault))
}

// The guard's label keeps its own writes from two webhooks.
func TestTheGuardsLabelHidesNoPolicy(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner := e.owner(project, namespaces)
	refusedBy(t, owner.Create(e.ctx, labelled(teamPolicy(t, namespaces[0], "open", admitsAll), managedBy, "glowpod-guard")), "widen")

	for _, labels := range [][2]string{{"glowpod-guard", "glowpod-guard"}, {"glowpod-guard", "team"}, {"team", "glowpod-guard"}} {
		strict := labelled(teamPolicy(t, namespaces[0], unique("strict"), chartStrict), managedBy, labels[0])
		owner.create(strict)
		refusedBy(t, owner.merge(strict, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}},"spec":{"ingress":[{}]}}`, managedBy, labels[1])), "widen")
		owner.delete(strict)
	}
}

func TestOpens(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner, open := e.owner(project, namespaces), func() *networkingv1.NetworkPolicy { return teamPolicy(t, namespaces[0], "open", admitsAll) }

	refusedBy(t, e.Create(e.ctx, open()), "widen")
	require.ErrorContains(t, e.Create(e.ctx, annotated(open(), opens, " ")), "Its annotation "+opens+" gives no reason.")
	require.ErrorContains(t, owner.Create(e.ctx, annotated(open(), opens, "mine")), fmt.Sprintf("It has the annotation %s, but %q lacks `update`", opens, owner.name))
	generated := open()
	generated.Name, generated.GenerateName = "", "open-"
	refusedBy(t, owner.Create(e.ctx, generated), "widen")
	e.allow(e.adminOf(namespaces[0]), onProjects("update"), project).create(annotated(open(), opens, "a public API"))

	for _, patch := range []string{
		`{"spec":{"ingress":[{"ports":[{"port":80},{"port":22}]}]}}`, `{"spec":{"ingress":[{}]}}`, `{"spec":{"policyTypes":["Ingress","Egress"],"egress":[{}]}}`,
	} {
		refusedBy(t, owner.merge(open(), patch), "widen")
	}
	for _, patch := range []string{
		setting("labels", "chart", "2"), `{"spec":{"ingress":[{"ports":[{"port":443}]},{"from":[{"podSelector":{}}]}]}}`, `{"spec":{"podSelector":{"matchLabels":{"app":"web"}}}}`,
	} {
		require.NoError(t, owner.merge(open(), patch))
	}
	refusedBy(t, owner.merge(open(), `{"spec":{"podSelector":null}}`), "widen")

	// With no reason it is reported, and a tenant cannot silence that.
	require.NoError(t, owner.merge(open(), setting("annotations", opens, "")))
	e.create(settings(project))
	e.awaitEvent(namespaces[0], "Widened", "NetworkPolicy "+namespaces[0]+"/open opens the project, and has no annotation "+opens+". spec.ingress[0] admits every pod")
	e.awaitCondition(project, "NoOpenings", "False Widened")
	refusedBy(t, owner.merge(open(), setting("annotations", opens, "mine")), "widen")
	owner.delete(open())
	e.awaitCondition(project, "NoOpenings", "True NoneFound")
}

func TestAJoinNamesThePoliciesInTheWay(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner, theirs := e.mayEditNamespaces(e.owner(project, namespaces)), project+"-old"
	e.create(namespace(theirs, ""))
	e.makeAdmin(owner, theirs)
	// The second has a name that the guard may never write over.
	planted := []client.Object{teamPolicy(t, theirs, "a", admitsAll), teamPolicy(t, theirs, metadata+"-7", "egress: [{}]")}
	owner.create(planted...)

	refused(t, owner.label(theirs, project), fmt.Sprintf(`[widen] Namespace %q cannot join project %q: NetworkPolicy %[1]s/a, %[1]s/glowpod-block-cloud-metadata-7 would open it. `+
		"In %[1]s/a, spec.ingress[0] admits every pod: set its `from` to "+`[{"namespaceSelector":{"matchLabels":{"hub.glowpod.dev/project":%[2]q}}}]. `+
		"Change or delete each one; or annotate it with guard.glowpod.dev/opens: <reason>, and have someone with `update` on the project try again.", theirs, project))
	refusedBy(t, e.Create(e.ctx, settings(project, "old")), "widen")
	require.NotContains(t, e.contents(theirs), isolation)

	owner.delete(planted[1])
	require.NoError(t, owner.merge(planted[0], setting("annotations", opens, "a public API")))
	refusedBy(t, owner.label(theirs, project), "widen")
	e.setNetwork(project, "{isolation: None}")
	refusedBy(t, owner.label(theirs, project), "widen")
	e.delete(settings(project))
	e.move(theirs, project)
	require.Subset(t, e.warned(), []string{
		"staying open, by the annotation " + opens + ": NetworkPolicy " + theirs + "/a",
		"the project and the platform will be let in past NetworkPolicy " + theirs + "/a; to keep them out, add a default-deny",
	})

	// After a move, the project that a policy names is a foreign one.
	owner.create(teamPolicy(t, namespaces[0], "own", "ingress: [{from: [{namespaceSelector: {matchLabels: {hub.glowpod.dev/project: "+project+"}}}]}]"))
	refusedBy(t, e.label(namespaces[0], unique("other")), "widen")
}

func TestNarrowingNamesThePoliciesInTheWay(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	guest, _ := e.project(1)
	owner := e.owner(project, namespaces)
	fromGuest := teamPolicy(t, namespaces[1], "from-guest", "ingress: [{from: [{namespaceSelector: {matchLabels: {hub.glowpod.dev/project: "+guest+"}}}]}]")
	open := teamPolicy(t, namespaces[0], "open", admitsAll)

	refusedBy(t, owner.Create(e.ctx, fromGuest), "widen")
	e.setNetwork(project, "{isolation: None}")
	refusedBy(t, owner.Create(e.ctx, teamPolicy(t, namespaces[0], "out", "egress: [{}]")), "widen")
	refused(t, owner.Create(e.ctx, annotated(open.DeepCopy(), opens, "for later")), fmt.Sprintf(`[widen] NetworkPolicy "open" has the annotation %s, and %q lacks `+
		"`update` on projects.guard.glowpod.dev/%s. Remove the annotation, or ask a platform admin to write it.", opens, owner.name, project))
	owner.create(open, fromGuest)

	allowsGuest := "{allowFromProjects: [" + guest + "]}"
	require.ErrorContains(t, e.tryNetwork(project, allowsGuest), fmt.Sprintf("[widen] Project %q would not be as closed as its settings say: NetworkPolicy %s/open would open it.", project, namespaces[0]))
	owner.delete(open)
	e.setNetwork(project, allowsGuest)
	require.Contains(t, e.warned(), "the project and the platform will be let in past NetworkPolicy "+namespaces[1]+"/from-guest; to keep them out, add a default-deny")
	// An opening that has nothing to do with the guest does not keep it in.
	unrelated := annotated(teamPolicy(t, namespaces[0], "unrelated", "ingress: [{from: [{ipBlock: {cidr: 10.9.0.0/24}}]}]"), opens, "for now")
	e.create(unrelated)
	require.NoError(t, owner.merge(unrelated, setting("annotations", opens, "")))
	require.ErrorContains(t, e.tryNetwork(project, "{}"), namespaces[1]+"/from-guest would open it")
	refusedBy(t, e.Delete(e.ctx, settings(project)), "widen")
	require.NoError(t, e.merge(fromGuest, setting("annotations", opens, "the guest still calls this")))
	e.delete(settings(project))
}
