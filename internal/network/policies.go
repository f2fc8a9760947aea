package network

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The policies that the guard keeps.
const (
	IsolationPolicy    = "glowpod-project-isolation"
	MetadataPolicy     = "glowpod-block-cloud-metadata"
	MetricsStorePolicy = "glowpod-restrict-metrics-store"
	LogStorePolicy     = "glowpod-restrict-log-store"
	// CiliumPolicy is a CiliumNetworkPolicy.
	CiliumPolicy = "glowpod-allow-cluster-entities"
)

// CompanionNames are those of the policies that give egress to the pods which no team policy
// restricts. They are fixed, so that the chart can confine the guard's rights to them.
var CompanionNames = func() (names []string) {
	for i := range MaxCompanions {
		names = append(names, fmt.Sprintf("%s-%d", MetadataPolicy, i+1))
	}
	return names
}()

// IsCompanion reports whether the name is one of CompanionNames.
func IsCompanion(name string) bool {
	return strings.HasPrefix(name, MetadataPolicy+"-") && slices.Contains(CompanionNames, name)
}

// IsStorePolicy reports whether a policy of this name belongs in a store's namespace.
func IsStorePolicy(name string) bool { return name == MetricsStorePolicy || name == LogStorePolicy }

// IsGuardName reports whether a NetworkPolicy of this name is one that only the guard writes.
func IsGuardName(name string) bool {
	return name == IsolationPolicy || name == MetadataPolicy || IsStorePolicy(name) || IsCompanion(name)
}

// Specs are policies by name. Every default is spelled out, so that a stored one compares equal.
type Specs map[string]*networkingv1.NetworkPolicySpec

// Policies returns those for a namespace of the project. exists tells which allowed names are projects.
func (b Boundary) Policies(closed Closed, exists func(project string) bool) Specs {
	specs := Specs{}
	if b.Isolates() {
		guests := b.projects().Delete(b.Project)
		for name := range guests {
			if !exists(name) {
				guests.Delete(name)
			}
		}
		peers := []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{ProjectLabel: b.Project}}}}
		peers = append(peers, namespacePeers(ProjectLabel, guests)...)
		peers = append(peers, namespacePeers(corev1.LabelMetadataName, b.namespaces())...)
		specs[IsolationPolicy] = ingressPolicy(metav1.LabelSelector{}, append(peers, addressPeers(b.cidrs())...), closed)
	}
	if !b.Metadata.Enabled {
		return specs
	}
	rules := b.Metadata.rules()
	if !closed.Egress {
		specs[MetadataPolicy] = egressPolicy(metav1.LabelSelector{}, rules)
		return specs
	}
	// It still selects every pod, so that none is let loose when the team's policy goes.
	specs[MetadataPolicy] = egressPolicy(metav1.LabelSelector{}, nil)
	for i, pods := range closed.Free {
		specs[CompanionNames[i]] = egressPolicy(pods, rules)
	}
	return specs
}

// StoreNamespaces lists the namespaces that get a store's policy.
func (s *Settings) StoreNamespaces() []string {
	names := sets.New[string]()
	for _, store := range s.stores() {
		if store.Enabled {
			names.Insert(store.Namespace)
		}
	}
	return sets.List(names)
}

// ReadsAStore reports whether a store lets in the namespace by name.
func (s *Settings) ReadsAStore(namespace string) bool {
	return slices.Contains(s.MetricsStore.AllowFromNamespaces, namespace) || slices.Contains(s.LogStore.AllowFromNamespaces, namespace)
}

// StorePolicies returns those for a namespace, which are none unless a store is in it.
func (s *Settings) StorePolicies(namespace, guardNamespace string, closed Closed) Specs {
	specs := Specs{}
	for name, store := range s.stores() {
		if store.Enabled && store.Namespace == namespace {
			admitted := sets.New(store.AllowFromNamespaces...).Insert(namespace, guardNamespace)
			specs[name] = ingressPolicy(store.PodSelector, namespacePeers(corev1.LabelMetadataName, admitted), closed)
		}
	}
	return specs
}

func (s *Settings) stores() map[string]Store {
	return map[string]Store{MetricsStorePolicy: s.MetricsStore, LogStorePolicy: s.LogStore}
}

// ingressPolicy needs at least one peer: a rule with none would admit everyone.
func ingressPolicy(pods metav1.LabelSelector, peers []networkingv1.NetworkPolicyPeer, closed Closed) *networkingv1.NetworkPolicySpec {
	spec := &networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}}
	if !closed.Ingress {
		spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: peers}}
	}
	return spec
}

func egressPolicy(pods metav1.LabelSelector, rules []networkingv1.NetworkPolicyEgressRule) *networkingv1.NetworkPolicySpec {
	return &networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}, Egress: rules}
}

func (m Metadata) rules() []networkingv1.NetworkPolicyEgressRule {
	rules := []networkingv1.NetworkPolicyEgressRule{
		// Some plugins never match a pod by its address.
		{To: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}}},
		{To: m.unblockedPeers()},
	}
	// Each exception is a rule of its own: within one rule, some plugins let an `except` beat another peer.
	for _, exception := range m.Exceptions {
		rules = append(rules, exception.rule())
	}
	return rules
}

func (e Exception) rule() networkingv1.NetworkPolicyEgressRule {
	rule := networkingv1.NetworkPolicyEgressRule{To: addressPeers(e.CIDRs)}
	for _, protocol := range e.Protocols {
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: new(protocol), Port: new(intstr.FromInt32(e.Port))})
	}
	return rule
}

func (m Metadata) unblockedPeers() []networkingv1.NetworkPolicyPeer {
	peers := addressPeers(everywhere)
	v4, v6 := peers[0].IPBlock, peers[1].IPBlock
	for _, prefix := range prefixes(m.BlockedCIDRs) {
		family := v6
		if prefix.Addr().Is4() {
			family = v4
		}
		family.Except = append(family.Except, prefix.String())
	}
	return peers
}

func namespacePeers(key string, values sets.Set[string]) []networkingv1.NetworkPolicyPeer {
	if len(values) == 0 {
		return nil
	}
	return []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpIn, Values: sets.List(values)}},
	}}}
}

func addressPeers(cidrs []string) []networkingv1.NetworkPolicyPeer {
	var peers []networkingv1.NetworkPolicyPeer
	for _, prefix := range prefixes(cidrs) {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: prefix.String()}})
	}
	return peers
}
