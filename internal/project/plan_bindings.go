package project

import (
	"cmp"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// memberPlanner plans the bindings of one name.
type memberPlanner struct {
	*State
	name     string
	bindings map[string]*Binding
	// member is nil if those bindings make nobody a member.
	member *Member
	// origin is the one that a new copy takes; origins, once needed, are all that a copy may name.
	origin  Origin
	origins sets.Set[Origin]
	// model is what all new copies share.
	model *rbacv1.RoleBinding
	// granted is when the newest grant was seen to appear, and grantedBy who wrote it.
	granted   time.Time
	grantedBy string
	// lastRemoval is when one of the bindings was last seen to go.
	lastRemoval time.Time
	// removalsEnd is when the last request that may take a grant away stops being in doubt.
	removalsEnd *time.Time
}

// planBindings leaves out the settling, which looks at the whole project and which no request waits for.
func (s *State) planBindings(name string, namespaces []string) []Write {
	return s.plannerFor(name).planIn(namespaces)
}

func (s *State) planAndSettle(name string, namespaces []string) []Write {
	p := s.plannerFor(name)
	if writes := p.planIn(namespaces); len(writes) > 0 || p.member == nil {
		return writes
	}
	return p.settle()
}

func (p *memberPlanner) planIn(namespaces []string) []Write {
	if rescues := p.rescue(namespaces); len(rescues) > 0 {
		return rescues
	}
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
		return append(writes, *p.promote())
	}
	return writes
}

func (s *State) plannerFor(name string) *memberPlanner {
	p := &memberPlanner{State: s, name: name, bindings: s.Bindings[name], member: s.Member(name)}
	if p.member == nil {
		return p
	}
	sources := p.member.sources()
	for _, source := range sources {
		if source.Stamp != nil && source.Seen.After(p.granted) {
			p.granted, p.grantedBy = source.Seen, source.Stamp.User
		}
	}
	p.origin = p.originAt(sources[0])
	return p
}

func (p *memberPlanner) originAt(source *Binding) Origin {
	if p.name == p.ownersName() {
		return Origin{Cluster: p.ID}
	}
	home := p.Namespaces[source.Namespace]
	settles := source.Stamp != nil && source.Stamp.Settles || source == p.member.Heir && p.member.bequest.Settles
	return Origin{Cluster: p.ID, Namespace: home.Name, UID: home.UID, Tracked: source.Tracked, Settles: settles}
}

// mayName reports whether a copy with this origin points at one of the member's grants.
func (p *memberPlanner) mayName(origin Origin) bool {
	if origin == p.origin {
		return true
	}
	if p.origins == nil {
		p.origins = sets.New[Origin]()
		for _, source := range p.member.sources() {
			p.origins.Insert(p.originAt(source))
		}
	}
	return p.origins.Has(origin)
}

func (p *memberPlanner) plan(namespace string) *Write {
	binding := p.bindings[namespace]
	switch {
	case binding == nil && p.member == nil:
		return nil
	case !p.Has(namespace):
		return p.clear(binding)
	case binding == nil:
		return p.add(namespace)
	case !binding.Copy:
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
	if b.Shared && !b.Copy {
		return p.unstamp(b)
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
	home, grant := NamespaceRef(origin.Namespace), b.Source(origin)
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
		if len(b.Subjects) == 0 || !p.mayBind(b) {
			return nil
		}
		emptied := b.Object().DeepCopy()
		emptied.Subjects = nil
		write.New = emptied
	}
	return write
}

func (p *memberPlanner) add(namespace string) *Write {
	ref := BindingRef(namespace, p.name)
	write := &Write{
		Ref: ref, Change: Added, New: p.newCopy(namespace),
		Project: p.Project, Subjects: p.member.Subjects, Role: p.member.Role, By: p.Guard,
	}
	if removed := p.Removals[ref].At; removed.After(p.granted) && removed.After(p.Namespaces[namespace].Seen) {
		write.holdUntil(p.endOfGrace())
	} else {
		write.By = cmp.Or(p.moverOf(namespace), p.recentGranter(), p.Guard)
	}
	p.holdForRemovals(write)
	return write
}

func (p *memberPlanner) mayBind(b *Binding) bool {
	return b.RoleRef.Kind == "ClusterRole" && slices.Contains(p.BindableRoles(), b.RoleRef.Name)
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
	case b == p.member.Heir:
		return nil
	case b.DeletionTimestamp != nil && b.RoleRef != p.member.RoleRef:
		return p.remove(b, p.recentGranter()) // its finalizer keeps the new role out, but must not keep the old one in
	case b.RoleRef != p.member.RoleRef:
		write = p.change(b, RoleChanged, p.recentGranter())
		write.New = p.newCopy(b.Namespace)
	case b.Shared && b.Valid && !slices.Equal(b.Subjects, p.member.Subjects):
		write = p.change(b, SubjectsChanged, p.recentGranter())
		write.New = p.asCopy(b)
	case !b.Valid || b.Origin == nil:
		write = p.change(b, Repaired, "")
		write.New = p.asCopy(b)
	case !p.mayName(*b.Origin):
		write = p.change(b, Relinked, p.moverOf(b.Origin.Namespace))
		write.New = p.asCopy(b)
		if p.member.Heir == nil {
			write.Origin = &p.origin
		}
		if p.Has(b.Origin.Namespace) {
			write.holdUntil(p.endOfGrace()) // Glowpod may have read this copy, and be about to write it
		}
	default:
		return nil
	}
	write.Subjects, write.Role = p.member.Subjects, p.member.Role
	write.Confirm = p.bequestRefs()
	return write
}

func (p *memberPlanner) change(b *Binding, change Change, by string) *Write {
	write := &Write{
		Ref: b.Ref(), Change: change, Old: b.Object(),
		Project: p.Project, Subjects: b.Subjects, Role: b.Role, By: cmp.Or(by, p.Guard),
	}
	if p.InDoubt(b.Doubt) {
		write.holdUntil(b.Doubt.Until)
	}
	return write
}

func (p *memberPlanner) newCopy(namespace string) *rbacv1.RoleBinding {
	if p.model == nil {
		p.model = p.newModel()
	}
	binding := *p.model
	binding.Namespace = namespace
	return &binding
}

// newModel takes nothing but role and subjects from the grant: a copied tracking mark would get it pruned.
func (p *memberPlanner) newModel() *rbacv1.RoleBinding {
	binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Subjects: p.member.Subjects, RoleRef: p.member.RoleRef}
	if HasGuardName(p.name) {
		binding.Labels = map[string]string{ManagedByLabel: ManagedByGuard, Label: p.Project}
	} else {
		binding.Labels, binding.Annotations = Format(p.Project, p.member.Subject, p.member.Role)
	}
	if strings.HasPrefix(p.name, SharedPrefix) {
		metav1.SetMetaDataAnnotation(&binding.ObjectMeta, SourceAnnotation, p.member.Subject.Name)
	}
	binding.Labels[CopyLabel] = True
	metav1.SetMetaDataAnnotation(&binding.ObjectMeta, OriginAnnotation, p.origin.String())
	return binding
}

func (p *memberPlanner) asCopy(b *Binding) *rbacv1.RoleBinding {
	wanted, binding := p.newCopy(b.Namespace), b.Object().DeepCopy()
	binding.Subjects = wanted.Subjects
	binding.Labels, binding.Annotations = overlay(b.Labels, wanted.Labels), overlay(b.Annotations, wanted.Annotations)
	return binding
}
