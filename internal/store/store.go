// Package store keeps each project's state in memory. Watches feed it, and so do the guard's own
// writes and live reads, so that it never lags behind what this process already knows.
package store

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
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
	// recentContents holds, by name, those of the last binding that was read.
	recentContents *lru.Cache

	mu         sync.RWMutex
	namespaces map[string]*project.Namespace
	policies   map[string]*project.Policies
	// bindings holds them by namespace and name, and loose those that name no project of their own.
	bindings, loose map[string]map[string]*project.Binding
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
	// subscriber hears of each change, unless cause, which is that of the change under way, is confirmation.
	subscriber func(project string, echo bool)
	cause      cause
}

// cause says how much a change can mean to a plan.
type cause int

const (
	elsewhere cause = iota
	// ownWrite is an echo: the plan that asked for the write has foreseen it.
	ownWrite
	// confirmation is a watch's event for what the store holds already.
	confirmation
)

// New returns an empty store that makes its live reads through live.
func New(cluster *project.Cluster, live client.Reader) *Store {
	return &Store{
		Cluster:        cluster,
		OnGrant:        func(project.Request, *project.Binding, project.Change) {},
		live:           live,
		stores:         cluster.Network.StoreNamespaces(),
		recentContents: lru.New(twins),
		ready:          make(chan struct{}),
		namespaces:     map[string]*project.Namespace{},
		policies:       map[string]*project.Policies{},
		existing:       sets.New[string](),
		allowers:       map[project.Ref]sets.Set[string]{},
		bindings:       map[string]map[string]*project.Binding{},
		loose:          map[string]map[string]*project.Binding{},
		owned:          map[project.Subject]sets.Set[string]{},
		projects:       map[string]*holdings{},
		ahead:          map[project.Ref]news{},
		subscriber:     func(string, bool) {},
	}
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

// Projects lists, in no order, those that exist.
func (s *Store) Projects() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.existing.UnsortedList()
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
	return slices.DeleteFunc(sets.List(candidates), func(name string) bool { return s.State(name).OwnerAmong(subjects) == nil })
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

func (s *Store) onChange(name string) {
	if s.cause != confirmation {
		s.subscriber(name, s.cause == ownWrite)
	}
}

// Expect notes a request that has been admitted and may commit at any moment.
func (s *Store) Expect(name string, request project.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.holdingsOf(name).requests.edit()
	if known, ok := requests[request.Object]; !ok || known.Until.Before(request.Until) {
		requests[request.Object] = request
	}
}
