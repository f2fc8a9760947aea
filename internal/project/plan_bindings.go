package project

import (
	"cmp"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Grace is how long a deleted binding stays away while a grant remains, so that a removal made
// one namespace after another can finish.
const Grace = 2 * time.Second

// memberPlanner plans the bindings of one name.
type memberPlanner struct {
	*State
	name     string
	bindings map[string]*Binding
	// member is nil if those bindings make nobody a member.
	member *Member
	// origins are those that a copy may name; a new one takes the first.
	origins []Origin
	// granted is when the newest grant was seen to appear, and grantedBy who wrote it.
	granted   time.Time
	grantedBy string
	// lastRemoval is when one of the bindings was last seen to go.
	lastRemoval time.Time
}

func (s *State) planBindings(name string, namespaces []string) []Write {
	p := s.plannerFor(name)
	var writes []Write
	for _, namespace := range namespaces {
		if write := p.plan(namespace); write != nil {
			writes = append(writes, *write)
		}
	}
	if p.member == nil {
		return append(writes, p.stampIfComplete(namespaces)...)
	}
	if p.member.Heir != nil && !slices.ContainsFunc(writes, p.precedesPromotion) {
		writes = append(writes, *p.promote())
	}
	return writes
}

func (s *State) plannerFor(name string) *memberPlanner {
	p := &memberPlanner{State: s, name: name, bindings: s.Bindings[name], member: s.Member(name)}
	if p.member == nil {
		return p
	}
	for _, source := range p.member.sources() {
		home := s.Namespaces[source.Namespace]
		p.origins = append(p.origins, Origin{Cluster: s.ID, Namespace: home.Name, UID: home.UID, Tracked: source.Tracked})
		if source.Stamp != nil && source.Seen.After(p.granted) {
			p.granted, p.grantedBy = source.Seen, source.Stamp.User
		}
	}
	return p
}

func (p *memberPlanner) plan(namespace string) *Write {
	binding := p.bindings[namespace]
	switch {
	case !p.Has(namespace):
		return p.clear(binding)
	case binding == nil && p.member != nil:
		return p.add(namespace)
	case binding == nil || !binding.Copy:
		return nil
	case p.member == nil:
		return p.revoke(binding)
	default:
		return p.align(binding)
	}
}

// clear removes a binding from a namespace that is not the project's. Where the namespace never
// was, only what the guard wrote or stamped goes.
func (p *memberPlanner) clear(b *Binding) *Write {
	if b == nil || !b.Managed {
		return nil
	}
	if b.Stamp == nil && b.Origin == nil && !p.Namespaces[b.Namespace].departedFrom(p.Project) {
		return nil
	}
	if b.IsGrant() && p.member != nil && p.member.Heir != nil {
		return nil // the hand-over comes first
	}
	return p.remove(b, p.moverOf(b.Namespace), NamespaceRef(b.Namespace))
}

// revoke removes a copy that has no grant, unless the copy is from before the install.
func (p *memberPlanner) revoke(b *Binding) *Write {
	origin := p.originOf(b)
	if origin == nil {
		return nil
	}
	if origin.Namespace == "" {
		return p.remove(b, "")
	}
	home, grant := NamespaceRef(origin.Namespace), BindingRef(origin.Namespace, p.name)
	return p.remove(b, cmp.Or(p.revokerOf(grant), p.moverOf(home.Namespace)), home, grant)
}

func (p *memberPlanner) revokerOf(grant Ref) string {
	if request := p.Requests[grant]; request.Removes {
		return request.User
	}
	return ""
}

func (p *memberPlanner) remove(b *Binding, by string, confirm ...Ref) *Write {
	write := p.change(b, Removed, by)
	write.Confirm = confirm
	if b.DeletionTimestamp != nil {
		// Someone's finalizer keeps the binding, so take the access out of it.
		if len(b.Subjects) == 0 || b.Role == "" {
			return nil
		}
		emptied := b.DeepCopy()
		emptied.Subjects = nil
		write.New = emptied
	}
	return write
}

func (p *memberPlanner) add(namespace string) *Write {
	ref := BindingRef(namespace, p.name)
	write := &Write{
		Ref: ref, Change: Added, New: p.newCopy(namespace),
		Project: p.Project, Subject: p.member.Subject, Role: p.member.Role, By: p.Guard,
	}
	if removed := p.Removals[ref].At; removed.After(p.granted) && removed.After(p.Namespaces[namespace].Seen) {
		write.holdUntil(p.latestRemoval().Add(Grace))
	} else {
		write.By = cmp.Or(p.moverOf(namespace), p.recentGranter(), p.Guard)
	}
	for _, cause := range append(p.grantRefs(), NamespaceRef(namespace)) {
		if request := p.Requests[cause]; request.Removes && p.InDoubt(&request.Doubt) {
			write.holdUntil(request.Until)
		}
	}
	return write
}

func (p *memberPlanner) grantRefs() []Ref {
	var refs []Ref
	for _, source := range p.member.sources() {
		refs = append(refs, source.Ref())
	}
	return refs
}

func (p *memberPlanner) latestRemoval() time.Time {
	if p.lastRemoval.IsZero() {
		for ref, removal := range p.Removals {
			if ref.Name == p.name && removal.At.After(p.lastRemoval) {
				p.lastRemoval = removal.At
			}
		}
	}
	return p.lastRemoval
}

func (p *memberPlanner) recentGranter() string {
	if p.Now.Sub(p.granted) > DoubtWindow {
		return ""
	}
	return p.grantedBy
}

// align makes a copy agree with its grants.
func (p *memberPlanner) align(b *Binding) *Write {
	var write *Write
	switch {
	case b.DeletionTimestamp != nil || b == p.member.Heir:
		return nil
	case b.Role != p.member.Role:
		write = p.change(b, RoleChanged, p.recentGranter())
		write.New = p.newCopy(b.Namespace)
	case !b.Valid || b.Origin == nil:
		write = p.change(b, Repaired, "")
		write.New = p.asCopy(b)
	case !slices.Contains(p.origins, *b.Origin):
		write = p.change(b, Relinked, p.moverOf(b.Origin.Namespace))
		write.New = p.asCopy(b)
		if p.member.Heir == nil {
			write.Origin = &p.origins[0]
		}
	default:
		return nil
	}
	write.Subject, write.Role = p.member.Subject, p.member.Role
	write.Confirm = p.bequestRefs()
	return write
}

// precedesPromotion makes the other copies point at the heir first. If one still named the departed
// namespace afterwards, it would bring the member back once the new grant was revoked.
func (p *memberPlanner) precedesPromotion(w Write) bool {
	_, stuck := p.Stuck[w.Ref]
	return !stuck && w.Old != nil && p.Has(w.Ref.Namespace)
}

func (p *memberPlanner) promote() *Write {
	write := p.change(p.member.Heir, Promoted, p.moverOf(p.member.bequest.Namespace))
	write.New = p.asGrant(p.member.Heir)
	write.Confirm = p.bequestRefs()
	return write
}

func (p *memberPlanner) bequestRefs() []Ref {
	if p.member.Heir == nil {
		return nil
	}
	return []Ref{NamespaceRef(p.member.bequest.Namespace), BindingRef(p.member.bequest.Namespace, p.name)}
}

// stampIfComplete stamps someone who has an unstamped grant of one role in every namespace, as
// that gives them nothing new.
func (p *memberPlanner) stampIfComplete(namespaces []string) []Write {
	grants := p.bindingsThat(p.name, func(b *Binding) bool { return b.Standing() && !b.Copy })
	if len(grants) == 0 || len(grants) != len(p.NamespaceNames()) || grants[0].Role != grants[len(grants)-1].Role {
		return nil
	}
	var writes []Write
	for _, grant := range grants {
		if _, wanted := slices.BinarySearch(namespaces, grant.Namespace); wanted {
			write := p.change(grant, Stamped, "")
			write.New, write.Confirm = p.asGrant(grant), []Ref{NamespacesRef(p.Project)}
			writes = append(writes, *write)
		}
	}
	return writes
}

func (p *memberPlanner) change(b *Binding, change Change, by string) *Write {
	write := &Write{
		Ref: b.Ref(), Change: change, Old: b.RoleBinding,
		Project: p.Project, Subject: b.Subject, Role: b.Role, By: cmp.Or(by, p.Guard),
	}
	if p.InDoubt(b.Doubt) {
		write.holdUntil(b.Doubt.Until)
	}
	return write
}

// newCopy takes nothing but role and subject from the grant: a copied tracking mark would get it pruned.
func (p *memberPlanner) newCopy(namespace string) *rbacv1.RoleBinding {
	binding := NewBinding(p.Project, namespace, p.member.Subject, p.member.Role)
	binding.Labels[CopyLabel] = True
	binding.Annotations[OriginAnnotation] = p.origins[0].String()
	return binding
}

func (p *memberPlanner) asCopy(b *Binding) *rbacv1.RoleBinding {
	wanted, binding := p.newCopy(b.Namespace), b.DeepCopy()
	binding.Subjects = wanted.Subjects
	binding.Labels, binding.Annotations = overlay(b.Labels, wanted.Labels), overlay(b.Annotations, wanted.Annotations)
	return binding
}

func (p *memberPlanner) asGrant(b *Binding) *rbacv1.RoleBinding {
	binding := b.DeepCopy()
	binding.Annotations = overlay(b.Annotations, map[string]string{StampAnnotation: p.Stamp(p.Guard, p.Project).String()})
	delete(binding.Labels, CopyLabel)
	delete(binding.Annotations, OriginAnnotation)
	delete(binding.Annotations, DoubtAnnotation)
	return binding
}
