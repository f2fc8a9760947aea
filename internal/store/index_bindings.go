package store

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/project"
)

// This file files bindings under their projects. Its callers hold the lock.

func (s *Store) setBinding(ref project.Ref, object *rbacv1.RoleBinding, seen time.Time) {
	old := s.bindings[ref.Namespace][ref.Name]
	var binding *project.Binding
	if object != nil && project.Concerns(object) {
		binding = s.readBinding(object)
		if binding.Seen = seen; old != nil && old.UID == binding.UID && old.IsGrant() == binding.IsGrant() && old.Annotations[project.StampAnnotation] == binding.Annotations[project.StampAnnotation] {
			binding.Seen = old.Seen
		}
	}
	if file(s.bindings, ref.Namespace, ref.Name, binding); old != nil {
		s.shelve(old, nil)
	}
	if binding != nil {
		s.shelve(binding, binding)
	}
	if old.IsGrant() && (binding == nil || binding.ResourceVersion != old.ResourceVersion) {
		s.holdingsOf(old.Project).retracted = time.Now()
	}
	unsharedAt := ""
	if object != nil && binding == nil {
		unsharedAt = object.ResourceVersion
	}
	s.remember(ref, old, binding, unsharedAt, seen)
}

// shelve puts value, or nothing, in the binding's place.
func (s *Store) shelve(place, value *project.Binding) {
	if place.Project == "" {
		file(s.loose, place.Namespace, place.Name, value)
		for _, owner := range projectsOf(s.namespaces[place.Namespace]) {
			s.onChange(owner)
		}
		return
	}
	held, name := s.holdingsOf(place.Project), project.CopyName(place.Ref())
	// A copy in its own source's namespace would take the source's place.
	if taken := held.binding(name, place.Namespace); taken != nil && taken.Name != place.Name && place.Copy {
		return
	}
	held.setBinding(name, place.Namespace, value)
	if value.IsGrant() && value.Role == project.Owner && !value.Shared {
		if s.owned[value.Subject] == nil {
			s.owned[value.Subject] = sets.New[string]()
		}
		s.owned[value.Subject].Insert(value.Project)
	}
	s.onChange(place.Project)
}

func file(shelves map[string]map[string]*project.Binding, outer, inner string, binding *project.Binding) {
	if binding == nil {
		if delete(shelves[outer], inner); len(shelves[outer]) == 0 {
			delete(shelves, outer)
		}
		return
	}
	if shelves[outer] == nil {
		shelves[outer] = map[string]*project.Binding{}
	}
	shelves[outer][inner] = binding
}

// remember notes a removal for the plan, and tells OnGrant of a request that has committed.
func (s *Store) remember(ref project.Ref, old, binding *project.Binding, unsharedAt string, seen time.Time) {
	if revoked := old.IsGrant() && !binding.IsGrant(); old != nil && old.Project != "" && (binding == nil || revoked) {
		held := s.holdingsOf(old.Project)
		earlier := held.removals.values[ref]
		held.removals.edit()[ref] = project.Removal{UID: old.UID, At: seen, Version: unsharedAt, WasGrant: revoked || (earlier.UID == old.UID && earlier.WasGrant)}
		if request := held.requests.values[ref]; revoked && request.Removes && request.Explains(old.UID, seen) {
			s.OnGrant(request, old, project.Removed)
		}
	}
	if binding.IsGrant() && !old.IsGrant() {
		held := s.holdingsOf(binding.Project)
		// An earlier revocation says nothing of the copies of this grant.
		for removed, removal := range held.removals.values {
			if removal.WasGrant && removed.Name == ref.Name {
				removal.WasGrant = false
				held.removals.edit()[removed] = removal
			}
		}
		if request := held.requests.values[ref]; !request.Removes && request.Explains(binding.UID, seen) {
			s.OnGrant(request, binding, project.Added)
		}
	}
}
