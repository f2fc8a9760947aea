package store

// This file lets the objects that a project has in each namespace share their contents, which is
// safe as nothing changes a cached object.

import (
	"maps"

	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"glowpod.dev/guard/internal/project"
)

// This many different objects of a kind are remembered, of up to this many bytes.
const twins, twinSize = 4096, 4096

// Compacting returns a cache transform that drops managed fields, and the labels and annotations of
// RBAC objects that are read only for the rights they give.
func Compacting() toolscache.TransformFunc {
	recent := lru.New(twins)
	return func(item any) (any, error) {
		object, ok := item.(project.Object)
		if !ok || object.GetManagedFields() == nil {
			return item, nil // it may have been here before, and be in use
		}
		object.SetManagedFields(nil)
		switch object := object.(type) {
		case *rbacv1.Role, *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
			keepRightsOnly(object)
		case *networkingv1.NetworkPolicy:
			sharePolicy(recent, object)
		}
		return object, nil
	}
}

func keepRightsOnly(object project.Object) {
	object.SetLabels(nil)
	object.SetAnnotations(nil)
	object.SetOwnerReferences(nil)
}

func sharePolicy(recent *lru.Cache, policy *networkingv1.NetworkPolicy) {
	type likeness struct {
		project, name string
		rules         project.Digest
	}
	if policy.Labels[project.Label] == "" || policy.Size() > twinSize {
		return
	}
	key := likeness{policy.Labels[project.Label], policy.Name, project.DigestOf(policy)}
	if known, ok := recent.Get(key); ok {
		twin := known.(*networkingv1.NetworkPolicy)
		if policy.Name, policy.Spec = twin.Name, twin.Spec; maps.Equal(policy.Labels, twin.Labels) {
			policy.Labels = twin.Labels
		}
	}
	recent.Add(key, policy)
}

// compactBinding may change its argument.
func (s *Store) compactBinding(object *rbacv1.RoleBinding) *rbacv1.RoleBinding {
	if !project.Concerns(object) {
		keepRightsOnly(object)
	}
	return s.readBinding(object).Object()
}

func (s *Store) readBinding(object *rbacv1.RoleBinding) *project.Binding {
	known, _ := s.recentContents.Get(object.Name)
	earlier, _ := known.(*project.Contents)
	binding := s.Cluster.ReadBindingLike(object, earlier)
	if binding.Contents != earlier && object.Size() <= twinSize {
		s.recentContents.Add(binding.Name, binding.Contents)
	}
	return binding
}
