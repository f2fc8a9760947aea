package store

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// This file keeps track of policies, and of what one project's policies take from others. Its callers hold the lock.

func (s *Store) setPolicy(ref project.Ref, object project.Object) {
	policies := s.policies[ref.Namespace]
	if old := policies.Get(ref); old != nil && old.Project != "" {
		s.holdingsOf(old.Project).count(ref.Namespace, -1)
	}
	var policy *project.Policy
	if object != nil {
		if policy = project.ReadPolicy(object); policy.Project != "" {
			s.holdingsOf(policy.Project).count(ref.Namespace, 1)
			s.onChange(policy.Project)
		}
	}
	if s.policies[ref.Namespace] = policies.With(ref, policy); s.policies[ref.Namespace] == nil {
		delete(s.policies, ref.Namespace)
	}
	for _, owner := range projectsOf(s.namespaces[ref.Namespace]) {
		s.onChange(owner)
	}
	s.touchStore(ref.Namespace)
}

func (s *Store) touchStore(namespace string) {
	if slices.Contains(s.stores, namespace) {
		s.onChange(project.Stores)
	}
}

func (s *Store) setSettings(name string, settings *v1alpha1.Project) {
	held := s.holdingsOf(name)
	for _, ref := range allowedBy(held.settings) {
		if s.allowers[ref].Delete(name); len(s.allowers[ref]) == 0 {
			delete(s.allowers, ref)
		}
	}
	for _, ref := range allowedBy(settings) {
		s.allowers[ref] = s.allowers[ref].Union(sets.New(name))
	}
	held.settings = settings
	s.onChange(name)
	s.noteExistence(name)
}

func allowedBy(settings *v1alpha1.Project) []project.Ref {
	var refs []project.Ref
	for _, name := range network.Of(settings).AllowFromProjects {
		refs = append(refs, project.OutlineRef(name))
	}
	for _, name := range network.Of(settings).AllowFromNamespaces {
		refs = append(refs, project.NamespaceRef(name))
	}
	return refs
}

// noteExistence tells the projects that allow this one, and the stores, when it begins or ends.
func (s *Store) noteExistence(name string) {
	held := s.projects[name]
	if held == nil {
		return
	}
	exists := held.settings != nil
	for namespace := range held.namespaces {
		if exists = exists || s.namespaces[namespace].Project == name; exists {
			break
		}
	}
	if exists == s.existing.Has(name) {
		return
	}
	if s.existing.Delete(name); exists {
		s.existing.Insert(name)
	}
	for allower := range s.allowers[project.OutlineRef(name)] {
		s.onChange(allower)
	}
	s.onChange(project.Stores)
}
