// Package v1alpha1 holds the Project resource.
// +kubebuilder:object:generate=true
// +groupName=guard.glowpod.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// GroupVersion is where Projects are served.
var GroupVersion = schema.GroupVersion{Group: "guard.glowpod.dev", Version: "v1alpha1"}

// AddToScheme registers the Project kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Project{}, &ProjectList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Project holds a project's settings, and never its members. It is optional: deleting it restores
// the defaults and does nothing else.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name=Namespaces,type=integer,JSONPath=".status.namespaceCount"
// +kubebuilder:printcolumn:name=Members,type=integer,JSONPath=".status.memberCount"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="metadata.name must be at most 63 lower-case letters, digits and inner hyphens"
// +kubebuilder:validation:XValidation:rule="!has(self.spec) || !has(self.spec.environments) || self.spec.environments.all(e, size(self.metadata.name) + size(e) < 63)",message="spec.environments: <project>-<environment> is a namespace's name, so it must be at most 63 characters"
type Project struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +optional
	Spec ProjectSpec `json:"spec,omitzero"`
	// +optional
	Status ProjectStatus `json:"status,omitzero"`
}

// ProjectSpec is what a platform admin sets.
type ProjectSpec struct {
	// Environments keeps a namespace <project>-<environment> in the project for each entry. The
	// guard creates it if it is missing, and never deletes it.
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=61
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Environments []string `json:"environments,omitempty"`
	// ClaimPrefix makes any new namespace named <project>-* join the project.
	ClaimPrefix bool `json:"claimPrefix,omitempty"`
	// Network says who may connect to the project's pods. Without it, only the project and the platform may.
	// +optional
	Network Network `json:"network,omitzero"`
}

// Isolation is whether a project keeps other pods out.
// +kubebuilder:validation:Enum=Project;None
type Isolation string

// An empty Isolation means IsolationProject.
const (
	IsolationProject Isolation = "Project"
	IsolationNone    Isolation = "None"
)

// Network lists who is let in beside the project and the platform. It is one-way, and not transitive.
type Network struct {
	// Isolation is Project, the default, or None, which lets everyone in and ignores the lists.
	// Cloud metadata stays blocked under both.
	Isolation Isolation `json:"isolation,omitempty"`
	// AllowFromProjects lets in the pods of other projects. A name that is no project lets nobody in.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	AllowFromProjects []string `json:"allowFromProjects,omitempty"`
	// AllowFromNamespaces lets in the pods of namespaces by name. Creating one of them takes `update` on this Project.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	AllowFromNamespaces []string `json:"allowFromNamespaces,omitempty"`
	// AllowFromCIDRs lets in addresses, such as a load balancer's subnet.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:Format=cidr
	AllowFromCIDRs []string `json:"allowFromCIDRs,omitempty"`
}

// ProjectStatus is what the guard last saw.
type ProjectStatus struct {
	// Namespaces are those in the project.
	Namespaces []string `json:"namespaces,omitempty"`
	// +optional
	NamespaceCount int32 `json:"namespaceCount"`
	// MemberCount leaves out the subjects of shared bindings.
	// +optional
	MemberCount int32 `json:"memberCount"`
	// EnvironmentUIDs identify the listed namespaces that have been in the project. The guard
	// restores the label of these, and not of a stranger's namespace that has taken the name.
	EnvironmentUIDs []types.UID `json:"environmentUIDs,omitempty"`
	// Conditions are Ready, AccessComplete and NoOpenings.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ProjectList is a list of Projects.
// +kubebuilder:object:root=true
type ProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Project `json:"items"`
}
