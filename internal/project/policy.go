package project

import (
	"crypto/sha256"

	networkingv1 "k8s.io/api/networking/v1"
)

// Policy is a NetworkPolicy with the name of one of the guard's.
type Policy struct {
	*networkingv1.NetworkPolicy
	// Project is the one that the guard wrote it for; empty if someone else did.
	Project string
	Doubt   *Doubt
	digest  digest
}

// ReadPolicy interprets a NetworkPolicy.
func ReadPolicy(object *networkingv1.NetworkPolicy) *Policy {
	policy := &Policy{NetworkPolicy: object, digest: digestOf(&object.Spec)}
	if object.Labels[ManagedByLabel] == ManagedByGuard {
		policy.Project = object.Labels[Label]
		policy.Doubt = decode[Doubt](object.Annotations[DoubtAnnotation])
	}
	return policy
}

// digest stands for a spec, so that a plan need not compare each policy field by field.
type digest [sha256.Size]byte

func digestOf(spec *networkingv1.NetworkPolicySpec) digest {
	encoded, _ := spec.Marshal() // generated code with no failing path
	return sha256.Sum256(encoded)
}
