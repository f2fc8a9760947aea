package store

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

// holdings is what belongs to one project.
type holdings struct {
	settings *v1alpha1.Project
	// namespaces are in the project, or are yet to be cleared of it.
	namespaces sets.Set[string]
	// objects counts, by namespace, the project's bindings and policies.
	objects map[string]int
	// bindings holds grants and copies by their CopyName, then by namespace.
	bindings map[string]*lendable[string, *project.Binding]
	removals lendable[project.Ref, project.Removal]
	requests lendable[project.Ref, project.Request]
	doubts   lendable[project.Doubt, sets.Empty]
	// retracted is when a grant last ended or changed, or a namespace departed.
	retracted time.Time
}

func (s *Store) holdingsOf(name string) *holdings {
	held := s.projects[name]
	if held == nil {
		held = &holdings{namespaces: sets.New[string](), objects: map[string]int{}, bindings: map[string]*lendable[string, *project.Binding]{}}
		s.projects[name] = held
	}
	return held
}

// Retracted says when the project last lost something that a plan may have added objects for.
func (s *Store) Retracted(name string) time.Time {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if held := s.projects[name]; held != nil {
		return held.retracted
	}
	return time.Time{}
}

func (h *holdings) empty() bool {
	return h.settings == nil && len(h.namespaces)+len(h.objects)+len(h.removals.values)+len(h.requests.values) == 0
}

func (h *holdings) count(namespace string, step int) {
	if h.objects[namespace] += step; h.objects[namespace] == 0 {
		delete(h.objects, namespace)
	}
}

func (h *holdings) binding(name, namespace string) *project.Binding {
	if shelf := h.bindings[name]; shelf != nil {
		return shelf.values[namespace]
	}
	return nil
}

// setBinding forgets the stored one if binding is nil.
func (h *holdings) setBinding(name, namespace string, binding *project.Binding) {
	if h.bindings[name] == nil {
		h.bindings[name] = &lendable[string, *project.Binding]{}
	}
	if binding != nil && binding.Doubt != nil && time.Now().Before(binding.Doubt.Until) {
		h.doubts.edit()[*binding.Doubt] = sets.Empty{}
	}
	shelf := h.bindings[name].edit()
	before := len(shelf)
	if shelf[namespace] = binding; binding == nil {
		delete(shelf, namespace)
	}
	if h.count(namespace, len(shelf)-before); len(shelf) == 0 {
		delete(h.bindings, name)
	}
}
