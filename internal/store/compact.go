package store

import (
	"maps"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"glowpod.dev/guard/internal/project"
)

// Compacting remembers this many different objects, of up to this many bytes.
const twins, twinSize = 4096, 4096

// Compacting returns a cache transform that drops managed fields, and the labels and annotations of
// RBAC objects that are read only for the rights they give. It also lets the objects that a
// project has in each namespace share their contents, which is safe as nothing changes a cached object.
func Compacting() toolscache.TransformFunc {
	type likeness struct {
		project, name string
		rules         project.Digest
	}
	recent := lru.New(twins)
	return func(item any) (any, error) {
		object, ok := item.(project.Object)
		if !ok || object.GetManagedFields() == nil {
			return item, nil // it may have been here before, and be in use
		}
		object.SetManagedFields(nil)
		if givesRightsOnly(object) {
			object.SetLabels(nil)
			object.SetAnnotations(nil)
			object.SetOwnerReferences(nil)
		}
		key := likeness{project: object.GetLabels()[project.Label], name: object.GetName()}
		if sized, ok := object.(interface{ Size() int }); !ok || key.project == "" || object.GetNamespace() == "" || sized.Size() > twinSize {
			return object, nil
		}
		if policy, ok := object.(*networkingv1.NetworkPolicy); ok {
			key.rules = project.DigestOf(policy)
		}
		twin, _ := recent.Get(key)
		switch object := object.(type) {
		case *rbacv1.RoleBinding:
			if twin, ok := twin.(*rbacv1.RoleBinding); ok && twin.RoleRef == object.RoleRef && slices.Equal(twin.Subjects, object.Subjects) {
				object.RoleRef, object.Subjects = twin.RoleRef, twin.Subjects
				shareMetadata(&object.ObjectMeta, &twin.ObjectMeta)
			}
		case *networkingv1.NetworkPolicy:
			if twin, ok := twin.(*networkingv1.NetworkPolicy); ok {
				object.Spec = twin.Spec
				shareMetadata(&object.ObjectMeta, &twin.ObjectMeta)
			}
		}
		recent.Add(key, object)
		return object, nil
	}
}

func givesRightsOnly(object project.Object) bool {
	switch object := object.(type) {
	case *rbacv1.RoleBinding:
		return !project.Concerns(object)
	case *rbacv1.Role, *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
		return true
	}
	return false
}

func shareMetadata(object, twin *metav1.ObjectMeta) {
	object.Name = twin.Name
	if maps.Equal(object.Labels, twin.Labels) {
		object.Labels = twin.Labels
	}
	if maps.Equal(object.Annotations, twin.Annotations) {
		object.Annotations = twin.Annotations
	}
}
