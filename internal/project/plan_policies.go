package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
)

// Stores takes a project's place as the owner of the stores' policies. No project can have this name.
const Stores = "(stores)"

// wantedPolicies holds, by a ref with no namespace, policies that have only their rules.
type wantedPolicies map[Ref]*Policy

func want(specs network.Specs) wantedPolicies {
	wanted := wantedPolicies{}
	for name, spec := range specs {
		wanted.add(PolicyRef("", name), &networkingv1.NetworkPolicy{Spec: *spec})
	}
	return wanted
}

func (w wantedPolicies) add(ref Ref, rules Object) {
	w[ref] = &Policy{Object: rules, digest: DigestOf(rules)}
}

func (s *State) wantedPolicies(closed network.Closed) wantedPolicies {
	wanted := want(s.Boundary().Policies(closed, s.Guests.Has))
	if rules := s.Network.CiliumRules(closed); s.Cilium && len(rules) > 0 {
		wanted.add(CiliumPolicyRef("", network.CiliumPolicy), &cilium.NetworkPolicy{Specs: rules})
	}
	return wanted
}

// usualCause is all that decides the policies of a namespace whose team has closed nothing.
type usualCause struct {
	cluster         *Cluster
	settings        *v1alpha1.Project
	project, guests string
	cilium          bool
}

// usuals spares each plan the building and hashing of them.
var usuals = lru.New(256)

func (s *State) usualPolicies() wantedPolicies {
	cause := usualCause{s.Cluster, s.Settings, s.Project, strings.Join(sets.List(s.Guests), ","), s.Cilium}
	if known, ok := usuals.Get(cause); ok {
		return known.(wantedPolicies)
	}
	usual := s.wantedPolicies(network.Closed{})
	usuals.Add(cause, usual)
	return usual
}

func (s *State) planPolicies(namespaces []string) []Write {
	var writes []Write
	usual := s.usualPolicies()
	for _, namespace := range namespaces {
		var wanted wantedPolicies
		if s.Has(namespace) {
			wanted = usual
			if closed := s.Policies[namespace].Closed(); closed.Ingress || closed.Egress {
				wanted = s.wantedPolicies(closed).inStoredSlots(namespace, s.Policies[namespace])
			}
		}
		writes = append(writes, s.withoutEgressGap(s.policyWrites(namespace, wanted), usual)...)
	}
	return writes
}

func (s *State) planStores() []Write {
	var writes []Write
	for _, name := range s.allNamespaces() {
		var wanted wantedPolicies
		if namespace := s.Namespaces[name]; s.AnyProject && namespace != nil && namespace.DeletionTimestamp == nil {
			wanted = want(s.Network.StorePolicies(name, s.GuardNamespace, s.Policies[name].Closed()))
		}
		writes = append(writes, s.policyWrites(name, wanted)...)
	}
	return writes
}

func (s *State) policyWrites(namespace string, wanted wantedPolicies) []Write {
	var writes []Write
	stored := s.Policies[namespace]
	for ref, rules := range wanted {
		ref.Namespace = namespace
		if old := stored.Get(ref); old == nil || old.digest != rules.digest || old.Project != s.Project || len(old.GetOwnerReferences()) > 0 {
			writes = append(writes, s.writePolicy(ref, rules.Object))
		}
	}
	for ref, policy := range stored.All() {
		if wanted[Ref{Kind: ref.Kind, Name: ref.Name}] == nil && s.shouldRemove(policy) {
			write := s.policyWrite(ref, Removed)
			if write.Confirm = []Ref{NamespaceRef(namespace)}; s.Has(namespace) {
				write.Confirm = append(write.Confirm, SettingsRef(s.Project))
			}
			writes = append(writes, write)
		}
	}
	slices.SortFunc(writes, func(a, b Write) int { return a.Ref.Compare(b.Ref) })
	return writes
}

// shouldRemove judges a policy that is not wanted. A namespace that is being deleted keeps it
// while its pods run, and one in another project has it rewritten by that project.
func (s *State) shouldRemove(policy *Policy) bool {
	if policy.Project == "" || (policy.Project == Stores) != (s.Project == Stores) || policy.GetDeletionTimestamp() != nil {
		return false
	}
	namespace := s.Namespaces[policy.GetNamespace()]
	return namespace == nil || namespace.In(s.Project) || namespace.In("") || s.Project == Stores && namespace.DeletionTimestamp == nil
}

// writePolicy also takes over a policy that someone else put under the guard's name.
func (s *State) writePolicy(ref Ref, rules Object) Write {
	write := s.policyWrite(ref, Added)
	switch rules := rules.(type) {
	case *networkingv1.NetworkPolicy:
		write.New = new(*rules)
	case *cilium.NetworkPolicy:
		write.New = new(*rules)
	}
	write.New.SetNamespace(ref.Namespace)
	write.New.SetName(ref.Name)
	labels := map[string]string{ManagedByLabel: ManagedByGuard}
	if s.Project != Stores {
		labels[Label] = s.Project
	}
	// It keeps no owner reference, as an owner's deletion would take the policy with it.
	if write.Old != nil {
		write.Change, labels = Repaired, overlay(write.Old.GetLabels(), labels)
		write.New.SetAnnotations(maps.Clone(write.Old.GetAnnotations()))
		write.New.SetDeletionTimestamp(write.Old.GetDeletionTimestamp())
		write.New.SetDeletionGracePeriodSeconds(write.Old.GetDeletionGracePeriodSeconds())
	}
	write.New.SetLabels(labels)
	return write
}

func (s *State) policyWrite(ref Ref, change Change) Write {
	write := Write{Ref: ref, Change: change, Project: s.Project, By: cmp.Or(s.moverOf(ref.Namespace), s.Guard)}
	if old := s.Policies[ref.Namespace].Get(ref); old != nil {
		write.Old = old.Object
		if s.InDoubt(old.Doubt) {
			write.holdUntil(old.Doubt.Until)
		}
	}
	return write
}
