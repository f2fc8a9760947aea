package project

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// State is everything that bears on one project, at one moment. Nothing changes it, or the
// objects in it, once it is made.
type State struct {
	*Cluster
	Project string
	Now     time.Time
	// Namespaces holds the project's, and any other that has objects of the project in it.
	Namespaces map[string]*Namespace
	// Bindings holds the project's member bindings by name, then by namespace.
	Bindings map[string]map[string]*Binding
	Policies map[Ref]*Policy

	// The rest is what this process remembers. A plan is sound without it, after a restart.
	Removals map[Ref]Removal
	Requests map[Ref]Request
	Stuck    map[Ref]Stuck

	// revoked is the member whose grant a request is about to take away.
	revoked string
}

// Removal is a recent deletion of a member binding.
type Removal struct {
	UID      types.UID
	At       time.Time
	WasGrant bool
}

// Stuck marks an object that keeps refusing the guard's writes.
type Stuck struct {
	// Origin is what a copy would name, had it been told where its grant has moved.
	Origin *Origin
}

// Exists reports whether any namespace carries the project's label, one being deleted included.
func (s *State) Exists() bool {
	for _, namespace := range s.Namespaces {
		if namespace.Project == s.Project {
			return true
		}
	}
	return false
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
	after.Bindings[ref.Name] = with(s.Bindings[ref.Name], ref.Namespace, binding)
	if s.Bindings[ref.Name][ref.Namespace].IsGrant() && !binding.IsGrant() && s.Has(ref.Namespace) {
		after.revoked = ref.Name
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

// Holds reports whether the namespace or binding is part of this state.
func (s *State) Holds(ref Ref) bool {
	_, exists := s.version(ref)
	return exists
}

func (s *State) version(ref Ref) (version string, exists bool) {
	if namespace := s.Namespaces[ref.Namespace]; ref.Kind == KindNamespace && namespace != nil {
		return namespace.ResourceVersion, true
	}
	if binding := s.Bindings[ref.Name][ref.Namespace]; ref.Kind == KindBinding && binding != nil {
		return binding.ResourceVersion, true
	}
	return "", false
}
