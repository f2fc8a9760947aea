// Package accessapi holds the names and types of the guard's aggregated API, for it and its clients.
package accessapi

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The chart names these too.
const (
	Group        = "access.guard.glowpod.dev"
	GroupVersion = Group + "/v1alpha1"
	Path         = "/apis/" + GroupVersion
	MyProjects   = "myprojects"
	// ReaderRole is the ClusterRole that lets everyone who is signed in read MyProjects.
	ReaderRole = "glowpod-guard-myprojects"
)

// MyProject is the part of a project in which the caller has a role. It is computed, never stored.
type MyProject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// Roles are those of all the Namespaces together.
	Roles []string `json:"roles"`
	// Partial means that the project has more namespaces, in which the caller has no role.
	Partial    bool          `json:"partial,omitempty"`
	Namespaces []MyNamespace `json:"namespaces"`
}

// MyNamespace is a namespace in which the caller has a role.
type MyNamespace struct {
	Name string `json:"name"`
	// Roles holds the strongest of owner, member and read-only, and any other as in "Role/deployer".
	Roles []string `json:"roles"`
}

// MyProjectList is sorted by name.
type MyProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []MyProject `json:"items"`
}

// NamespaceNames lists the names of the Namespaces.
func (p *MyProject) NamespaceNames() []string {
	names := make([]string, len(p.Namespaces))
	for i, namespace := range p.Namespaces {
		names[i] = namespace.Name
	}
	return names
}
