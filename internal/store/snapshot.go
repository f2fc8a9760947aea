package store

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// State returns a snapshot of one project, in time proportional to its namespaces plus its members.
func (s *Store) State(name string) *project.State {
	s.mu.RLock()
	defer s.mu.RUnlock()
	held := s.projects[name]
	if held == nil {
		held = &holdings{}
	}
	state := &project.State{
		Cluster: s.Cluster, Project: name, Now: time.Now(), Settings: held.settings,
		Namespaces: make(map[string]*project.Namespace, len(held.namespaces)),
		Bindings:   make(map[string]map[string]*project.Binding, len(held.bindings)),
		Policies:   make(map[string]*project.Policies, len(held.namespaces)),
		Guests:     sets.New[string](),
		AnyProject: len(s.existing) > 0,
		Cilium:     s.cilium,
		Removals:   held.removals.lend(),
		Requests:   held.requests.lend(),
		Doubts:     held.doubts.lend(),
	}
	for _, guest := range network.Of(held.settings).AllowFromProjects {
		if s.existing.Has(guest) {
			state.Guests.Insert(guest)
		}
	}
	for bindingName, shelf := range held.bindings {
		state.Bindings[bindingName] = shelf.lend()
	}
	for namespace := range held.namespaces {
		s.include(state, namespace)
	}
	s.includeLoose(state)
	for namespace := range held.objects {
		s.include(state, namespace)
	}
	for ref := range state.Requests {
		s.include(state, ref.Namespace)
	}
	for _, namespace := range project.Environments(held.settings) {
		s.include(state, namespace)
	}
	if name == project.Stores {
		for _, namespace := range s.stores {
			s.include(state, namespace)
		}
	}
	return state
}

func (s *Store) include(state *project.State, name string) {
	if state.Namespaces[name] != nil {
		return
	}
	if namespace := s.namespaces[name]; namespace != nil {
		state.Namespaces[name] = namespace
	}
	if policies := s.policies[name]; policies != nil {
		state.Policies[name] = policies
	}
}

// includeLoose adds the bindings that belong to the project only by their namespace.
func (s *Store) includeLoose(state *project.State) {
	unshared := sets.New[string]()
	for namespace := range state.Namespaces {
		for _, binding := range s.loose[namespace] {
			name := project.CopyName(binding.Ref())
			if !state.Has(namespace) || state.Bindings[name][namespace] != nil {
				continue
			}
			if !unshared.Has(name) {
				unshared.Insert(name)
				state.Bindings[name] = maps.Clone(state.Bindings[name])
			}
			file(state.Bindings, name, namespace, binding)
		}
	}
}
