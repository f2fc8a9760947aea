package project

import (
	"maps"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Format returns the labels and annotations of a member's binding; of a cluster member's if project is empty.
func Format(project string, subject Subject, role Role) (labels, annotations map[string]string) {
	labels = map[string]string{ManagedByLabel: ManagedByGlowpod, RoleLabel: string(role)}
	if project != "" {
		labels[Label] = project
	}
	return labels, map[string]string{SubjectKindAnnotation: subject.Kind, SubjectNameAnnotation: subject.Name}
}

const helmRelease = "meta.helm.sh/release-name"

// ManagedByKey returns the label that must say ManagedByGlowpod on this member's binding.
func ManagedByKey(meta metav1.ObjectMeta) string {
	if meta.Labels[ManagedByLabel] == "Helm" && meta.Annotations[helmRelease] != "" {
		return HelmStandInLabel
	}
	return ManagedByLabel
}

// IsGlowpods reports whether a binding with a member's name is a member's, and not foreign.
func IsGlowpods(meta metav1.ObjectMeta) bool {
	return meta.Labels[ManagedByLabel] == ManagedByGlowpod || meta.Labels[HelmStandInLabel] == ManagedByGlowpod
}

// NewBinding returns a project member's binding for one namespace, with none of the guard's marks.
func NewBinding(project, namespace string, subject Subject, role Role) *rbacv1.RoleBinding {
	labels, annotations := Format(project, subject, role)
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: BindingName(project, subject), Labels: labels, Annotations: annotations},
		Subjects:   []rbacv1.Subject{subject.rbac()},
		RoleRef:    clusterRoleRef(role.ClusterRole()),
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

func clusterRoleRef(name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
}

func (s Subject) rbac() rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: s.Kind, Name: s.Name}
}
