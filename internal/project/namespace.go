package project

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
)

// Namespace is a namespace as the guard reads it.
type Namespace struct {
	*corev1.Namespace
	// Project is empty if the label is, if it is no valid name, or if the namespace is protected.
	Project string
	// Filling means that it may still lack its project's bindings and policies.
	Filling bool
	// Left lists the projects that it was taken out of, until they have cleared it.
	Left []string
	// Seen is when this process saw it change project or begin to be deleted; zero if it was there from the start.
	Seen time.Time
}

// ReadNamespace interprets a namespace's labels and annotations.
func (c *Cluster) ReadNamespace(object *corev1.Namespace) *Namespace {
	namespace := &Namespace{Namespace: object}
	if name := object.Labels[Label]; name != "" && ValidName(name) && !c.Protects(object.Name) {
		namespace.Project = name
	}
	_, namespace.Filling = object.Labels[FillingLabel]
	if left := object.Annotations[LeftAnnotation]; left != "" {
		namespace.Left = strings.Split(left, ",")
	}
	return namespace
}

// In reports whether the namespace exists, is in the project, and is not being deleted.
func (n *Namespace) In(project string) bool {
	return n != nil && n.Project == project && n.DeletionTimestamp == nil
}

// MarkMove leaves the syncer a record that survives a crash: what to fill, what to clear, and for whom.
func (n *Namespace) MarkMove(moved *corev1.Namespace, to, user string) {
	metav1.SetMetaDataAnnotation(&moved.ObjectMeta, MovedByAnnotation, user)
	if delete(moved.Labels, FillingLabel); to != "" {
		metav1.SetMetaDataLabel(&moved.ObjectMeta, FillingLabel, True)
	}
	left := n.leftWithout(to)
	if n.Project != "" {
		left = append(left, n.Project)
	}
	setLeft(moved, left)
}

func setLeft(namespace *corev1.Namespace, left []string) {
	if delete(namespace.Annotations, LeftAnnotation); len(left) > 0 {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, LeftAnnotation, strings.Join(left, ","))
	}
}

// DefaultPodSecurity gives a namespace that enters a project a level, and reports whether it had none.
func (c *Cluster) DefaultPodSecurity(namespace *corev1.Namespace) bool {
	_, has := namespace.Labels[podsecurity.EnforceLevelLabel]
	if !has {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, podsecurity.EnforceLevelLabel, string(c.PodSecurity))
	}
	return !has
}

// departedFrom tells a namespace that was in the project from one that merely holds its names.
func (n *Namespace) departedFrom(project string) bool {
	return n != nil && !n.In(project) && (n.Project == project || slices.Contains(n.Left, project))
}

func (n *Namespace) leftWithout(project string) []string {
	return slices.DeleteFunc(slices.Clone(n.Left), func(left string) bool { return left == project })
}
