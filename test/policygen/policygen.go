// Package policygen makes random NetworkPolicies that an API server would accept.
package policygen

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Words are what the policies are made of.
type Words struct {
	PodLabels, NamespaceLabels map[string][]string
	CIDRs                      []string
	Protocols                  []corev1.Protocol
	Ports                      []int32
	// PortNames may be empty.
	PortNames []string
}

// Generator is seeded by its Rand.
type Generator struct {
	*rand.Rand
	Words
}

// Pick returns one of the items.
func Pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// Policy returns one for the namespace, with up to two rules in each direction that it governs.
func (g Generator) Policy(namespace, name string) *networkingv1.NetworkPolicy {
	spec := networkingv1.NetworkPolicySpec{PodSelector: *g.Selector(g.PodLabels)}
	directions := 1 + g.IntN(3)
	if directions&1 != 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
		for range g.IntN(3) {
			spec.Ingress = append(spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: g.peers(), Ports: g.ports()})
		}
	}
	if directions&2 != 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		for range g.IntN(3) {
			spec.Egress = append(spec.Egress, networkingv1.NetworkPolicyEgressRule{To: g.peers(), Ports: g.ports()})
		}
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
}

// Selector returns one with up to two terms over these labels.
func (g Generator) Selector(labels map[string][]string) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{}
	for range g.IntN(3) {
		key := Pick(g.Rand, slices.Sorted(maps.Keys(labels)))
		term := metav1.LabelSelectorRequirement{Key: key, Operator: Pick(g.Rand, []metav1.LabelSelectorOperator{"", "", "In", "NotIn", "Exists", "DoesNotExist"})}
		switch term.Operator {
		case "":
			selector.MatchLabels = map[string]string{key: Pick(g.Rand, labels[key])}
			continue
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
			term.Values = []string{Pick(g.Rand, labels[key]), Pick(g.Rand, labels[key])}
		}
		selector.MatchExpressions = append(selector.MatchExpressions, term)
	}
	return selector
}

// peers gives an ipBlock a rule of its own, as some plugins let its `except` beat another peer.
func (g Generator) peers() []networkingv1.NetworkPolicyPeer {
	if g.IntN(3) == 0 {
		return []networkingv1.NetworkPolicyPeer{{IPBlock: g.block()}}
	}
	var peers []networkingv1.NetworkPolicyPeer
	for range Pick(g.Rand, []int{0, 1, 1, 1, 2, 2}) {
		var peer networkingv1.NetworkPolicyPeer
		parts := 1 + g.IntN(3)
		if parts&1 != 0 {
			peer.PodSelector = g.Selector(g.PodLabels)
		}
		if parts&2 != 0 {
			peer.NamespaceSelector = g.Selector(g.NamespaceLabels)
		}
		peers = append(peers, peer)
	}
	return peers
}

func (g Generator) block() *networkingv1.IPBlock {
	block := &networkingv1.IPBlock{CIDR: Pick(g.Rand, g.CIDRs)}
	outer, often := netip.MustParsePrefix(block.CIDR), 1+g.IntN(8)
	for _, cidr := range g.CIDRs {
		if inner := netip.MustParsePrefix(cidr); outer.Contains(inner.Addr()) && inner.Bits() > max(outer.Bits(), 1) && g.IntN(often) != 0 {
			block.Except = append(block.Except, cidr)
		}
	}
	return block
}

func (g Generator) ports() []networkingv1.NetworkPolicyPort {
	var ports []networkingv1.NetworkPolicyPort
	for range g.IntN(3) {
		number := Pick(g.Rand, g.Ports)
		port := networkingv1.NetworkPolicyPort{Protocol: new(Pick(g.Rand, g.Protocols)), Port: new(intstr.FromInt32(number))}
		switch shape := g.IntN(8); {
		case shape == 0:
			port.Port = nil
		case shape == 1:
			port.EndPort = new(number + 1)
		case shape == 2 && len(g.PortNames) > 0:
			port.Port = new(intstr.FromString(Pick(g.Rand, g.PortNames)))
		}
		ports = append(ports, port)
	}
	return ports
}
