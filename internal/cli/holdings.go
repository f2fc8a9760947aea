package cli

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/project"
)

// holdingSource is the way in which a subject has a role.
type holdingSource string

const (
	asMember         holdingSource = "member"
	bySharedBinding  holdingSource = "shared-binding"
	bySelfService    holdingSource = "self-service"
	byBinding        holdingSource = "binding"
	asClusterMember  holdingSource = "cluster-member"
	byClusterBinding holdingSource = "cluster-binding"
)

// holding is one role that one subject has through the bindings of one name.
type holding struct {
	Kind string `json:"kind"`
	// Name is namespace/name for a service account.
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
	// Role is empty unless the subject is a member.
	Role    project.Role  `json:"role,omitempty"`
	RoleRef string        `json:"roleRef"`
	Source  holdingSource `json:"source"`
	// Binding is namespace/name for a shared binding, in its copies too.
	Binding string `json:"binding"`
	// Namespaces is empty for a cluster-wide binding.
	Namespaces []string `json:"namespaces,omitempty"`
	// NotIn are the namespaces that a member or a shared binding has not reached.
	NotIn     []string `json:"notIn,omitempty"`
	GrantedIn []string `json:"grantedIn,omitempty"`
	GrantedBy []string `json:"grantedBy,omitempty"`
	// Git means that Argo CD, Flux or Helm tracks one of the bindings, and would put it back.
	Git bool `json:"git,omitempty"`

	subject  rbacv1.Subject
	bindings []*project.Binding
	// elsewhere means that the member has another role in some namespaces.
	elsewhere bool
}

func everyone(rbacv1.Subject) bool { return true }

func isSubject(wanted project.Subject) func(rbacv1.Subject) bool {
	return func(subject rbacv1.Subject) bool { return subject.Kind == wanted.Kind && subject.Name == wanted.Name }
}

// holdings lists, sorted, all that the surveyed bindings give to the subjects that keep accepts.
func (s *survey) holdings(keep func(rbacv1.Subject) bool) []*holding {
	homes, namespacesOf := map[string]string{}, map[string][]string{}
	for _, outline := range s.projects {
		namespacesOf[outline.Name] = outline.Namespaces
		for _, namespace := range outline.Namespaces {
			homes[namespace] = outline.Name
		}
	}
	type spread struct {
		project, binding string
		source           holdingSource
		subject          rbacv1.Subject
	}
	type role struct {
		spread
		ref rbacv1.RoleRef
	}
	holdings, byRole, reached := []*holding{}, map[role]*holding{}, map[spread]sets.Set[string]{}
	for _, object := range s.bindings {
		subjects := slices.DeleteFunc(subjectsOf(object), func(subject rbacv1.Subject) bool { return !keep(subject) })
		if len(subjects) == 0 {
			continue
		}
		b, home := s.cluster.ReadBinding(object), homes[object.Namespace]
		source, name := sourceOf(b, home)
		for _, subject := range subjects {
			key := role{spread{home, name, source, subject}, b.RoleRef}
			if byRole[key] == nil {
				byRole[key] = newHolding(subject, home, source, name, b.RoleRef)
				holdings = append(holdings, byRole[key])
			}
			if reached[key.spread] == nil {
				reached[key.spread] = sets.New[string]()
			}
			byRole[key].add(b)
			reached[key.spread].Insert(b.Namespace)
		}
	}
	for key, h := range byRole {
		for _, names := range []*[]string{&h.Namespaces, &h.GrantedIn, &h.GrantedBy} {
			slices.Sort(*names)
			*names = slices.Compact(*names)
		}
		// The guard stamps the copies that settle, which says nothing of who granted.
		if people := slices.DeleteFunc(slices.Clone(h.GrantedBy), s.isGuard); len(people) > 0 {
			h.GrantedBy = people
		}
		if h.Source == asMember || h.Source == bySharedBinding {
			h.elsewhere = len(reached[key.spread]) > len(h.Namespaces)
			h.NotIn = slices.DeleteFunc(slices.Clone(namespacesOf[h.Project]), reached[key.spread].Has)
		}
	}
	slices.SortFunc(holdings, compareHoldings)
	return holdings
}

func (s *survey) isGuard(user string) bool { return user == s.cluster.Guard }

func compareHoldings(a, b *holding) int {
	order := []holdingSource{asMember, bySharedBinding, bySelfService, byBinding, asClusterMember, byClusterBinding}
	return cmp.Or(
		cmp.Compare(slices.Index(order, a.Source), slices.Index(order, b.Source)), cmp.Compare(a.Project, b.Project),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Binding, b.Binding), cmp.Compare(a.RoleRef, b.RoleRef))
}

// subjectsOf gives each service account its namespace, and nobody else one: Kubernetes ignores it there.
func subjectsOf(b *rbacv1.RoleBinding) []rbacv1.Subject {
	subjects := make([]rbacv1.Subject, len(b.Subjects))
	for i, subject := range b.Subjects {
		if subjects[i] = (rbacv1.Subject{Kind: subject.Kind, Name: subject.Name}); subject.Kind == rbacv1.ServiceAccountKind {
			subjects[i].Namespace = cmp.Or(subject.Namespace, b.Namespace)
		}
	}
	return subjects
}

// sourceOf classes a binding whose namespace is in the project home, or in none if that is empty.
func sourceOf(b *project.Binding, home string) (source holdingSource, name string) {
	switch {
	case b.Namespace == "" && strings.HasPrefix(b.Name, project.ClusterMemberPrefix) && project.IsGlowpods(b.Object().ObjectMeta):
		return asClusterMember, b.Name
	case b.Namespace == "":
		return byClusterBinding, b.Name
	case home == "":
		return byBinding, b.Name
	case b.Shared && !b.Copy:
		return bySharedBinding, b.Subject.Name
	case b.Project != home || !b.Valid:
		return byBinding, b.Name
	case !b.Shared:
		return asMember, b.Name
	case strings.HasPrefix(b.Name, project.OwnersPrefix):
		return bySelfService, b.Name
	default:
		return bySharedBinding, cmp.Or(b.Annotations[project.SourceAnnotation], b.Name)
	}
}

func newHolding(subject rbacv1.Subject, home string, source holdingSource, binding string, ref rbacv1.RoleRef) *holding {
	h := &holding{Kind: subject.Kind, Name: subject.Name, Project: home, RoleRef: ref.Kind + "/" + ref.Name, Source: source, Binding: binding, subject: subject}
	if subject.Namespace != "" {
		h.Name = subject.Namespace + "/" + subject.Name
	}
	switch source {
	case asMember:
		h.Role = project.RoleOf(ref)
	case asClusterMember:
		h.Role = project.ClusterMemberRoleOf(ref)
	}
	return h
}

func (h *holding) add(b *project.Binding) {
	h.bindings, h.Git = append(h.bindings, b), h.Git || project.IsTracked(b.Object().ObjectMeta)
	if b.Namespace != "" {
		h.Namespaces = append(h.Namespaces, b.Namespace)
	}
	if b.Stamp != nil && b.Stamp.Project == h.Project {
		h.GrantedIn, h.GrantedBy = append(h.GrantedIn, b.Namespace), append(h.GrantedBy, b.Stamp.User)
	}
}

// originals are the bindings that are no copies.
func (h *holding) originals() []*project.Binding {
	return slices.DeleteFunc(slices.Clone(h.bindings), func(b *project.Binding) bool { return b.Copy })
}
