package project

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/api/v1alpha1"
)

// State is everything that bears on one project, at one moment. Nothing changes it, or the
// objects in it, once it is made.
type State struct {
	*Cluster
	Project string
	Now     time.Time
	// Namespaces holds the project's, and any other that has objects of the project in it.
	Namespaces map[string]*Namespace
	// Settings is nil if there is no Project object.
	Settings *v1alpha1.Project
	// Bindings holds grants and copies by their CopyName, then by namespace.
	Bindings map[string]map[string]*Binding
	// Policies holds, by namespace, the guard's and the team's.
	Policies map[string]*Policies
	// Guests holds the names on the project's allow list that are projects.
	Guests sets.Set[string]
	// AnyProject means that the cluster has one, and Cilium that it serves Cilium's policy type.
	AnyProject, Cilium bool

	// The rest is what this process remembers. A plan is sound without it, after a restart.
	Removals map[Ref]Removal
	Requests map[Ref]Request
	Stuck    map[Ref]Stuck
	// Doubts are the recent ones on the bindings, which are too many to search at each request.
	Doubts sets.Set[Doubt]

	// revoked is the member whose grant a request is about to take away.
	revoked string
}

// Removal is a recent deletion of a binding, or the end of a grant.
type Removal struct {
	UID      types.UID
	At       time.Time
	WasGrant bool
	// Version is set if the binding is still stored, as one that is no longer shared.
	Version string
}

// Stuck marks an object that keeps refusing the guard's writes.
type Stuck struct {
	Cause string
	// Origin is what a copy would name, had it been told where its grant has moved.
	Origin *Origin
}

// Exists reports whether the project has a Project object, or a namespace, one being deleted included.
func (s *State) Exists() bool {
	for _, namespace := range s.Namespaces {
		if namespace.Project == s.Project {
			return true
		}
	}
	return s.Settings != nil
}

// Has reports whether the namespace is in the project and not being deleted.
func (s *State) Has(namespace string) bool { return s.Namespaces[namespace].In(s.Project) }

// NamespaceNames lists, sorted, the namespaces that the project Has.
func (s *State) NamespaceNames() []string {
	names := make([]string, 0, len(s.Namespaces))
	for name, namespace := range s.Namespaces {
		if namespace.In(s.Project) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// WithNamespace returns the state as it would be with this namespace stored.
func (s *State) WithNamespace(namespace *Namespace) *State {
	after := *s
	after.Namespaces = with(s.Namespaces, namespace.Name, namespace)
	return &after
}

// WithoutNamespace returns the state as it would be with this namespace gone.
func (s *State) WithoutNamespace(name string) *State {
	after := *s
	after.Namespaces = with(s.Namespaces, name, nil)
	return &after
}

// WithBinding returns the state as it would be with this binding stored, or deleted if it is nil.
func (s *State) WithBinding(ref Ref, binding *Binding) *State {
	after := *s
	after.Bindings = maps.Clone(s.Bindings)
	name := CopyName(ref)
	after.Bindings[name] = with(s.Bindings[name], ref.Namespace, binding)
	if s.binding(ref).IsGrant() && !binding.IsGrant() && s.Has(ref.Namespace) {
		after.revoked = name
	}
	return &after
}

func with[V Namespace | Binding](values map[string]*V, key string, value *V) map[string]*V {
	changed := make(map[string]*V, len(values)+1)
	maps.Copy(changed, values)
	if changed[key] = value; value == nil {
		delete(changed, key)
	}
	return changed
}

// Holds reports whether the object is part of this state.
func (s *State) Holds(ref Ref) bool { return s.object(ref) != nil }

func (s *State) object(ref Ref) Object {
	if namespace := s.Namespaces[ref.Namespace]; ref.Kind == KindNamespace && namespace != nil {
		return namespace.Namespace
	}
	if binding := s.binding(ref); binding != nil {
		return binding.Object()
	}
	if policy := s.Policies[ref.Namespace].Get(ref); policy != nil {
		return policy.Object
	}
	if ref.Kind == KindSettings && s.Settings != nil {
		return s.Settings
	}
	return nil
}

func (s *State) binding(ref Ref) *Binding {
	if ref.Kind != KindBinding {
		return nil
	}
	return s.Bindings[CopyName(ref)][ref.Namespace]
}

// UID returns an object's, or "" if the state does not hold it.
func (s *State) UID(ref Ref) types.UID {
	if object := s.object(ref); object != nil {
		return object.GetUID()
	}
	return ""
}
