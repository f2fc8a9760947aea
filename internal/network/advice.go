package network

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Explain says what an opening lets through, and gives the text that closes it. The text is JSON,
// which can be pasted into YAML.
func (b Boundary) Explain(o Opening) string {
	own := &metav1.LabelSelector{MatchLabels: map[string]string{ProjectLabel: b.Project}}
	ingress := o.Direction == networkingv1.PolicyTypeIngress
	switch {
	case o.peer == nil && ingress:
		return fmt.Sprintf("%s admits every pod: set its `from` to %s.", o.Path, asJSON([]networkingv1.NetworkPolicyPeer{{NamespaceSelector: own}}))
	case o.peer == nil && coversAll(o.rulePorts, readPorts(nil)):
		return o.Path + " allows all egress, cloud metadata included: remove `egress`, and Egress from `policyTypes`, as the guard's policy allows the rest."
	case o.peer == nil:
		peers := append([]networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}}, b.Metadata.unblockedPeers()...)
		return fmt.Sprintf("%s reaches cloud metadata: set its `to` to %s%s.", o.Path, asJSON(peers), b.Metadata.keeping(o))
	case o.addresses == nil:
		return fmt.Sprintf("%s can match a namespace outside the project, now or later: add %s to its `namespaceSelector`. "+
			"For a platform namespace, select by %s instead; for another project, ask a platform admin to allow it.", o.Path, asJSON(own), corev1.LabelMetadataName)
	}
	what, closed, otherwise := "reaches cloud metadata", b.Metadata.BlockedCIDRs, "remove it"
	if ingress {
		what, closed = "admits addresses that pods may have", b.podRanges()
		otherwise = "remove it, and ask a platform admin to list it in the Project's spec.network.allowFromCIDRs"
	}
	if except, ok := exceptions(o, closed); ok {
		return fmt.Sprintf("%s %s: set its `ipBlock` to %s%s.", o.Path, what, asJSON(&networkingv1.IPBlock{CIDR: o.peer.IPBlock.CIDR, Except: except}), b.Metadata.keeping(o))
	}
	return fmt.Sprintf("%s %s (%s): %s%s.", o.Path, what, o.peer.IPBlock.CIDR, otherwise, b.Metadata.keeping(o))
}

// keeping gives the rules for the exceptions that an egress opening allows, which closing it would cut off too.
func (m Metadata) keeping(o Opening) string {
	reached := addressSet(everywhere)
	if o.peer != nil {
		reached = blockSet(o.peer.IPBlock)
	}
	var rules []networkingv1.NetworkPolicyEgressRule
	for _, e := range m.Exceptions {
		e.CIDRs = slices.DeleteFunc(slices.Clone(e.CIDRs), func(cidr string) bool { return !within(addressSet([]string{cidr}), reached) })
		e.Protocols = slices.DeleteFunc(slices.Clone(e.Protocols), func(protocol corev1.Protocol) bool {
			return !coversAll(o.rulePorts, []portRange{{protocol: protocol, first: e.Port, last: e.Port}})
		})
		if len(e.CIDRs) > 0 && len(e.Protocols) > 0 {
			rules = append(rules, e.rule())
		}
	}
	if len(rules) == 0 {
		return ""
	}
	return ", and to keep DNS and pod identity add the `egress` rules " + asJSON(rules)
}

// exceptions returns those that would close an ipBlock's opening, or false if they would leave nothing of it.
func exceptions(o Opening, closed []string) ([]string, bool) {
	block, _ := parseCIDR(o.peer.IPBlock.CIDR) // or it would open nothing
	except := slices.Clone(o.peer.IPBlock.Except)
	for _, prefix := range slices.DeleteFunc(prefixes(closed), func(p netip.Prefix) bool { return !o.addresses.OverlapsPrefix(p) }) {
		if prefix.Bits() <= block.Bits() {
			return nil, false
		}
		except = append(except, prefix.String())
	}
	return except, true
}

func asJSON[T []networkingv1.NetworkPolicyEgressRule | []networkingv1.NetworkPolicyPeer | *metav1.LabelSelector | *networkingv1.IPBlock](value T) string {
	text, _ := json.Marshal(value) // plain fields cannot fail
	return string(text)
}

// TooIntricate explains Closed.TooIntricate.
var TooIntricate = fmt.Sprintf("it would take more than %d policies to select the pods that the team's egress policies leave free. "+
	"Select pods by the same label keys in all of them, or add an egress policy that selects every pod.", MaxCompanions)
