package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Binding is a RoleBinding as the guard reads it. A cluster has many, so it holds only what differs between copies.
type Binding struct {
	*Contents
	Namespace         string
	UID               types.UID
	ResourceVersion   string
	CreationTimestamp metav1.Time
	// Seen is when this process saw it appear or become a grant; zero if it was there from the start.
	Seen time.Time
}

// Contents is the rest of a binding, and what that means. Bindings may share it, so nothing changes it.
type Contents struct {
	Name                string
	Labels, Annotations map[string]string
	OwnerReferences     []metav1.OwnerReference
	Finalizers          []string
	DeletionTimestamp   *metav1.Time
	Subjects            []rbacv1.Subject
	RoleRef             rbacv1.RoleRef

	// Project is empty for an unstamped shared binding, and for a foreign one with a name of the guard's.
	Project string
	// Shared is true of everything but a member's binding: a shared one, its copies, and the owners' binding.
	Shared bool
	// Subject is the member, or the shared binding itself. Role is then its ClusterRole.
	Subject Subject
	Role    Role
	// Managed is false for a foreign binding, of which nothing else is read.
	Managed bool
	// Valid means that the name, the subjects and the role fit the format.
	Valid bool
	Copy  bool
	// Tracked means that a grant goes with its namespace: it is shared, or Argo CD, Flux or Helm has marked it.
	Tracked bool
	// Stamp and Origin are nil unless they were made in this cluster.
	Stamp  *Stamp
	Origin *Origin
	Doubt  *Doubt
}

var (
	trackingAnnotations = []string{"argocd.argoproj.io/tracking-id", helmRelease}
	trackingLabels      = []string{
		"app.kubernetes.io/instance", "argocd.argoproj.io/instance",
		"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name",
	}
)

// IsShared reports whether the binding asks to be copied to its project's other namespaces.
func IsShared(object *rbacv1.RoleBinding) bool {
	return object.Labels[ShareLabel] == ShareWithProject && object.Namespace != "" &&
		!strings.HasPrefix(object.Name, MemberPrefix) && !HasGuardName(object.Name)
}

// Concerns reports whether the binding can bear on any project.
func Concerns(object *rbacv1.RoleBinding) bool {
	return OfBindingName(object.Name) != "" || HasGuardName(object.Name) || IsShared(object)
}

// ReadBinding interprets a RoleBinding. One that concerns no project reads as foreign.
func (c *Cluster) ReadBinding(object *rbacv1.RoleBinding) *Binding {
	return c.ReadBindingLike(object, nil)
}

// ReadBindingLike is ReadBinding, but shares what it can with an earlier binding.
func (c *Cluster) ReadBindingLike(object *rbacv1.RoleBinding, earlier *Contents) *Binding {
	b := &Binding{Contents: earlier, Namespace: object.Namespace, UID: object.UID, ResourceVersion: object.ResourceVersion, CreationTimestamp: object.CreationTimestamp}
	if earlier.describe(object) {
		return b
	}
	// The copies that different requests wrote differ only in an annotation.
	if b.Contents = c.readContents(object); earlier != nil && slices.Equal(b.Subjects, earlier.Subjects) && maps.Equal(b.Labels, earlier.Labels) {
		b.Subjects, b.Labels = earlier.Subjects, earlier.Labels
	}
	return b
}

// describe is never true of a shared binding, whose meaning depends on its namespace.
func (c *Contents) describe(object *rbacv1.RoleBinding) bool {
	return c != nil && c.Name == object.Name && c.RoleRef == object.RoleRef && slices.Equal(c.Subjects, object.Subjects) &&
		maps.Equal(c.Labels, object.Labels) && maps.Equal(c.Annotations, object.Annotations) &&
		slices.Equal(c.Finalizers, object.Finalizers) && c.DeletionTimestamp.Equal(object.DeletionTimestamp) &&
		len(c.OwnerReferences)+len(object.OwnerReferences) == 0 && !IsShared(object)
}

// Object returns the RoleBinding, whose maps and slices are shared.
func (b *Binding) Object() *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: b.Namespace, Name: b.Name, UID: b.UID, ResourceVersion: b.ResourceVersion,
			CreationTimestamp: b.CreationTimestamp, DeletionTimestamp: b.DeletionTimestamp,
			Labels: b.Labels, Annotations: b.Annotations, OwnerReferences: b.OwnerReferences, Finalizers: b.Finalizers,
		},
		Subjects: b.Subjects, RoleRef: b.RoleRef,
	}
}

func (c *Cluster) readContents(object *rbacv1.RoleBinding) *Contents {
	b := &Contents{
		Name: object.Name, Labels: object.Labels, Annotations: object.Annotations, OwnerReferences: object.OwnerReferences,
		Finalizers: object.Finalizers, DeletionTimestamp: object.DeletionTimestamp, Subjects: object.Subjects, RoleRef: object.RoleRef,
	}
	switch {
	case IsShared(object):
		b.Managed, b.Shared, b.Tracked = true, true, true
		b.Subject, b.Role = Subject{Kind: "RoleBinding", Name: object.Namespace + "/" + object.Name}, Role(object.RoleRef.Name)
		b.Valid = len(object.Subjects) > 0 && c.Shares(object.RoleRef)
		if b.Stamp = c.readStamp(object); b.Stamp != nil {
			b.Project = b.Stamp.Project
		}
	case HasGuardName(object.Name) && object.Labels[ManagedByLabel] == ManagedByGuard:
		b.Managed, b.Shared, b.Copy, b.Project = true, true, true, object.Labels[Label]
		b.Role, b.Valid = Role(object.RoleRef.Name), len(object.Subjects) > 0
	default:
		if b.Project = OfBindingName(object.Name); b.Project != "" && IsGlowpods(object.ObjectMeta) {
			c.readMember(b, object)
		}
	}
	if b.Copy {
		b.Doubt = ReadDoubt(object.Annotations)
		if origin := decode[Origin](object.Annotations[OriginAnnotation]); origin != nil && origin.Cluster == c.ID {
			b.Origin = origin
		}
	}
	return b
}

func (c *Cluster) readMember(b *Contents, object *rbacv1.RoleBinding) {
	subject, err := SubjectOf(b.Subjects)
	b.Managed, b.Subject, b.Role = true, subject, RoleOf(b.RoleRef)
	b.Valid = err == nil && b.Role != "" && b.Name == BindingName(b.Project, subject)
	b.Tracked = IsTracked(object.ObjectMeta)
	b.Copy = b.Labels[CopyLabel] == True
	if stamp := c.readStamp(object); !b.Copy && stamp != nil && stamp.Project == b.Project {
		b.Stamp = stamp
	}
}

func (c *Cluster) readStamp(object *rbacv1.RoleBinding) *Stamp {
	if stamp := decode[Stamp](object.Annotations[StampAnnotation]); stamp != nil && stamp.Cluster == c.ID {
		return stamp
	}
	return nil
}

func hasAny(values map[string]string, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return values[key] != "" })
}

// Ref names the binding.
func (b *Binding) Ref() Ref { return BindingRef(b.Namespace, b.Name) }

// Standing reports whether the binding exists, is valid, and is not being deleted.
func (b *Binding) Standing() bool { return b != nil && b.Valid && b.DeletionTimestamp == nil }

// IsGrant reports whether the binding spreads, given that its namespace is in the project.
func (b *Binding) IsGrant() bool { return b.Standing() && b.Stamp != nil }

// Source names the grant that a copy was made from.
func (b *Binding) Source(origin *Origin) Ref {
	_, name, _ := strings.Cut(b.Annotations[SourceAnnotation], "/")
	if !b.Shared {
		name = b.Name
	}
	return BindingRef(origin.Namespace, name)
}

// qualifiedSubjects spells out each service account's namespace. Left empty, a copy would name the
// account of that name in its own namespace, which is someone else.
func (b *Binding) qualifiedSubjects() []rbacv1.Subject {
	subjects := slices.Clone(b.Subjects)
	for i, subject := range subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			subjects[i].Namespace = cmp.Or(subject.Namespace, b.Namespace)
		}
	}
	return subjects
}
