// Package store keeps each project's state in memory. Watches feed it, and so do the guard's own
// writes and live reads, so that it never lags behind what this process already knows.
package store

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// Store is safe for concurrent use.
type Store struct {
	Cluster *project.Cluster
	// OnGrant, set before the store starts, hears when an expected request has made or revoked a grant.
	OnGrant func(request project.Request, grant *project.Binding, change project.Change)

	live  client.Reader
	ready chan struct{}
	// stores are the namespaces of the metrics and log stores.
	stores []string

	mu         sync.RWMutex
	namespaces map[string]*project.Namespace
	policies   map[string]*project.Policies
	bindings   map[project.Ref]*project.Binding
	// loose holds, by namespace and name, the bindings that name no project of their own.
	loose map[string]map[string]*project.Binding
	// owned holds, by subject, the projects in which it has had an owner's grant.
	owned    map[project.Subject]sets.Set[string]
	projects map[string]*holdings
	existing sets.Set[string]
	// allowers holds, by a project's outline or a namespace, the Projects that let it in by name.
	allowers map[project.Ref]sets.Set[string]
	// cilium means that the cluster serves Cilium's policy type, and that those policies are here too.
	cilium bool
	// ahead holds the objects of which the store has newer news than the watches.
	ahead map[project.Ref]news
	// subscriber hears of each change. While echoing, the change is only this process's own write.
	subscriber func(project string, echo bool)
	echoing    bool
}

// holdings is what belongs to one project.
type holdings struct {
	settings *v1alpha1.Project
	// namespaces are in the project, or are yet to be cleared of it.
	namespaces sets.Set[string]
	policies   sets.Set[project.Ref]
	bindings   map[string]map[string]*project.Binding
	removals   map[project.Ref]project.Removal
	requests   map[project.Ref]project.Request
}

// New returns an empty store that makes its live reads through live.
func New(cluster *project.Cluster, live client.Reader) *Store {
	return &Store{
		Cluster:    cluster,
		OnGrant:    func(project.Request, *project.Binding, project.Change) {},
		live:       live,
		stores:     cluster.Network.StoreNamespaces(),
		ready:      make(chan struct{}),
		namespaces: map[string]*project.Namespace{},
		policies:   map[string]*project.Policies{},
		existing:   sets.New[string](),
		allowers:   map[project.Ref]sets.Set[string]{},
		bindings:   map[project.Ref]*project.Binding{},
		loose:      map[string]map[string]*project.Binding{},
		owned:      map[project.Subject]sets.Set[string]{},
		projects:   map[string]*holdings{},
		ahead:      map[project.Ref]news{},
		subscriber: func(string, bool) {},
	}
}

// State returns a snapshot of one project, in time proportional to that project alone.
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
		Removals:   maps.Clone(held.removals),
		Requests:   maps.Clone(held.requests),
	}
	for _, guest := range network.Of(held.settings).AllowFromProjects {
		if s.existing.Has(guest) {
			state.Guests.Insert(guest)
		}
	}
	if name == project.Stores {
		for _, namespace := range s.stores {
			s.include(state, namespace)
		}
	}
	for bindingName, bindings := range held.bindings {
		state.Bindings[bindingName] = maps.Clone(bindings)
	}
	for namespace := range held.namespaces {
		s.include(state, namespace)
	}
	for _, namespace := range project.Environments(held.settings) {
		s.include(state, namespace)
	}
	for ref := range held.policies {
		s.include(state, ref.Namespace)
	}
	for ref := range held.requests {
		s.include(state, ref.Namespace)
	}
	for _, bindings := range held.bindings {
		for namespace := range bindings {
			s.include(state, namespace)
		}
	}
	return state
}

// Namespace returns one namespace, or nil if none of that name is known.
func (s *Store) Namespace(name string) *project.Namespace {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.namespaces[name]
}

// Settings returns a project's Project object, or nil.
func (s *Store) Settings(name string) *v1alpha1.Project {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if held := s.projects[name]; held != nil {
		return held.settings
	}
	return nil
}

// Exists is State.Exists, without the cost of a snapshot.
func (s *Store) Exists(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.existing.Has(name)
}

// Policies returns those of one namespace.
func (s *Store) Policies(namespace string) *project.Policies {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.policies[namespace]
}

// Allowers lists, sorted, the Projects whose network settings name a namespace, or a project by its outline.
func (s *Store) Allowers(of project.Ref) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return sets.List(s.allowers[of])
}

// ListerOf returns the project that lists the namespace as an environment, or "".
func (s *Store) ListerOf(namespace string) string {
	for _, name := range project.Prefixes(namespace) {
		if slices.Contains(project.Environments(s.Settings(name)), namespace) {
			return name
		}
	}
	return ""
}

// OwnedBy lists, sorted, the projects of which any of the subjects is an owner.
func (s *Store) OwnedBy(subjects []project.Subject) []string {
	candidates := sets.New[string]()
	s.mu.RLock()
	for _, subject := range subjects {
		maps.Copy(candidates, s.owned[subject])
	}
	s.mu.RUnlock()
	return slices.DeleteFunc(sets.List(candidates), func(name string) bool { return !s.State(name).OwnedBy(subjects) })
}

// Subscribe calls subscriber for every project, and project.Stores, now, and again after each change
// to one. An echo is a change that a write of this process has made. It must not block.
func (s *Store) Subscribe(subscriber func(project string, echo bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscriber = subscriber
	for _, name := range slices.Sorted(maps.Keys(s.projects)) {
		s.onChange(name)
	}
	s.onChange(project.Stores)
}

func (s *Store) onChange(name string) { s.subscriber(name, s.echoing) }

// Expect notes a request that has been admitted and may commit at any moment.
func (s *Store) Expect(name string, request project.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.holdingsOf(name).requests
	if known, ok := requests[request.Object]; !ok || known.Until.Before(request.Until) {
		requests[request.Object] = request
	}
}

func (s *Store) holdingsOf(name string) *holdings {
	held := s.projects[name]
	if held == nil {
		held = &holdings{
			namespaces: sets.New[string](),
			policies:   sets.New[project.Ref](),
			bindings:   map[string]map[string]*project.Binding{},
			removals:   map[project.Ref]project.Removal{},
			requests:   map[project.Ref]project.Request{},
		}
		s.projects[name] = held
	}
	return held
}
