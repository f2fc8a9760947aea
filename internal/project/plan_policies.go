package project

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/network"
)

// WantedPolicies returns, by name, the policies that each namespace of the project must have.
func (s *State) WantedPolicies() map[string]*networkingv1.NetworkPolicySpec {
	return s.Network.Policies(map[string]string{Label: s.Project})
}

func (s *State) planPolicies(namespaces []string) []Write {
	var writes []Write
	wanted := s.WantedPolicies()
	for _, name := range network.PolicyNames {
		spec := wanted[name]
		var want digest
		if spec != nil {
			want = digestOf(spec)
		}
		for _, namespace := range namespaces {
			ref := PolicyRef(namespace, name)
			switch policy := s.Policies[ref]; {
			case spec != nil && s.Has(namespace):
				if policy == nil || policy.digest != want || policy.Project != s.Project || len(policy.OwnerReferences) > 0 {
					writes = append(writes, s.writePolicy(ref, spec))
				}
			case s.shouldRemove(policy):
				write := s.policyWrite(ref, Removed)
				write.Confirm = []Ref{NamespaceRef(namespace)}
				writes = append(writes, write)
			}
		}
	}
	return writes
}

// shouldRemove judges a policy that the project does not want. A namespace that is being deleted
// keeps it while its pods run, and one in another project has it rewritten by that project.
func (s *State) shouldRemove(policy *Policy) bool {
	if policy == nil || policy.Project == "" || policy.DeletionTimestamp != nil {
		return false
	}
	namespace := s.Namespaces[policy.Namespace]
	return namespace == nil || namespace.In(s.Project) || namespace.In("")
}

// writePolicy also takes over a policy that someone else put under the guard's name.
func (s *State) writePolicy(ref Ref, spec *networkingv1.NetworkPolicySpec) Write {
	write := s.policyWrite(ref, Added)
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	if old := s.Policies[ref]; old != nil {
		write.Change, policy = Repaired, old.DeepCopy()
		policy.OwnerReferences = nil // an owner's deletion would take the policy with it
	}
	policy.Labels = overlay(policy.Labels, map[string]string{ManagedByLabel: ManagedByGuard, Label: s.Project})
	policy.Spec = *spec.DeepCopy()
	write.New = policy
	return write
}

func (s *State) policyWrite(ref Ref, change Change) Write {
	write := Write{Ref: ref, Change: change, Project: s.Project, By: cmp.Or(s.moverOf(ref.Namespace), s.Guard)}
	if old := s.Policies[ref]; old != nil {
		write.Old = old.NetworkPolicy
		if s.InDoubt(old.Doubt) {
			write.holdUntil(old.Doubt.Until)
		}
	}
	return write
}
