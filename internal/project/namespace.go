package project

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Namespace is a namespace as the guard reads it.
type Namespace struct {
	*corev1.Namespace
	// Project is empty if the label is, if it is no valid name, or if the namespace is protected.
	Project string
	// Left lists the projects that it was taken out of, until they have cleared it.
	Left []string
	// Seen is when this process saw it enter its project; zero if it was there from the start.
	Seen time.Time
}

// ReadNamespace interprets a namespace's labels and annotations.
func (c *Cluster) ReadNamespace(object *corev1.Namespace) *Namespace {
	namespace := &Namespace{Namespace: object}
	if name := object.Labels[Label]; name != "" && ValidName(name) && !c.Protects(object.Name) {
		namespace.Project = name
	}
	if left := object.Annotations[LeftAnnotation]; left != "" {
		namespace.Left = strings.Split(left, ",")
	}
	return namespace
}

// In reports whether the namespace exists, is in the project, and is not being deleted.
func (n *Namespace) In(project string) bool {
	return n != nil && n.Project == project && n.DeletionTimestamp == nil
}

// Filling reports whether the namespace may still lack its project's bindings and policies.
func (n *Namespace) Filling() bool {
	_, filling := n.Labels[FillingLabel]
	return filling
}

// departedFrom tells a namespace that was in the project from one that merely holds its names.
func (n *Namespace) departedFrom(project string) bool {
	return n != nil && !n.In(project) && (n.Project == project || slices.Contains(n.Left, project))
}

// LeftWithout returns Left less one project.
func (n *Namespace) LeftWithout(project string) []string {
	return slices.DeleteFunc(slices.Clone(n.Left), func(left string) bool { return left == project })
}
