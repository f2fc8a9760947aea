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
	// First is its first opening.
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
	return p.WideningsThat(boundary, func(network.Opening) bool { return true })
}

// WideningsThat is Widenings for only the openings that count.
func (p *Policies) WideningsThat(boundary network.Boundary, counts func(network.Opening) bool) []Widening {
	var widenings []Widening
	for ref, policy := range p.Standard() {
		if ref.Name == network.IsolationPolicy && boundary.Isolates() || ref.Name == network.MetadataPolicy && boundary.Metadata.Enabled {
			continue
		}
		for opening := range boundary.Openings(policy) {
			if counts(opening) {
				widenings = append(widenings, Widening{ref, opening, OpensReason(policy)})
				break
			}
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

func (s *State) storeProblems() []Problem {
	var problems []Problem
	for _, namespace := range s.Network.StoreNamespaces() {
		for ref, policy := range s.Policies[namespace].Standard() {
			if !s.AnyProject || network.IsStorePolicy(ref.Name) || OpensReason(policy) != "" {
				continue
			}
			for opening := range s.Network.StoreOpenings(policy, s.GuardNamespace) {
				problems = append(problems, Problem{ref, Widened, fmt.Sprintf(
					"%s can let projects into the store, by %s. Confine that rule to namespaces that the store admits, or annotate the policy with %s: <reason>.", ref, opening.Path, network.OpensAnnotation)})
				break
			}
		}
	}
	return problems
}
