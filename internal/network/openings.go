package network

import (
	"fmt"
	"iter"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// OpensAnnotation holds the reason for which a policy may open what its project keeps closed.
const OpensAnnotation = "guard.glowpod.dev/opens"

// Opening is one peer of one rule, or a rule with no peers, that lets through what a boundary does not.
type Opening struct {
	// Path is where it is in the policy, such as spec.ingress[0].from[1].
	Path      string
	Direction networkingv1.PolicyType

	// peer is nil for a rule with none.
	peer *networkingv1.NetworkPolicyPeer
	// target is the policy's pods, and namespaces and pods are the peer's.
	target, namespaces, pods selector
	// ports leave out harmless ones, and rulePorts do not.
	ports, rulePorts []portRange
	// addresses are the closed ones that it opens; nil for a peer that selects pods.
	addresses *netipx.IPSet
	// size is what comparing it costs.
	size int
}

// maxComparing bounds the work of comparing two versions of a policy. Past it, an opening counts as new.
const maxComparing = 50_000_000

// Openings yields what a policy opens. The answer holds for every namespace that could ever exist,
// as it rests on nothing but a selector's terms for the name and the project.
func (b Boundary) Openings(policy *networkingv1.NetworkPolicy) iter.Seq[Opening] {
	return func(yield func(Opening) bool) {
		target := readSelector(&policy.Spec.PodSelector)
		_ = b.ingressOpenings(policy, target, yield) && b.egressOpenings(policy, target, yield)
	}
}

// NewOpenings yields the openings of a policy that its earlier version, which may be nil, did not have.
func (b Boundary) NewOpenings(old, policy *networkingv1.NetworkPolicy) iter.Seq[Opening] {
	return func(yield func(Opening) bool) {
		var known []Opening
		if old != nil && readSelector(&policy.Spec.PodSelector).implies(readSelector(&old.Spec.PodSelector)) {
			known = slices.Collect(b.Openings(old))
		}
		// Most updates keep the order, so each search starts where the last one ended.
		at, work := 0, 0
		wasKnown := func(opening Opening) bool {
			for range known {
				if work += opening.size * known[at].size; work > maxComparing {
					break
				}
				if opening.within(known[at]) {
					return true
				}
				at = (at + 1) % len(known)
			}
			return false
		}
		for opening := range b.Openings(policy) {
			if !wasKnown(opening) && !yield(opening) {
				return
			}
		}
	}
}

// Defeats reports whether an opening of a narrower boundary keeps in someone whom the step from this one is to put out.
func (b Boundary) Defeats(o Opening, narrower Boundary) bool {
	switch {
	case o.Direction == networkingv1.PolicyTypeEgress:
		return false
	case !b.Isolates() || o.peer == nil:
		return true
	case o.addresses != nil:
		return o.addresses.Overlaps(addressSet(b.cidrs()))
	}
	return o.namespaces.overlaps(selector{ProjectLabel: {values: b.projects().Difference(narrower.projects())}}) ||
		o.namespaces.overlaps(selector{corev1.LabelMetadataName: {values: b.namespaces().Difference(narrower.namespaces())}})
}

// StoreOpenings yields the rules of a policy that let a pod into a store which the store's own policy keeps out.
func (s *Settings) StoreOpenings(policy *networkingv1.NetworkPolicy, guardNamespace string) iter.Seq[Opening] {
	return func(yield func(Opening) bool) {
		for _, store := range []Store{s.MetricsStore, s.LogStore} {
			if !store.Enabled || store.Namespace != policy.Namespace {
				continue
			}
			admitting := &Settings{PlatformNamespaces: append([]string{guardNamespace}, store.AllowFromNamespaces...), PodCIDRs: s.PodCIDRs, Isolation: Isolation{Enabled: true}}
			for opening := range admitting.Boundary("(none)", nil).Openings(policy) {
				if opening.target.overlaps(readSelector(&store.PodSelector)) && !yield(opening) {
					return
				}
			}
		}
	}
}

func (b Boundary) ingressOpenings(policy *networkingv1.NetworkPolicy, target selector, yield func(Opening) bool) bool {
	if !b.Isolates() || !GovernsIngress(&policy.Spec) || len(policy.Spec.Ingress) == 0 {
		return true
	}
	closed := build(func(set *netipx.IPSetBuilder) {
		set.AddSet(addressSet(b.podRanges()))
		set.RemoveSet(addressSet(b.cidrs()))
	})
	// A sibling's name is not among these: the namespace may leave, or be deleted and its name taken.
	projects, names := b.projects(), b.namespaces().Insert(policy.Namespace)
	foreign := func(namespaces selector) bool {
		return !namespaces.confines(ProjectLabel, projects) && !namespaces.confines(corev1.LabelMetadataName, names)
	}
	for i, rule := range policy.Spec.Ingress {
		whole := Opening{Path: fmt.Sprintf("spec.ingress[%d]", i), Direction: networkingv1.PolicyTypeIngress, target: target, ports: readPorts(rule.Ports), addresses: closed}
		if !whole.throughPeers("from", rule.From, foreign, yield) {
			return false
		}
	}
	return true
}

func (b Boundary) egressOpenings(policy *networkingv1.NetworkPolicy, target selector, yield func(Opening) bool) bool {
	if !b.Metadata.Enabled || !governs(&policy.Spec, networkingv1.PolicyTypeEgress) {
		return true
	}
	for i, rule := range policy.Spec.Egress {
		ports := slices.DeleteFunc(readPorts(rule.Ports), portRange.isDNS)
		whole := Opening{Path: fmt.Sprintf("spec.egress[%d]", i), Direction: networkingv1.PolicyTypeEgress, target: target, ports: ports, rulePorts: readPorts(rule.Ports), addresses: b.Metadata.blockedOn(ports)}
		if len(whole.addresses.Ranges()) > 0 && !whole.throughPeers("to", rule.To, func(selector) bool { return false }, yield) {
			return false
		}
	}
	return true
}

// throughPeers yields the parts of a whole rule's opening that its peers leave open.
func (o Opening) throughPeers(field string, peers []networkingv1.NetworkPolicyPeer, foreign func(namespaces selector) bool, yield func(Opening) bool) bool {
	if o.size = 1 + len(o.ports); len(peers) == 0 {
		return yield(o)
	}
	for i, peer := range peers {
		part := o
		part.Path, part.peer, part.addresses = fmt.Sprintf("%s.%s[%d]", o.Path, field, i), &peer, nil
		part.namespaces, part.pods = readSelector(peer.NamespaceSelector), readSelector(peer.PodSelector)
		part.size += part.namespaces.size() + part.pods.size()
		opens := peer.NamespaceSelector != nil && foreign(part.namespaces)
		if peer.IPBlock != nil {
			part.addresses = intersection(blockSet(peer.IPBlock), o.addresses)
			opens = len(part.addresses.Ranges()) > 0
			part.size += 16 * len(part.addresses.Ranges())
		}
		if opens && !yield(part) {
			return false
		}
	}
	return true
}

// podRanges are where another project's pod may have its address, for the plugins that match pods that way.
func (s *Settings) podRanges() []string { return slices.Concat(nonPublic, s.PodCIDRs) }

// blockedOn returns the addresses that are blocked on any of these ports.
func (m Metadata) blockedOn(ports []portRange) *netipx.IPSet {
	var exempt [][]string
	for _, r := range ports {
		var cidrs []string
		for _, e := range m.Exceptions {
			if r.first == e.Port && r.last == e.Port && slices.Contains(e.Protocols, r.protocol) {
				cidrs = append(cidrs, e.CIDRs...)
			}
		}
		if len(cidrs) == 0 {
			return addressSet(m.BlockedCIDRs)
		}
		exempt = append(exempt, cidrs)
	}
	return build(func(set *netipx.IPSetBuilder) {
		for _, cidrs := range exempt {
			set.AddSet(addressSet(m.BlockedCIDRs, cidrs...))
		}
	})
}

// within reports whether the other opening lets through all that this one does, if it selects the same pods.
func (o Opening) within(other Opening) bool {
	if o.Direction != other.Direction || !coversAll(other.ports, o.ports) {
		return false
	}
	switch {
	case other.peer == nil:
		return true
	case o.peer == nil && o.Direction == networkingv1.PolicyTypeIngress, (o.addresses == nil) != (other.addresses == nil):
		return false
	case o.addresses != nil:
		return within(o.addresses, other.addresses)
	}
	return o.namespaces.implies(other.namespaces) && o.pods.implies(other.pods)
}
