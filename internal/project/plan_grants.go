package project

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
)

// This file holds the few cases in which the guard itself makes a grant, or unmakes one.

// settleAge is how old all of a member's copies must be to settle. The extra second allows for
// creation times, which are rounded down.
const settleAge = 11 * time.Second

// glowpodsStep is the longest that Glowpod takes over one binding, which is up to four requests.
const glowpodsStep = 4 * Grace

// precedesPromotion makes the other copies point at the heir first. If one still named the departed
// namespace afterwards, it would bring the member back once the new grant was revoked.
func (p *memberPlanner) precedesPromotion(w Write) bool {
	_, stuck := p.Stuck[w.Ref]
	return !stuck && w.Old != nil && p.Has(w.Ref.Namespace)
}

func (p *memberPlanner) promote() *Write {
	write := p.change(p.member.Heir, Promoted, p.moverOf(p.member.bequest.Namespace))
	write.New = p.asGrant(p.member.Heir, p.member.bequest.Settles)
	write.Confirm = p.bequestRefs()
	return write
}

func (p *memberPlanner) bequestRefs() []Ref {
	if p.member.Heir == nil {
		return nil
	}
	return []Ref{NamespaceRef(p.member.bequest.Namespace), BindingRef(p.member.bequest.Namespace, p.name)}
}

// rescue restores the copies of a departed grant if they were all deleted just before it departed,
// by the fill of a request that then failed, or by hand. The usual hand-over follows.
func (p *memberPlanner) rescue(namespaces []string) []Write {
	if p.member != nil || p.revoked == p.name {
		return nil
	}
	var grant *Binding
	for namespace, b := range p.bindings {
		if b.IsGrant() && !b.Tracked && p.Namespaces[namespace].departedFrom(p.Project) {
			grant = b
		}
	}
	if grant == nil {
		return nil
	}
	var emptied []string
	for ref, removal := range p.Removals {
		if ref.Name == p.name && removal.WasGrant {
			return nil // it was handed over, and then revoked
		}
		if _, wanted := slices.BinarySearch(namespaces, ref.Namespace); wanted && ref.Name == p.name && p.Has(ref.Namespace) && p.bindings[ref.Namespace] == nil &&
			removal.At.Before(p.Namespaces[grant.Namespace].Seen) { // deleting them afterwards is a removal of the member
			emptied = append(emptied, ref.Namespace)
		}
	}
	rescuer := *p
	rescuer.member = memberLike(grant, p.name)
	rescuer.origin = Origin{Cluster: p.ID, Namespace: grant.Namespace, UID: p.Namespaces[grant.Namespace].UID, Settles: grant.Stamp.Settles}
	var writes []Write
	for _, namespace := range emptied {
		writes = append(writes, Write{
			Ref: BindingRef(namespace, p.name), Change: Added, New: rescuer.newCopy(namespace), Confirm: []Ref{grant.Ref()},
			Project: p.Project, Subjects: grant.Subjects, Role: grant.Role, By: p.Guard,
		})
	}
	return writes
}

// settle makes grants of the copies of a member whom Glowpod granted. Glowpod takes a namespace out by
// deleting its bindings, which must not look like the revocation of an only grant. It is called only
// when no namespace lacks the binding, which is never in the middle of a removal.
func (p *memberPlanner) settle() []Write {
	grant := p.member.SettlingGrant()
	if grant == nil || HasGuardName(p.name) {
		return nil
	}
	copies := p.bindingsThat(p.name, func(b *Binding) bool { return b.Copy })
	var ripe time.Time
	for _, b := range copies {
		if !b.Standing() {
			return nil
		}
		ripe = latest(ripe, b.CreationTimestamp.Add(settleAge))
	}
	if !ripe.After(p.Now) {
		ripe = p.lastSignOfGlowpod(copies).Add(glowpodsStep)
	}
	if ripe.After(p.Now) {
		copies = copies[:min(1, len(copies))] // one held write is enough to be woken by
	}
	var writes []Write
	for _, b := range copies {
		write := p.change(b, Settled, grant.Stamp.User)
		write.Confirm = []Ref{grant.Ref()}
		write.holdUntil(ripe)
		p.holdForRemovals(write)
		write.New = p.asGrant(b, true)
		writes = append(writes, *write)
	}
	return writes
}

// lastSignOfGlowpod is when it last made a grant of this member's, or of anyone's in a namespace that
// it may still be adding. It reads each copy and then writes it, and must meet no conflict in between.
func (p *memberPlanner) lastSignOfGlowpod(copies []*Binding) (last time.Time) {
	note := func(b *Binding) {
		if b.IsGrant() && b.Stamp.Settles && b.Stamp.User != p.Guard {
			last = latest(last, b.Seen)
		}
	}
	for _, grant := range p.member.Grants {
		note(grant)
	}
	for _, b := range copies {
		if p.Now.Sub(p.Namespaces[b.Namespace].Seen) < time.Duration(len(p.Bindings)+1)*glowpodsStep {
			for _, bindings := range p.Bindings {
				note(bindings[b.Namespace])
			}
		}
	}
	return last
}

// stampIfComplete stamps someone who has an unstamped grant of one role in every namespace, as
// that gives them nothing new.
func (p *memberPlanner) stampIfComplete(namespaces []string) []Write {
	grants := p.bindingsThat(p.name, func(b *Binding) bool { return b.Standing() && !b.Copy && !b.Shared })
	if len(grants) == 0 || len(grants) != len(p.NamespaceNames()) || grants[0].Role != grants[len(grants)-1].Role {
		return nil
	}
	var writes []Write
	for _, grant := range grants {
		if _, wanted := slices.BinarySearch(namespaces, grant.Namespace); wanted {
			write := p.change(grant, Stamped, "")
			// Glowpod is what writes a member into every namespace, so it may take one out next.
			write.New, write.Confirm = p.asGrant(grant, true), []Ref{OutlineRef(p.Project)}
			writes = append(writes, *write)
		}
	}
	return writes
}

// unstamp leaves a shared binding where it is when its namespace departs, but it spreads no more.
func (p *memberPlanner) unstamp(b *Binding) *Write {
	if namespace := p.Namespaces[b.Namespace]; b.Stamp == nil || !p.mayBind(b) || namespace != nil && namespace.DeletionTimestamp != nil {
		return nil
	}
	unstamped := b.Object().DeepCopy()
	delete(unstamped.Annotations, StampAnnotation)
	write := p.change(b, Unstamped, p.moverOf(b.Namespace))
	write.New, write.Confirm = unstamped, []Ref{NamespaceRef(b.Namespace)}
	return write
}

func (p *memberPlanner) asGrant(b *Binding, settles bool) *rbacv1.RoleBinding {
	binding := b.Object().DeepCopy()
	binding.Annotations = overlay(b.Annotations, map[string]string{StampAnnotation: p.Stamp(p.Guard, p.Project, settles).String()})
	delete(binding.Labels, CopyLabel)
	delete(binding.Annotations, OriginAnnotation)
	delete(binding.Annotations, DoubtAnnotation)
	return binding
}
