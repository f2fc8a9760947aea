package project

import (
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"glowpod.dev/guard/internal/network"
)

// Widening is a stored policy that opens what a boundary keeps closed.
type Widening struct {
	Ref Ref
	// First is its first opening. Ingress comes before egress.
	First network.Opening
	// Reason is its opens annotation.
	Reason string
}

// OpensReason returns the reason that a policy, which may be nil, gives for opening its project.
func OpensReason(policy *networkingv1.NetworkPolicy) string {
	if policy == nil {
		return ""
	}
	return strings.TrimSpace(policy.Annotations[network.OpensAnnotation])
}

// Widenings lists, sorted, those among these policies. It leaves out the two that the guard would write over.
func (p *Policies) Widenings(boundary network.Boundary) []Widening {
	var widenings []Widening
	for _, ref := range p.refs() {
		policy, standard := p.Get(ref).Object.(*networkingv1.NetworkPolicy)
		if !standard || ref.Name == network.IsolationPolicy && boundary.Isolates() || ref.Name == network.MetadataPolicy && boundary.Metadata.Enabled {
			continue
		}
		for opening := range boundary.Openings(policy) {
			widenings = append(widenings, Widening{ref, opening, OpensReason(policy)})
			break
		}
	}
	return widenings
}

// Boundary says what may enter and leave the project.
func (s *State) Boundary() network.Boundary { return s.Network.Boundary(s.Project, s.Settings) }

func (s *State) networkProblems(namespace string) []Problem {
	var problems []Problem
	policies, boundary := s.Policies[namespace], s.Boundary()
	for _, w := range policies.Widenings(boundary) {
		if w.Reason == "" {
			problems = append(problems, Problem{w.Ref, Widened, fmt.Sprintf("%s opens the project, and has no annotation %s. %s", w.Ref, network.OpensAnnotation, boundary.Explain(w.First))})
		}
	}
	if s.Network.Metadata.Enabled && policies.Closed().TooIntricate {
		problems = append(problems, Problem{NamespaceRef(namespace), TooManySelectors, fmt.Sprintf("Some pods in %s have no egress: %s", namespace, network.TooIntricate)})
	}
	return problems
}
