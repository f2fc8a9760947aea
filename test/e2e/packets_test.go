//go:build packets

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/test/policygen"
)

// A documentation range stands in for cloud metadata.
const packetValues = "network.metadata.blockedCIDRs={192.0.2.0/24}," +
	"network.metadata.exceptions[0].cidrs={192.0.2.53/32},network.metadata.exceptions[0].protocols={TCP},network.metadata.exceptions[0].port=8081"

// expect waits until all of the first probes connect and none of the others does, in one go. There
// must be both, as a broken network would block everything.
func (n *node) expect(t *testing.T, connect, blocked []probe) {
	t.Helper()
	require.NotEmpty(t, connect)
	wrong := func() (wrong []string) {
		probes := slices.Concat(connect, blocked)
		for i, connected := range send(probes...) {
			if connected != (i < len(connect)) {
				wrong = append(wrong, fmt.Sprint(probes[i], " connected: ", connected))
			}
		}
		return wrong
	}
	eventually(t, nil, wrong)
	n.catchUp()
	require.Empty(t, wrong())
}

func to(target *host, sources ...*host) (probes []probe) {
	for _, source := range sources {
		probes = append(probes, probe{source, target, listening[0]})
	}
	return probes
}

func from(source *host, targets ...*host) (probes []probe) {
	for _, target := range targets {
		probes = append(probes, to(target, source)...)
	}
	return probes
}

func TestPackets(t *testing.T) {
	isolateNode(t)
	n := startNode(private(t).install(packetValues))
	blocked, excepted := n.machine("metadata", "192.0.2.1"), n.machine("identity", "192.0.2.53")
	internet, balancer := n.machine("internet", "203.0.113.9"), n.machine("balancer", "10.8.0.5")

	for _, name := range []string{"keda", "monitoring", "logging", "operator", "plain"} {
		n.create(namespace(name, ""))
	}
	for name, project := range map[string]string{"shop-a": "shop", "shop-b": "shop", "shop-c": "shop", "guest": "guest", "far": "far"} {
		n.create(namespace(name, project))
	}
	web, db, sibling, mover := n.pod("shop-a", "web", "tier", "front"), n.pod("shop-a", "db"), n.pod("shop-b", "web"), n.pod("shop-c", "db", "tier", "back")
	guest, far, plain := n.pod("guest", "web"), n.pod("far", "db"), n.pod("plain", "web", "tier", "back")
	keda, operator, system := n.pod("keda", "keda"), n.pod("operator", "db", "tier", "front"), n.pod("kube-system", "agent")
	prometheus, grafana, logs := n.pod("monitoring", "prometheus", "app.kubernetes.io/name", "prometheus"), n.pod("monitoring", "grafana"), n.pod("logging", "loki")

	t.Run("a project with no settings is private", func(t *testing.T) {
		n.expect(t, append(to(web, db, sibling, mover, keda, system, prometheus), from(web, sibling, plain, internet)...),
			append(to(web, guest, far, plain, operator, logs, internet, balancer), from(web, guest, far)...))
	})
	t.Run("metadata is blocked, but for its exception", func(t *testing.T) {
		n.expect(t, []probe{{web, excepted, 8081}, {plain, blocked, 8080}}, []probe{{web, blocked, 8080}, {web, blocked, 8081}, {web, excepted, 8080}})
	})
	t.Run("a project reaches neither store", func(t *testing.T) {
		n.expect(t, append(append(to(prometheus, grafana, keda), to(logs, grafana, system)...), to(grafana, web)...),
			append(to(prometheus, web, guest, plain), to(logs, web, guest, keda)...))
	})
	t.Run("an allowed project connects one way, and its own guests do not", func(t *testing.T) {
		n.in(t).setNetwork("guest", "{allowFromProjects: [far]}")
		n.in(t).setNetwork("shop", "{allowFromProjects: [guest], allowFromNamespaces: [operator], allowFromCIDRs: [10.8.0.0/24]}")
		n.expect(t, append(to(web, guest, operator, balancer), to(guest, far)...), append(to(web, far, plain, internet), to(guest, web, operator, balancer)...))
	})
	t.Run("None opens ingress and keeps the metadata block", func(t *testing.T) {
		n.in(t).setNetwork("shop", "{isolation: None}")
		n.expect(t, to(web, guest, far, plain, internet), from(web, blocked, guest))
		n.in(t).delete(settings("shop"))
		n.expect(t, to(web, sibling), to(web, guest, far, plain, internet))
	})
	t.Run("a namespace that moves or leaves loses its reach", func(t *testing.T) {
		n.in(t).move("shop-c", "far")
		n.expect(t, append(from(mover, far), to(mover, far)...), append(from(mover, web, blocked), to(mover, web)...))
		n.in(t).move("shop-c", "")
		n.expect(t, to(mover, web, plain), from(mover, web, far))
	})
	t.Run("a team can expose a pod to public addresses", func(t *testing.T) {
		e := n.in(t)
		exposed := teamPolicy(t, "shop-a", "expose", "{podSelector: {matchLabels: {app: web}}, ingress: [{from: [{ipBlock: {cidr: 203.0.113.0/24}}]}]}")
		e.adminOf("shop-a").create(exposed)
		n.expect(t, to(web, internet, sibling), append(to(db, internet), to(web, plain, guest)...))
		e.delete(exposed)
	})
	t.Run("what a team has closed stays closed", func(t *testing.T) {
		team := n.in(t).adminOf("shop-a")
		deny, allow := teamPolicy(t, "shop-a", "deny", "{}"), teamPolicy(t, "shop-a", "web-to-db", "{podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {}}]}]}")
		team.create(deny, allow)
		n.expect(t, to(db, web), append(to(web, db, sibling, keda), to(db, sibling, keda)...))
		team.delete(deny, allow)

		limit := teamPolicy(t, "shop-a", "limit", "{podSelector: {matchLabels: {app: web, tier: front}}, policyTypes: [Egress], egress: [{to: [{podSelector: {}}]}]}")
		team.create(limit)
		n.expect(t, append(from(web, db), from(db, sibling, plain, internet)...), append(from(web, sibling, plain, internet, blocked), from(db, blocked)...))
		team.delete(limit)
		n.expect(t, from(web, sibling, internet), from(web, blocked))
	})
	t.Run("Reach agrees with the packets", func(t *testing.T) {
		agreeOnGeneratedPolicies(t, n, []*host{web, db, sibling, mover, guest, plain, operator}, []*host{blocked, excepted, internet, balancer})
	})
}

func agreeOnGeneratedPolicies(t *testing.T, n *node, pods, machines []*host) {
	const rounds, probesPerRound = 25, 80
	e := n.in(t)
	g := policygen.Generator{Rand: rand.New(rand.NewPCG(1, 1)), Words: policygen.Words{
		PodLabels:       map[string][]string{"app": {"web", "db"}, "tier": {"front", "back"}},
		NamespaceLabels: map[string][]string{projectLabel: {"shop", "guest"}, corev1.LabelMetadataName: {"shop-a", "plain", "operator"}},
		CIDRs:           []string{"0.0.0.0/0", "10.0.0.0/8", "10.244.0.0/16", "10.244.0.8/30", "10.8.0.0/24", "192.0.2.0/24", "192.0.2.53/32", "203.0.113.0/24"},
		Protocols:       []corev1.Protocol{"TCP", "TCP", "TCP", "UDP"},
		Ports:           listening,
		PortNames:       []string{"http"},
	}}
	hosts, outcomes := slices.Concat(pods, machines), map[bool]int{}
	for round := range rounds {
		var theirs []client.Object
		for i := range 8 {
			generated := g.Policy(policygen.Pick(g.Rand, pods).namespace, fmt.Sprint("generated-", i))
			theirs = append(theirs, annotated(withinKubeRouter(generated, i), opens, "a test"))
		}
		e.create(theirs...)
		var probes []probe
		for len(probes) < probesPerRound {
			if p := (probe{policygen.Pick(g.Rand, hosts), policygen.Pick(g.Rand, hosts), policygen.Pick(g.Rand, listening)}); p.from != p.to && p.from.namespace+p.to.namespace != "" {
				probes = append(probes, p)
			}
		}

		// The guard answers the team's policies with its own, so probe until none changes meanwhile.
		var stored []*networkingv1.NetworkPolicy
		var connected []bool
		eventually(t, true, func() bool {
			before := n.policies()
			n.catchUp()
			connected, stored = send(probes...), n.policies()
			return fmt.Sprint(before) == fmt.Sprint(stored)
		})
		for i, p := range probes {
			verdict := network.Reach(stored, n.endpoint(p.from), n.endpoint(p.to), network.Port{Number: p.port})
			if outcomes[connected[i]]++; verdict.Allowed() != connected[i] {
				text, _ := yaml.Marshal(theirs) // only adds detail
				t.Fatalf("round %d: %s connected: %t, but egress is %s, and ingress is %s, under\n%s", round, p, connected[i], verdict.Egress, verdict.Ingress, text)
			}
		}
		e.delete(theirs...)
	}
	t.Logf("%d probes connected and %d were blocked, as Reach said", outcomes[true], outcomes[false])
	require.Greater(t, min(outcomes[true], outcomes[false]), 250)
}

// withinKubeRouter steers clear of two places where it departs from the API: it lets a policy's
// egress rule stand in for the same policy's ingress rule, and misreads a named port in egress.
func withinKubeRouter(policy *networkingv1.NetworkPolicy, i int) *networkingv1.NetworkPolicy {
	types := policy.Spec.PolicyTypes
	policy.Spec.PolicyTypes = []networkingv1.PolicyType{types[i%len(types)]}
	for _, rule := range policy.Spec.Egress {
		for _, port := range rule.Ports {
			if port.Port != nil && port.Port.Type == intstr.String {
				*port.Port = intstr.FromInt32(listening[0])
			}
		}
	}
	return policy
}

// policies lists all but the sentinel's.
func (n *node) policies() (policies []*networkingv1.NetworkPolicy) {
	var list networkingv1.NetworkPolicyList
	require.NoError(n.t, n.List(n.ctx, &list))
	for _, policy := range list.Items {
		if policy.Namespace != n.sentinel.namespace {
			policies = append(policies, &policy)
		}
	}
	return policies
}

func (n *node) endpoint(h *host) network.Endpoint {
	if h.namespace == "" {
		return network.Endpoint{IP: h.ip}
	}
	return network.Endpoint{Namespace: get(n.env, namespace(h.namespace, "")), Labels: h.labels, IP: h.ip, Ports: httpPort}
}
