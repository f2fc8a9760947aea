package network

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The policies that the guard keeps in each namespace of a project.
const (
	IsolationPolicy = "glowpod-project-isolation"
	MetadataPolicy  = "glowpod-block-cloud-metadata"
)

// PolicyNames lists every name that Policies can return.
var PolicyNames = []string{MetadataPolicy, IsolationPolicy}

// Policies returns, by name, the policies for a namespace of the project whose namespaces carry
// the given labels. Every default is spelled out, so that a stored policy compares equal.
func (s Settings) Policies(projectLabels map[string]string) map[string]*networkingv1.NetworkPolicySpec {
	policies := map[string]*networkingv1.NetworkPolicySpec{}
	if s.Isolation.Enabled {
		policies[IsolationPolicy] = s.isolation(projectLabels)
	}
	if s.Metadata.Enabled {
		policies[MetadataPolicy] = s.Metadata.policy()
	}
	return policies
}

func (s Settings) isolation(projectLabels map[string]string) *networkingv1.NetworkPolicySpec {
	peers := []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{MatchLabels: projectLabels}}}
	if len(s.PlatformNamespaces) > 0 {
		peers = append(peers, networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{
				Key:      corev1.LabelMetadataName,
				Operator: metav1.LabelSelectorOpIn,
				Values:   slices.Compact(slices.Sorted(slices.Values(s.PlatformNamespaces))),
			}},
		}})
	}
	return &networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: append(peers, addresses(s.Isolation.AllowFromCIDRs)...)}},
	}
}

func (m Metadata) policy() *networkingv1.NetworkPolicySpec {
	v4, v6 := &networkingv1.IPBlock{CIDR: "0.0.0.0/0"}, &networkingv1.IPBlock{CIDR: "::/0"}
	for _, cidr := range m.BlockedCIDRs {
		family := v4
		if strings.Contains(cidr, ":") {
			family = v6
		}
		family.Except = append(family.Except, cidr)
	}
	rules := []networkingv1.NetworkPolicyEgressRule{
		// Some plugins never match a pod by its address.
		{To: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}}},
		{To: []networkingv1.NetworkPolicyPeer{{IPBlock: v4}, {IPBlock: v6}}},
	}
	// Each exception is a rule of its own: within one rule, some plugins let an `except` beat another peer.
	for _, exception := range m.Exceptions {
		rule := networkingv1.NetworkPolicyEgressRule{To: addresses(exception.CIDRs)}
		for _, protocol := range exception.Protocols {
			rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{
				Protocol: new(protocol), Port: new(intstr.FromInt32(exception.Port)),
			})
		}
		rules = append(rules, rule)
	}
	return &networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}, Egress: rules}
}

func addresses(cidrs []string) []networkingv1.NetworkPolicyPeer {
	var peers []networkingv1.NetworkPolicyPeer
	for _, cidr := range cidrs {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}
