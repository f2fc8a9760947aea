package store

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

// This file files objects under their projects. Its callers hold the lock.

func (s *Store) current(ref project.Ref) project.Object {
	switch ref.Kind {
	case project.KindNamespace:
		if namespace := s.namespaces[ref.Namespace]; namespace != nil {
			return namespace.Namespace
		}
	case project.KindPolicy, project.KindCiliumPolicy:
		if policy := s.policies[ref.Namespace].Get(ref); policy != nil {
			return policy.Object
		}
	case project.KindSettings:
		if held := s.projects[ref.Name]; held != nil && held.settings != nil {
			return held.settings
		}
	default:
		if binding := s.bindings[ref.Namespace][ref.Name]; binding != nil {
			return binding.Object()
		}
	}
	return nil
}

// set stores the object, or forgets it if it is nil. seen is zero during the first listing.
func (s *Store) set(ref project.Ref, object project.Object, seen time.Time, why cause) {
	if s.cause = why; why == ownWrite && s.bearsOnOthers(ref, object) {
		s.cause = elsewhere
	}
	defer func() { s.cause = elsewhere }()
	switch ref.Kind {
	case project.KindNamespace:
		namespace, _ := object.(*corev1.Namespace)
		s.setNamespace(ref.Namespace, namespace, seen)
	case project.KindPolicy, project.KindCiliumPolicy:
		s.setPolicy(ref, object)
	case project.KindSettings:
		settings, _ := object.(*v1alpha1.Project)
		s.setSettings(ref.Name, settings)
	default:
		binding, _ := object.(*rbacv1.RoleBinding)
		s.setBinding(ref, binding, seen)
	}
}

// bearsOnOthers reports whether other projects' plans may depend on the change: no write of theirs will wake them.
func (s *Store) bearsOnOthers(ref project.Ref, object project.Object) bool {
	if ref.Kind != project.KindNamespace {
		return ref.Kind == project.KindSettings
	}
	old := s.namespaces[ref.Namespace]
	return old == nil || object == nil || len(old.Left) > 0 || old.Project != object.GetLabels()[project.Label]
}

func (s *Store) setNamespace(name string, object *corev1.Namespace, seen time.Time) {
	old := s.namespaces[name]
	delete(s.namespaces, name)
	for _, owner := range projectsOf(old) {
		s.holdingsOf(owner).namespaces.Delete(name)
		s.onChange(owner)
	}
	for _, prefix := range project.Prefixes(name) {
		if held := s.projects[prefix]; held != nil && held.settings != nil {
			s.onChange(prefix) // it may list this namespace
		}
	}
	// A project's policies may be here for a join that has now been overtaken.
	for _, policy := range s.policies[name].All() {
		if policy.Project != "" {
			s.onChange(policy.Project)
		}
	}
	s.touchStore(name)
	if old != nil && old.Project != "" {
		defer s.noteDeparture(old)
	}
	if object == nil {
		return
	}
	namespace := s.Cluster.ReadNamespace(object)
	if namespace.Seen = seen; old != nil && old.UID == namespace.UID && old.Project == namespace.Project && old.In(old.Project) == namespace.In(old.Project) {
		namespace.Seen = old.Seen
	}
	s.namespaces[name] = namespace
	for _, owner := range projectsOf(namespace) {
		s.holdingsOf(owner).namespaces.Insert(name)
		s.onChange(owner)
	}
	s.noteExistence(namespace.Project)
}

// noteDeparture takes a namespace as it was before a change, which may have taken it out of its project.
func (s *Store) noteDeparture(old *project.Namespace) {
	if !s.namespaces[old.Name].In(old.Project) {
		s.holdingsOf(old.Project).retracted = time.Now()
	}
	s.noteExistence(old.Project)
}

func projectsOf(namespace *project.Namespace) []string {
	if namespace == nil {
		return nil
	}
	if namespace.Project == "" {
		return namespace.Left
	}
	return append([]string{namespace.Project}, namespace.Left...)
}
