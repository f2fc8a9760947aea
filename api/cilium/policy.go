// Package cilium holds as much of Cilium's policy type as the guard reads and writes. Cilium's own
// package would bring in its whole agent.
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package cilium

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Where Cilium serves its policies.
const (
	Group    = "cilium.io"
	Kind     = "CiliumNetworkPolicy"
	Resource = "ciliumnetworkpolicies"
	// Definition is the name of the CustomResourceDefinition.
	Definition = Resource + "." + Group
)

// AddToScheme registers the policy kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: "v2"}
	scheme.AddKnownTypeWithName(version.WithKind(Kind), &NetworkPolicy{})
	scheme.AddKnownTypeWithName(version.WithKind(Kind+"List"), &NetworkPolicyList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// NetworkPolicy is a CiliumNetworkPolicy.
// +kubebuilder:object:root=true
type NetworkPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec  *Rule  `json:"spec,omitempty"`
	Specs []Rule `json:"specs,omitempty"`
}

// Rules lists Spec and Specs, which add up.
func (p *NetworkPolicy) Rules() []Rule {
	if p.Spec == nil {
		return p.Specs
	}
	return append([]Rule{*p.Spec}, p.Specs...)
}

// Rule keeps its entries whole, so that any edit to one shows.
type Rule struct {
	EndpointSelector  *metav1.LabelSelector `json:"endpointSelector,omitempty"`
	Ingress           []json.RawMessage     `json:"ingress,omitempty"`
	IngressDeny       []json.RawMessage     `json:"ingressDeny,omitempty"`
	Egress            []json.RawMessage     `json:"egress,omitempty"`
	EgressDeny        []json.RawMessage     `json:"egressDeny,omitempty"`
	EnableDefaultDeny DefaultDeny           `json:"enableDefaultDeny,omitzero"`
}

// DefaultDeny is false for a direction in which a rule closes nothing.
type DefaultDeny struct {
	Ingress *bool `json:"ingress,omitempty"`
	Egress  *bool `json:"egress,omitempty"`
}

// NetworkPolicyList is a list of policies.
// +kubebuilder:object:root=true
type NetworkPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NetworkPolicy `json:"items"`
}
