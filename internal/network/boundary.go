package network

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"glowpod.dev/guard/api/v1alpha1"
)

// ProjectLabel puts a namespace into a project. With the namespace's name, it is all that a tenant cannot forge.
const ProjectLabel = "hub.glowpod.dev/project"

// Boundary says what may enter and leave one project.
type Boundary struct {
	*Settings
	Project string
	Own     v1alpha1.Network
}

// Boundary combines the cluster's settings with those of a Project, which may be nil.
func (s *Settings) Boundary(project string, object *v1alpha1.Project) Boundary {
	return Boundary{Settings: s, Project: project, Own: Of(object)}
}

// Of returns a Project's network settings: the defaults, if it is nil or being deleted.
func Of(object *v1alpha1.Project) v1alpha1.Network {
	if object == nil || object.DeletionTimestamp != nil {
		return v1alpha1.Network{}
	}
	return object.Spec.Network
}

// ValidateProject reports what the Project's schema lets through and a NetworkPolicy's does not.
func ValidateProject(object *v1alpha1.Project) field.ErrorList {
	return validateCIDRs(field.NewPath("spec", "network", "allowFromCIDRs"), object.Spec.Network.AllowFromCIDRs)
}

// Isolates reports whether the project keeps anyone out.
func (b Boundary) Isolates() bool {
	return b.Isolation.Enabled && b.Own.Isolation != v1alpha1.IsolationNone
}

// Default returns the boundary that the project would have with no settings of its own.
func (b Boundary) Default() Boundary { return Boundary{Settings: b.Settings, Project: b.Project} }

// Narrows reports whether this boundary keeps out anyone that the other lets in.
func (b Boundary) Narrows(other Boundary) bool {
	if !b.Isolates() || !other.Isolates() {
		return b.Isolates()
	}
	return !b.projects().IsSuperset(other.projects()) || !b.namespaces().IsSuperset(other.namespaces()) ||
		!within(addressSet(other.cidrs()), addressSet(b.cidrs()))
}

func (b Boundary) projects() sets.Set[string] {
	return sets.New(b.Own.AllowFromProjects...).Insert(b.Project)
}

func (b Boundary) namespaces() sets.Set[string] {
	return sets.New(b.PlatformNamespaces...).Insert(b.Own.AllowFromNamespaces...)
}

func (b Boundary) cidrs() []string {
	return slices.Concat(b.Isolation.AllowFromCIDRs, b.Own.AllowFromCIDRs)
}
