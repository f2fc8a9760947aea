package network_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/test/policygen"
)

// foreigner returns a pod that isolation does not admit. Its namespace may have any label that a
// tenant can set, and the name of one that was once in the project or has never existed.
func foreigner(g policygen.Generator, boundary network.Boundary) network.Endpoint {
	names, projects := []string{"shop-b", "future", "unheard-of"}, []string{"rival", "", "unheard-of"}
	ips := []string{"10.1.2.3", "10.8.1.1", "100.64.0.9", "198.51.100.7", "fd00::7"}
	if len(boundary.Own.AllowFromProjects) == 0 {
		names, projects, ips = append(names, "operator"), append(projects, "guest"), append(ips, "10.8.0.1")
	}
	from := pod(policygen.Pick(g.Rand, names), policygen.Pick(g.Rand, projects), policygen.Pick(g.Rand, ips), policygen.Pick(g.Rand, labellings))
	if g.IntN(3) > 0 {
		from.Namespace.Labels["team"] = policygen.Pick(g.Rand, words.NamespaceLabels["team"])
	}
	return from
}

var labellings = everyLabelling()

// leak visits the probes that the project must not allow and that these policies do.
func leak(g policygen.Generator, boundary network.Boundary, policies []*networkingv1.NetworkPolicy, visit func(from, to network.Endpoint, port network.Port)) {
	for range 60 {
		own, port := pod(home, "shop", "10.0.0.1", policygen.Pick(g.Rand, labellings)), policygen.Pick(g.Rand, ports)
		if from := foreigner(g, boundary); network.Reach(policies, from, own, port).Allowed() {
			visit(from, own, port)
		}
		ip := policygen.Pick(g.Rand, []string{"169.254.169.254", "169.254.170.23", "100.100.100.200", "fd00:ec2::254"})
		harmless := port.Number == 53 && port.Protocol != "SCTP" || ip == "169.254.170.23" && port == network.Port{Protocol: "TCP", Number: 80}
		if !harmless && network.Reach(policies, own, address(ip), port).Allowed() {
			visit(own, address(ip), port)
		}
	}
}

func TestNoAcceptedPolicyOpensAProject(t *testing.T) {
	accepted, refusedRightly := 0, 0
	seeded(t, 1000, func(g policygen.Generator, story func(...*networkingv1.NetworkPolicy) string) {
		boundary := shop(policygen.Pick(g.Rand, []v1alpha1.Network{{}, allowing}))
		var theirs []*networkingv1.NetworkPolicy
		for i := range 6 {
			policy := g.Policy(home, fmt.Sprint("p", i))
			if len(slices.Collect(boundary.Openings(policy))) == 0 {
				theirs = append(theirs, policy)
				accepted += min(1, len(policy.Spec.Ingress)+len(policy.Spec.Egress))
			} else if i == 0 {
				leaks := 0
				leak(g, boundary, withOurs(boundary, []*networkingv1.NetworkPolicy{policy}), func(_, _ network.Endpoint, _ network.Port) { leaks = 1 })
				refusedRightly += leaks
			}
		}
		leak(g, boundary, withOurs(boundary, theirs), func(from, to network.Endpoint, port network.Port) {
			t.Fatalf("%+v reaches %+v on %v under %s", from, to, port, story(theirs...))
		})
	})
	require.Greater(t, accepted, 1000, "too few policies with rules were accepted to show anything")
	require.Greater(t, refusedRightly, 200, "the probes do not find the leaks of refused policies")
}

func TestAnAcceptedUpdateOpensNothingNew(t *testing.T) {
	accepted, boundary := 0, shop(v1alpha1.Network{})
	seeded(t, 4000, func(g policygen.Generator, story func(...*networkingv1.NetworkPolicy) string) {
		old, other := g.Policy(home, "p"), g.Policy(home, "p")
		updated := old.DeepCopy()
		switch spec := &updated.Spec; {
		case g.IntN(3) == 0:
			spec.PodSelector = other.Spec.PodSelector
		case len(spec.Ingress) > 0 && len(other.Spec.Ingress) > 0:
			if spec.Ingress[0].From = other.Spec.Ingress[0].From; g.IntN(2) == 0 {
				spec.Ingress[0].From, spec.Ingress[0].Ports = old.Spec.Ingress[0].From, other.Spec.Ingress[0].Ports
			}
		default:
			spec.Egress, spec.PolicyTypes = other.Spec.Egress, []networkingv1.PolicyType{"Ingress", "Egress"}
		}
		require.Empty(t, slices.Collect(boundary.NewOpenings(old, old)))
		if len(slices.Collect(boundary.Openings(updated))) == 0 || len(slices.Collect(boundary.NewOpenings(old, updated))) > 0 {
			return
		}
		accepted++
		before := withOurs(boundary, []*networkingv1.NetworkPolicy{old})
		leak(g, boundary, withOurs(boundary, []*networkingv1.NetworkPolicy{updated}), func(from, to network.Endpoint, port network.Port) {
			if !network.Reach(before, from, to, port).Allowed() {
				t.Fatalf("%+v now reaches %+v on %v under %s", from, to, port, story(old, updated))
			}
		})
	})
	require.Greater(t, accepted, 200)
}

// It also shows that the pods which they leave free keep their egress, less the blocked addresses.
func TestOursNeverAllowWhatATeamDenied(t *testing.T) {
	denied, free, boundary := 0, 0, shop(allowing)
	targets := []network.Endpoint{
		pod(home, "shop", "10.0.0.2", map[string]string{"app": "db"}), pod("elsewhere", "", "10.1.0.2", nil), address("203.0.113.9"), address("169.254.170.23"),
	}
	seeded(t, 600, func(g policygen.Generator, story func(...*networkingv1.NetworkPolicy) string) {
		var theirs []*networkingv1.NetworkPolicy
		for i := range 1 + g.IntN(4) {
			theirs = append(theirs, g.Policy(home, fmt.Sprint("p", i)))
		}
		all, hasDefaultDeny := withOurs(boundary, theirs), slices.ContainsFunc(theirs, func(p *networkingv1.NetworkPolicy) bool { return network.DeniesAllIngress(&p.Spec) })
		for _, labels := range labellings {
			own, to, port := pod(home, "shop", "10.0.0.1", labels), policygen.Pick(g.Rand, targets), policygen.Pick(g.Rand, ports)
			alone, together := network.Reach(theirs, own, to, port).Egress, network.Reach(all, own, to, port).Egress
			want := alone.Allowed
			if alone.Allowed && alone.Policy == "" {
				free++
				want = to.IP.String() != "169.254.170.23" || port == network.Port{Protocol: "TCP", Number: 80}
			} else if !alone.Allowed {
				denied++
			}
			if together.Allowed != want {
				t.Fatalf("egress of %v to %+v on %v is %s, under %s", labels, to, port, together, story(all...))
			}
			if hasDefaultDeny && network.Reach(all, to, own, port).Ingress.Allowed != network.Reach(theirs, to, own, port).Ingress.Allowed {
				t.Fatalf("ours change ingress from %+v beside a default-deny, under %s", to, story(all...))
			}
		}
	})
	require.Greater(t, min(denied, free), 2000)
}
