package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Endpoint is a pod, or with no Namespace an address outside the pod network.
type Endpoint struct {
	// Namespace needs its name and all of its labels, kubernetes.io/metadata.name included.
	Namespace *corev1.Namespace
	Labels    map[string]string
	// IP may be left out for a pod. With it an ipBlock matches the pod, as under Calico and kube-router.
	IP netip.Addr
	// Ports give a pod's named ports their numbers.
	Ports []corev1.ContainerPort
}

// Port is where a connection goes. An empty Protocol is TCP, and Number 0 asks whether any port will do.
type Port struct {
	Protocol corev1.Protocol
	Number   int32
}

// Verdict answers for one connection, which the sender's egress and the receiver's ingress must both allow.
type Verdict struct {
	Egress, Ingress Ruling
	// Port is the one that was asked for, or that was found open.
	Port Port
}

// Allowed reports whether the connection can be made.
func (v Verdict) Allowed() bool { return v.Egress.Allowed && v.Ingress.Allowed }

// Ruling is one side of a Verdict.
type Ruling struct {
	Allowed bool
	// Policy, as namespace/name, and Rule, as in spec.ingress[0], allow it. Both are empty if no policy selects the pod.
	Policy, Rule string
	// SelectedBy lists the policies that select the pod, when none of them allows it.
	SelectedBy []string
}

func (r Ruling) String() string {
	switch {
	case !r.Allowed:
		return "denied: no rule of " + strings.Join(r.SelectedBy, " or ") + " allows it"
	case r.Policy == "":
		return "allowed: no policy restricts it"
	}
	return fmt.Sprintf("allowed by %s %s", r.Policy, r.Rule)
}

// Reach tells whether one endpoint can connect to another under these policies, of any namespaces, and by which rules.
func Reach(policies []*networkingv1.NetworkPolicy, from, to Endpoint, port Port) Verdict {
	port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
	egress := rulesFor(policies, networkingv1.PolicyTypeEgress, from, to, to)
	ingress := rulesFor(policies, networkingv1.PolicyTypeIngress, to, from, to)
	numbers := []int32{port.Number}
	if port.Number == 0 {
		// Where two ranges overlap, one of them starts.
		numbers = []int32{1}
		for _, rule := range slices.Concat(egress.rules, ingress.rules) {
			for _, r := range rule.ports {
				numbers = append(numbers, r.first)
			}
		}
	}
	var closest Verdict
	for i, number := range numbers {
		at := Port{port.Protocol, number}
		verdict := Verdict{egress.on(at), ingress.on(at), at}
		if verdict.Allowed() {
			return verdict
		}
		if verdict.Port = port; i == 0 || !closest.Egress.Allowed && !closest.Ingress.Allowed {
			closest = verdict
		}
	}
	return closest
}

// side is the policies that select one end of a connection, and those of their rules that match the other.
type side struct {
	selectedBy []string
	rules      []matchingRule
}

type matchingRule struct {
	policy, path string
	ports        []portRange
}

func rulesFor(policies []*networkingv1.NetworkPolicy, direction networkingv1.PolicyType, pod, other, receiver Endpoint) side {
	var s side
	for _, policy := range policies {
		if pod.Namespace == nil || policy.Namespace != pod.Namespace.Name || !governs(&policy.Spec, direction) || !matches(&policy.Spec.PodSelector, pod.Labels) {
			continue
		}
		name := policy.Namespace + "/" + policy.Name
		s.selectedBy = append(s.selectedBy, name)
		consider := func(i int, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
			if len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool { return other.is(peer, policy.Namespace) }) {
				s.rules = append(s.rules, matchingRule{name, fmt.Sprintf("spec.%s[%d]", strings.ToLower(string(direction)), i), receiver.numbered(readPorts(ports))})
			}
		}
		if direction == networkingv1.PolicyTypeIngress {
			for i, rule := range policy.Spec.Ingress {
				consider(i, rule.From, rule.Ports)
			}
		} else {
			for i, rule := range policy.Spec.Egress {
				consider(i, rule.To, rule.Ports)
			}
		}
	}
	return s
}

func (s side) on(port Port) Ruling {
	asked := []portRange{{protocol: port.Protocol, first: port.Number, last: port.Number}}
	for _, rule := range s.rules {
		if coversAll(rule.ports, asked) {
			return Ruling{Allowed: true, Policy: rule.policy, Rule: rule.path}
		}
	}
	return Ruling{Allowed: len(s.selectedBy) == 0, SelectedBy: s.selectedBy}
}

// is reports whether a peer of a policy in the given namespace matches the endpoint.
func (e Endpoint) is(peer networkingv1.NetworkPolicyPeer, namespace string) bool {
	switch {
	case peer.IPBlock != nil:
		return e.IP.IsValid() && blockSet(peer.IPBlock).Contains(e.IP.Unmap())
	case e.Namespace == nil || peer.PodSelector != nil && !matches(peer.PodSelector, e.Labels):
		return false
	case peer.NamespaceSelector == nil:
		return e.Namespace.Name == namespace
	}
	return matches(peer.NamespaceSelector, e.Namespace.Labels)
}

// numbered replaces each named port with the endpoint's own of that name.
func (e Endpoint) numbered(ranges []portRange) []portRange {
	var numbered []portRange
	for _, r := range ranges {
		if r.name == "" {
			numbered = append(numbered, r)
			continue
		}
		for _, port := range e.Ports {
			if port.Name == r.name && cmp.Or(port.Protocol, corev1.ProtocolTCP) == r.protocol {
				numbered = append(numbered, portRange{protocol: r.protocol, first: port.ContainerPort, last: port.ContainerPort})
			}
		}
	}
	return numbered
}

// matches uses Kubernetes' own matcher, so that tests can hold this package's reasoning about selectors against it.
func matches(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}
