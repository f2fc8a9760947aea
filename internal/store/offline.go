package store

import "glowpod.dev/guard/internal/project"

// Offline returns a store with no watch and no cluster behind it. It holds what is Put into it.
// cilium says whether that cluster serves Cilium's policy type.
func Offline(cluster *project.Cluster, cilium bool) *Store {
	s := New(cluster, nil)
	s.cilium = cilium
	close(s.ready)
	return s
}

// Put stores the object in an Offline store, as if it had been there from the start.
func (s *Store) Put(object project.Object) { s.watched(object, false, true) }

// Drop takes the object of this name out of an Offline store.
func (s *Store) Drop(object project.Object) { s.watched(object, true, true) }

// offline means that there is nothing newer to read.
func (s *Store) offline() bool { return s.live == nil }
