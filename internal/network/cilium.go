package network

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"glowpod.dev/guard/api/cilium"
)

// clusterEntities are what Cilium matches neither as a pod nor by address.
const clusterEntities = `{"toEntities":["kube-apiserver","host","remote-node"]}`

// CiliumRules returns the rules of the guard's CiliumNetworkPolicy: none where it would give no pod anything.
func (s *Settings) CiliumRules(closed Closed) []cilium.Rule {
	if !s.Metadata.Enabled {
		return nil
	}
	free := closed.Free
	if !closed.Egress {
		free = []metav1.LabelSelector{{}}
	}
	var rules []cilium.Rule
	for _, pods := range free {
		rules = append(rules, cilium.Rule{EndpointSelector: pods.DeepCopy(), Egress: []json.RawMessage{json.RawMessage(clusterEntities)}})
	}
	return rules
}

// A section with an entry puts the selected pods into default-deny, unless the rule opts out.

func restrictsEgress(rule cilium.Rule) bool {
	return rule.EndpointSelector != nil && len(rule.Egress)+len(rule.EgressDeny) > 0 && !isFalse(rule.EnableDefaultDeny.Egress)
}

func deniesAllIngress(rule cilium.Rule) bool {
	admits := func(entry json.RawMessage) bool { return string(entry) != "{}" }
	return rule.EndpointSelector != nil && len(rule.Ingress)+len(rule.IngressDeny) > 0 && !isFalse(rule.EnableDefaultDeny.Ingress) &&
		!slices.ContainsFunc(rule.Ingress, admits) && selector{}.implies(readSelector(rule.EndpointSelector))
}

func isFalse(option *bool) bool { return option != nil && !*option }

// podsOf translates an endpoint selector. What a pod selector cannot say is dropped, which selects more pods.
func podsOf(rule cilium.Rule) selector {
	pods := selector{}
	for key, states := range readSelector(rule.EndpointSelector) {
		source, label, sourced := strings.Cut(key, ":")
		if !sourced {
			label = key
		}
		switch {
		case sourced && source != "k8s" && source != "any":
			if !states.absent {
				return selector{key: {}} // no pod has a label from another source
			}
		case len(validation.IsQualifiedName(label)) == 0 && validValues(states):
			pods.restrict(label, states)
		}
	}
	return pods
}

func validValues(states accepted) bool {
	for value := range states.values {
		if len(validation.IsValidLabelValue(value)) > 0 {
			return false
		}
	}
	return true
}
