package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"glowpod.dev/guard/api/v1alpha1"
)

// answers runs `kubectl glowpod network`, and checks its exit code and a part of what it prints.
func (e *env) answers(code int, want string, arguments ...string) string {
	e.t.Helper()
	out, got := e.verdictOf("", "network "+strings.Join(arguments, " "))
	require.Equal(e.t, code, got, out)
	require.Contains(e.t, out, want)
	return out
}

func (e *env) networkOf(project string) v1alpha1.Network {
	return get(e, settings(project)).Spec.Network
}

func TestNetworkSettingsCommands(t *testing.T) {
	t.Parallel()
	e := shared(t)
	shop, shops := e.project(1)
	web, webs := e.project(1)
	other, _ := e.project(1)
	e.answers(1, "no\negress:  allowed by "+webs[0]+"/"+metadata+" spec.egress[0]\ningress: denied: no rule of "+shops[0]+"/"+isolation+" allows it\n", "reach", webs[0], shops[0])

	e.answers(1, `there is no project "typo"`, "allow", shop, web, "typo")
	e.answers(1, `there is no project "typo"`, "open typo")
	e.answers(1, `that is a namespace of project "`+web, "allow", shop, webs[0])
	e.answers(2, "is a project; name one of its namespaces: "+webs[0], "reach", web, shops[0])
	e.answers(0, "unchanged: it has no Project", "close", shop)
	e.answers(0, "created (dry run)", "allow", shop, web, "--dry-run=server")
	e.answers(0, "allowFromProjects:\n    - "+web, "allow", shop, web, "--dry-run=client -o yaml")
	require.False(t, e.exists(settings(shop)))

	e.answers(0, "project.guard.glowpod.dev/"+shop+" created\n", "allow", shop, web, web, shop)
	require.Equal(t, []string{web}, e.networkOf(shop).AllowFromProjects)
	e.answers(0, "ingress: allowed by "+shops[0]+"/"+isolation+" spec.ingress[0]\n", "reach", webs[0], shops[0])
	e.answers(1, "no\n", "reach", shops[0], webs[0])
	e.answers(0, fmt.Sprintf("\n%s,project %s,all,%s\n", shop, web, isolation), "map -o csv")

	require.NotContains(t, e.answers(0, "- "+other, "allow", shop, other, "--dry-run=client -o yaml"), "resourceVersion")
	e.answers(0, "configured", "disallow", shop, web)
	e.answers(1, "no\n", "reach", webs[0], shops[0])

	require.NoError(t, e.merge(settings(shop), `{"metadata":{"annotations":{"`+argoMark+`":"a"}},"spec":{"network":{"allowFromCIDRs":["10.8.0.0/24"]}}}`))
	e.answers(0, "make the same change in Git", "allow", shop, other)
	e.answers(0, "clears the allow list, which holds "+other, "open", shop)
	require.Equal(t, v1alpha1.Network{Isolation: v1alpha1.IsolationNone, AllowFromCIDRs: []string{"10.8.0.0/24"}}, e.networkOf(shop))
	e.answers(0, "ingress: allowed: no policy restricts it", "reach", webs[0], shops[0])
	e.answers(0, "\n"+shop+",anyone,all,\n", "map -o csv")

	e.create(admittingAll(policy(shops[0], "all")))
	e.answers(1, "[widen]", "close", shop)
	e.delete(policy(shops[0], "all"))
	e.answers(0, "configured", "close", shop)
	e.answers(1, "no\n", "reach", webs[0], shops[0])
}

func TestNetworkCommandsByRole(t *testing.T) {
	t.Parallel()
	e := shared(t)
	shop, shops := e.project(2)
	web, webs := e.project(1)
	owner, reader, stranger := e.owner(shop, shops), e.as(unique("reader")), e.as(unique("stranger"))
	e.create(member(shop, shops[0], reader.name, "view"))
	reader.awaitRight("list", networkingv1.GroupName, "networkpolicies", shops[1], "")
	for p, ownProject := range map[*person]int{owner: 0, reader: 0, stranger: 2} {
		as := "--as=" + p.name
		e.answers(1, "forbidden", "allow --create", shop, web, as)
		e.answers(2, "forbidden", "reach", webs[0], shops[0], as)
		e.answers(ownProject, "", "reach", shops[0], shops[1], as)
		e.answers(1, "for two namespaces, use `network reach`", "map", as)
	}
	require.False(t, e.exists(settings(shop)))

	// Rights on this one Project show its holder nothing of any other.
	as := "--as=" + e.allow(stranger, onProjects("get", "create", "update", "patch"), shop).name
	e.answers(1, "a typo would start a new project", "open", shop, as)
	e.answers(1, `there is no project "typo"`, "allow --create", shop, web, "typo", as)
	require.False(t, e.exists(settings(shop)))
	require.NotContains(t, e.answers(0, "created", "allow --create", shop, web, as), "Warning")
	e.answers(0, "configured", "open", shop, as)
	e.answers(1, `there is no project "typo"`, "allow", shop, "typo", as)
	e.answers(0, "could not confirm that these are projects", "allow", shop, "typo --dry-run=client", as)
	require.Empty(t, e.networkOf(shop).AllowFromProjects)
}

func TestAllowsAtOnceLoseNoName(t *testing.T) {
	t.Parallel()
	e := shared(t)
	shop, _ := e.project(1)
	guests := []string{unique("p"), unique("p"), unique("p")}
	for _, guest := range guests {
		e.create(settings(guest))
	}
	var group errgroup.Group
	for _, guest := range guests {
		group.Go(func() error {
			_, err := e.cluster.Kubectl(e.ctx, "", "glowpod", "network", "allow", shop, guest)
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.ElementsMatch(t, guests, e.networkOf(shop).AllowFromProjects)
}

func TestReachTellsPodsPortsAndAddressesApart(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, shops := e.project(1)
	outside := e.plainNamespace()
	api := labelled(pod(shops[0]), "app", "api")
	api.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	exposing := annotated(admittingAll(policy(shops[0], "expose")), "guard.glowpod.dev/opens", "public")
	exposing.Spec.PodSelector.MatchLabels = api.Labels
	exposing.Spec.Ingress[0].Ports = []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromString("http"))}}
	e.create(api, exposing)
	to := shops[0] + "/" + api.Name

	e.answers(1, "policies here tell pods apart", "reach", outside, shops[0])
	e.answers(0, "yes, but only on some ports, such as TCP 8080\n", "reach", outside, to)
	e.answers(0, `"policy": "`+shops[0]+`/expose"`, "reach 192.0.2.1", to, "--port=8080 -o json")
	e.answers(1, "no\n", "reach", outside, to, "--port=8080 --protocol=udp")
	e.answers(1, "egress:  denied: no rule of "+shops[0]+"/"+metadata, "reach", shops[0], "169.254.0.1 --port=80")
	e.answers(2, `"nowhere" not found`, "reach nowhere", to)
	e.answers(2, "is no NAMESPACE", "reach 10.0.0.0/8", to)
	e.answers(1, "policies here tell pods apart", "reach --from-labels=a=b --to-labels=app=api", outside, shops[0])
	e.answers(2, "neither end", "reach 192.0.2.1 192.0.2.2")
	e.answers(2, "from 1 to 65535", "reach", outside, to, "--port=70000")
}
