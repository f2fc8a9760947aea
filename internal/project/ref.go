package project

import (
	"cmp"
	"encoding/json"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"glowpod.dev/guard/api/cilium"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind is what a Ref points at.
type Kind string

// KindOutline stands for a project's settings together with the list of its namespaces.
const (
	KindOutline      Kind = "Outline"
	KindSettings     Kind = "Project"
	KindNamespace    Kind = "Namespace"
	KindBinding      Kind = "RoleBinding"
	KindPolicy       Kind = "NetworkPolicy"
	KindCiliumPolicy Kind = cilium.Kind
)

// Ref names a part of a project's state. A namespace has no Name, and a project no Namespace.
type Ref struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// OutlineRef names a project's settings and the list of its namespaces.
func OutlineRef(project string) Ref { return Ref{Kind: KindOutline, Name: project} }

// SettingsRef names a Project object.
func SettingsRef(project string) Ref { return Ref{Kind: KindSettings, Name: project} }

// NamespaceRef names a namespace.
func NamespaceRef(name string) Ref { return Ref{Kind: KindNamespace, Namespace: name} }

// BindingRef names a RoleBinding.
func BindingRef(namespace, name string) Ref { return Ref{KindBinding, namespace, name} }

// PolicyRef names a NetworkPolicy.
func PolicyRef(namespace, name string) Ref { return Ref{KindPolicy, namespace, name} }

// CiliumPolicyRef names a CiliumNetworkPolicy.
func CiliumPolicyRef(namespace, name string) Ref { return Ref{KindCiliumPolicy, namespace, name} }

// IsPolicy is true of both kinds of policy.
func (r Ref) IsPolicy() bool { return r.Kind == KindPolicy || r.Kind == KindCiliumPolicy }

// DependsOn reports whether a change to other can alter the writes that a change to r implies:
// namespaces and bindings bear on each other, and so do one member's bindings.
func (r Ref) DependsOn(other Ref) bool {
	return r == other || r.Kind != other.Kind || (r.Kind == KindBinding && CopyName(r) == CopyName(other))
}

// Compare orders refs by namespace, kind and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Name, other.Name))
}

func (r Ref) String() string { return string(r.Kind) + " " + path.Join(r.Namespace, r.Name) }

// Newer reports whether resource version a was stored after b, of the same kind.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// mark is a value that the guard keeps in an annotation, as JSON.
type mark interface {
	Stamp | Origin | Doubt | Listing
}

func encode[M mark](value M) string {
	text, _ := json.Marshal(value) // plain fields cannot fail
	return string(text)
}

// decode returns nil for anything that encode did not write.
func decode[M mark](text string) *M {
	var value M
	if text == "" || json.Unmarshal([]byte(text), &value) != nil {
		return nil
	}
	return &value
}
