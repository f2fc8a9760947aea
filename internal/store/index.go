package store

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// This file files objects under their projects. Its callers hold the lock.

func (s *Store) include(state *project.State, name string) {
	if state.Namespaces[name] != nil {
		return
	}
	if namespace := s.namespaces[name]; namespace != nil {
		state.Namespaces[name] = namespace
	}
	for _, policyName := range network.PolicyNames {
		ref := project.PolicyRef(name, policyName)
		if policy := s.policies[ref]; policy != nil {
			state.Policies[ref] = policy
		}
	}
}

func (s *Store) current(ref project.Ref) project.Object {
	switch ref.Kind {
	case project.KindNamespace:
		if namespace := s.namespaces[ref.Namespace]; namespace != nil {
			return namespace.Namespace
		}
	case project.KindPolicy:
		if policy := s.policies[ref]; policy != nil {
			return policy.NetworkPolicy
		}
	default:
		if held := s.projects[project.OfBindingName(ref.Name)]; held != nil && held.bindings[ref.Name][ref.Namespace] != nil {
			return held.bindings[ref.Name][ref.Namespace].RoleBinding
		}
	}
	return nil
}

// set stores the object, or forgets it if it is nil. seen is zero during the first listing.
func (s *Store) set(ref project.Ref, object project.Object, seen time.Time) {
	switch ref.Kind {
	case project.KindNamespace:
		namespace, _ := object.(*corev1.Namespace)
		s.setNamespace(ref.Namespace, namespace, seen)
	case project.KindPolicy:
		policy, _ := object.(*networkingv1.NetworkPolicy)
		s.setPolicy(ref, policy)
	default:
		binding, _ := object.(*rbacv1.RoleBinding)
		s.setBinding(ref, binding, seen)
	}
}

func (s *Store) setNamespace(name string, object *corev1.Namespace, seen time.Time) {
	old := s.namespaces[name]
	delete(s.namespaces, name)
	for _, owner := range projectsOf(old) {
		s.holdingsOf(owner).namespaces.Delete(name)
		s.onChange(owner)
	}
	// A project's policies may be here for a join that has now been overtaken.
	for _, policyName := range network.PolicyNames {
		if policy := s.policies[project.PolicyRef(name, policyName)]; policy != nil && policy.Project != "" {
			s.onChange(policy.Project)
		}
	}
	if object == nil {
		return
	}
	namespace := s.Cluster.ReadNamespace(object)
	if namespace.Seen = seen; old != nil && old.UID == namespace.UID && old.Project == namespace.Project {
		namespace.Seen = old.Seen
	}
	s.namespaces[name] = namespace
	for _, owner := range projectsOf(namespace) {
		s.holdingsOf(owner).namespaces.Insert(name)
		s.onChange(owner)
	}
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

func (s *Store) setPolicy(ref project.Ref, object *networkingv1.NetworkPolicy) {
	if old := s.policies[ref]; old != nil && old.Project != "" {
		s.holdingsOf(old.Project).policies.Delete(ref)
	}
	delete(s.policies, ref)
	if object != nil {
		policy := project.ReadPolicy(object)
		if s.policies[ref] = policy; policy.Project != "" {
			s.holdingsOf(policy.Project).policies.Insert(ref)
			s.onChange(policy.Project)
		}
	}
	for _, owner := range projectsOf(s.namespaces[ref.Namespace]) {
		s.onChange(owner)
	}
}

func (s *Store) setBinding(ref project.Ref, object *rbacv1.RoleBinding, seen time.Time) {
	owner := project.OfBindingName(ref.Name)
	held := s.holdingsOf(owner)
	old := held.bindings[ref.Name][ref.Namespace]

	var binding *project.Binding
	if object != nil {
		binding = s.Cluster.ReadBinding(object)
		if binding.Seen = seen; old != nil && old.UID == binding.UID && old.IsGrant() == binding.IsGrant() {
			binding.Seen = old.Seen
		}
		if held.bindings[ref.Name] == nil {
			held.bindings[ref.Name] = map[string]*project.Binding{}
		}
		held.bindings[ref.Name][ref.Namespace] = binding
	} else if delete(held.bindings[ref.Name], ref.Namespace); len(held.bindings[ref.Name]) == 0 {
		delete(held.bindings, ref.Name)
	}

	revoked := old.IsGrant() && !binding.IsGrant()
	if old != nil && (binding == nil || revoked) {
		earlier := held.removals[ref]
		held.removals[ref] = project.Removal{UID: old.UID, At: seen, WasGrant: revoked || (earlier.UID == old.UID && earlier.WasGrant)}
	}
	if request := held.requests[ref]; request.User != "" && seen.Before(request.Until) {
		if revoked && request.Removes && request.UID == old.UID {
			s.OnGrant(request, old, project.Removed)
		} else if binding.IsGrant() && !old.IsGrant() && !request.Removes && request.UID == binding.UID {
			s.OnGrant(request, binding, project.Added)
		}
	}
	s.onChange(owner)
}
