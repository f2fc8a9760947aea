package project

import (
	"crypto/sha256"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/internal/network"
)

// Policy is a NetworkPolicy or a CiliumNetworkPolicy, the guard's or a team's.
type Policy struct {
	Object
	// Project is the one that the guard wrote it for, or Stores; empty if someone else did.
	Project string
	Doubt   *Doubt
	// reserved means that it has the name of one of the guard's, and only then has it a digest.
	reserved bool
	digest   Digest
}

// ReadPolicy interprets a policy of either kind.
func ReadPolicy(object Object) *Policy {
	policy := &Policy{Object: object, reserved: network.IsGuardName(object.GetName())}
	if _, isCilium := object.(*cilium.NetworkPolicy); isCilium {
		policy.reserved = object.GetName() == network.CiliumPolicy
	}
	if !policy.reserved {
		return policy
	}
	if policy.digest = DigestOf(object); object.GetLabels()[ManagedByLabel] == ManagedByGuard {
		if policy.Project = object.GetLabels()[Label]; network.IsStorePolicy(object.GetName()) {
			policy.Project = Stores
		}
		policy.Doubt = decode[Doubt](object.GetAnnotations()[DoubtAnnotation])
	}
	return policy
}

// Digest stands for a policy's rules, so that a plan need not compare them field by field.
type Digest [sha256.Size]byte

// DigestOf takes a policy of either kind.
func DigestOf(object Object) Digest {
	var encoded []byte // neither encoding has a failing path
	switch policy := object.(type) {
	case *networkingv1.NetworkPolicy:
		encoded, _ = policy.Spec.Marshal()
	case *cilium.NetworkPolicy:
		encoded, _ = json.Marshal(policy.Rules())
	}
	return sha256.Sum256(encoded)
}

// Policies are those of one namespace. Nothing changes them once they are made, and nil is none.
type Policies struct {
	byRef  map[Ref]*Policy
	closed func() network.Closed
}

// With returns these policies with one stored, or deleted if it is nil.
func (p *Policies) With(ref Ref, policy *Policy) *Policies {
	byRef := maps.Collect(p.All())
	if byRef[ref] = policy; policy == nil {
		delete(byRef, ref)
	}
	if len(byRef) == 0 {
		return nil
	}
	changed := &Policies{byRef: byRef}
	changed.closed = sync.OnceValue(func() network.Closed {
		var standard []*networkingv1.NetworkPolicy
		var ciliums []*cilium.NetworkPolicy
		for _, ref := range changed.refs() {
			if byRef[ref].reserved {
				continue
			}
			switch object := byRef[ref].Object.(type) {
			case *networkingv1.NetworkPolicy:
				standard = append(standard, object)
			case *cilium.NetworkPolicy:
				ciliums = append(ciliums, object)
			}
		}
		return network.ClosedBy(standard, ciliums)
	})
	return changed
}

// Get returns one policy, or nil.
func (p *Policies) Get(ref Ref) *Policy {
	if p == nil {
		return nil
	}
	return p.byRef[ref]
}

// All yields them in no order.
func (p *Policies) All() iter.Seq2[Ref, *Policy] {
	if p == nil {
		return maps.All(map[Ref]*Policy(nil))
	}
	return maps.All(p.byRef)
}

// Standard yields the NetworkPolicies, sorted.
func (p *Policies) Standard() iter.Seq2[Ref, *networkingv1.NetworkPolicy] {
	return func(yield func(Ref, *networkingv1.NetworkPolicy) bool) {
		for _, ref := range p.refs() {
			if policy, standard := p.Get(ref).Object.(*networkingv1.NetworkPolicy); standard && !yield(ref, policy) {
				return
			}
		}
	}
}

// Closed returns what the team's own have closed.
func (p *Policies) Closed() network.Closed {
	if p == nil {
		return network.Closed{}
	}
	return p.closed()
}

func (p *Policies) refs() []Ref {
	if p == nil {
		return nil
	}
	return slices.SortedFunc(maps.Keys(p.byRef), Ref.Compare)
}
