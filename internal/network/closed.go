package network

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/cilium"
)

// Closed is what the team's own policies have closed in one namespace, which the guard's must not open.
// Its zero value is that of a namespace with none.
type Closed struct {
	// Ingress means that the namespace has a default-deny: all pods, no rules.
	Ingress bool
	// Egress means that some pods' egress is restricted. Free then selects the other pods.
	Egress bool
	Free   []metav1.LabelSelector
	// TooIntricate means that Free leaves out some of them, which so have no egress.
	TooIntricate bool
}

// ClosedBy reads the policies of one namespace that are not the guard's.
func ClosedBy(policies []*networkingv1.NetworkPolicy, ciliumPolicies []*cilium.NetworkPolicy) Closed {
	var closed Closed
	var restricted []selector
	for _, policy := range policies {
		closed.Ingress = closed.Ingress || DeniesAllIngress(&policy.Spec)
		if governs(&policy.Spec, networkingv1.PolicyTypeEgress) {
			restricted = append(restricted, readSelector(&policy.Spec.PodSelector))
		}
	}
	for _, policy := range ciliumPolicies {
		for _, rule := range policy.Rules() {
			closed.Ingress = closed.Ingress || deniesAllIngress(rule)
			if restrictsEgress(rule) {
				restricted = append(restricted, podsOf(rule))
			}
		}
	}
	if closed.Egress = len(restricted) > 0; closed.Egress {
		free, complete := complement(restricted)
		closed.Free, closed.TooIntricate = free, !complete
	}
	return closed
}

// DeniesAllIngress reports whether a policy is an ingress default-deny.
func DeniesAllIngress(spec *networkingv1.NetworkPolicySpec) bool {
	return GovernsIngress(spec) && len(spec.Ingress) == 0 && selector{}.implies(readSelector(&spec.PodSelector))
}

// GovernsIngress reports whether a policy has a say in ingress.
func GovernsIngress(spec *networkingv1.NetworkPolicySpec) bool {
	return governs(spec, networkingv1.PolicyTypeIngress)
}

// governs applies the API server's default, for a policy that has not been through it.
func governs(spec *networkingv1.NetworkPolicySpec, direction networkingv1.PolicyType) bool {
	if len(spec.PolicyTypes) == 0 {
		return direction == networkingv1.PolicyTypeIngress || len(spec.Egress) > 0
	}
	return slices.Contains(spec.PolicyTypes, direction)
}
