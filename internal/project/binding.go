package project

import (
	"maps"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Stamp records that a grant passed the grant rule. Only a stamped grant spreads.
type Stamp struct {
	User    string    `json:"user"`
	Project string    `json:"project"`
	Cluster types.UID `json:"cluster"`
}

func (s Stamp) String() string { return encode(s) }

// Origin tells where a copy's grant is. When that grant has vanished, it is how a deleted
// namespace is told from a revocation. A restored copy names the cluster only.
type Origin struct {
	Cluster   types.UID `json:"cluster"`
	Namespace string    `json:"namespace,omitempty"`
	UID       types.UID `json:"uid,omitempty"`
	Tracked   bool      `json:"tracked,omitempty"`
}

func (o Origin) String() string { return encode(o) }

// Binding is a RoleBinding with a member binding's name, as the guard reads it.
type Binding struct {
	*rbacv1.RoleBinding
	Project string
	Subject Subject
	Role    Role
	// Managed is false for a foreign binding, of which nothing else is read.
	Managed bool
	// Valid means that the name, the one subject and the role fit the format.
	Valid bool
	Copy  bool
	// Tracked means that Argo CD, Flux or Helm has marked the binding as its own.
	Tracked bool
	// Stamp and Origin are nil unless they were made in this cluster.
	Stamp  *Stamp
	Origin *Origin
	Doubt  *Doubt
	// Seen is when this process saw it appear or become a grant; zero if it was there from the start.
	Seen time.Time
}

var (
	trackingAnnotations = []string{"argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"}
	trackingLabels      = []string{
		"app.kubernetes.io/instance", "argocd.argoproj.io/instance",
		"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name",
	}
)

// ReadBinding interprets a RoleBinding. Its Project is empty if the name is not a member binding's.
func (c *Cluster) ReadBinding(object *rbacv1.RoleBinding) *Binding {
	b := &Binding{RoleBinding: object, Project: OfBindingName(object.Name)}
	if b.Managed = b.Project != "" && object.Labels[ManagedByLabel] == ManagedByGlowpod; !b.Managed {
		return b
	}
	subject, err := SubjectOf(object.Subjects)
	b.Subject, b.Role = subject, RoleOf(object.RoleRef)
	b.Valid = err == nil && b.Role != "" && object.Name == BindingName(b.Project, subject)
	b.Tracked = hasAny(object.Annotations, trackingAnnotations) || hasAny(object.Labels, trackingLabels)
	if b.Copy = object.Labels[CopyLabel] == True; b.Copy {
		b.Doubt = decode[Doubt](object.Annotations[DoubtAnnotation])
		if origin := decode[Origin](object.Annotations[OriginAnnotation]); origin != nil && origin.Cluster == c.ID {
			b.Origin = origin
		}
	} else if stamp := decode[Stamp](object.Annotations[StampAnnotation]); stamp != nil && *stamp == c.Stamp(stamp.User, b.Project) {
		b.Stamp = stamp
	}
	return b
}

func hasAny(values map[string]string, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return values[key] != "" })
}

// Stamp returns the stamp for a grant that this user made.
func (c *Cluster) Stamp(user, project string) Stamp {
	return Stamp{User: user, Project: project, Cluster: c.ID}
}

// Ref names the binding.
func (b *Binding) Ref() Ref { return BindingRef(b.Namespace, b.Name) }

// Standing reports whether the binding exists, is valid, and is not being deleted.
func (b *Binding) Standing() bool { return b != nil && b.Valid && b.DeletionTimestamp == nil }

// IsGrant reports whether the binding makes its subject a member, given that its namespace is in the project.
func (b *Binding) IsGrant() bool { return b.Standing() && b.Stamp != nil }

// Format returns the labels and annotations of a member's binding; of a cluster member's if project is empty.
func Format(project string, subject Subject, role Role) (labels, annotations map[string]string) {
	labels = map[string]string{ManagedByLabel: ManagedByGlowpod, RoleLabel: string(role)}
	if project != "" {
		labels[Label] = project
	}
	return labels, map[string]string{SubjectKindAnnotation: subject.Kind, SubjectNameAnnotation: subject.Name}
}

// NewBinding returns a project member's binding for one namespace, with none of the guard's marks.
func NewBinding(project, namespace string, subject Subject, role Role) *rbacv1.RoleBinding {
	labels, annotations := Format(project, subject, role)
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: BindingName(project, subject), Labels: labels, Annotations: annotations},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: subject.Kind, Name: subject.Name}},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.ClusterRole()},
	}
}

// NewClusterBinding returns a cluster member's binding.
func NewClusterBinding(subject Subject, role Role, clusterRole string) *rbacv1.ClusterRoleBinding {
	b := NewBinding("", "", subject, role)
	b.RoleRef.Name = clusterRole
	return &rbacv1.ClusterRoleBinding{ObjectMeta: b.ObjectMeta, Subjects: b.Subjects, RoleRef: b.RoleRef}
}

// overlay returns base with the entries of top, so that what others have added stays.
func overlay(base, top map[string]string) map[string]string {
	merged := make(map[string]string, len(base)+len(top))
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}
