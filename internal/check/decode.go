package check

// This file does what the API server does to an object before it calls a webhook.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/manifest"
	"glowpod.dev/guard/internal/project"
)

// kind is one that the guard reviews.
type kind struct {
	schema.GroupVersionKind
	empty      project.Object
	namespaced bool
	validName  validation.ValidateNameFunc
}

// kinds are in the order in which they are judged: each may depend on those before it.
var kinds = []*kind{
	{v1alpha1.GroupVersion.WithKind("Project"), &v1alpha1.Project{}, false, validation.NameIsDNSSubdomain},
	{corev1.SchemeGroupVersion.WithKind("Namespace"), &corev1.Namespace{}, false, validation.ValidateNamespaceName},
	{networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"), &networkingv1.NetworkPolicy{}, true, validation.NameIsDNSSubdomain},
	{rbacv1.SchemeGroupVersion.WithKind("RoleBinding"), &rbacv1.RoleBinding{}, true, isPathSegment},
	// It has the fields of a RoleBinding, and the rules read it as one.
	{rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), &rbacv1.RoleBinding{}, false, isPathSegment},
}

func isPathSegment(name string, _ bool) []string { return content.IsPathSegmentName(name) }

// kindOf returns nil for an object that is none of the guard's business, such as Calico's
// NetworkPolicy. So that a slip does not pass unseen, it also returns the likely kind for a wrong
// case, a plural, a wrong group of Kubernetes' or Glowpod's, and an unknown kind of RBAC's or the guard's.
func kindOf(object manifest.Object) *kind {
	group := object.GroupVersionKind().Group
	nearGroup := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || strings.Contains(group, "glowpod")
	for _, k := range kinds {
		plural, _ := meta.UnsafeGuessKindToResource(k.GroupVersionKind)
		if nearGroup && (strings.EqualFold(object.Kind, k.Kind) || strings.EqualFold(object.Kind, plural.Resource)) {
			return k
		}
	}
	if group == v1alpha1.GroupVersion.Group || group == rbacv1.GroupName && object.Kind != "Role" && object.Kind != "ClusterRole" {
		return kinds[slices.IndexFunc(kinds, func(k *kind) bool { return k.Group == group })]
	}
	return nil
}

// decode returns as much of the object as it could read, also with an error.
func (k *kind) decode(source manifest.Object, namespace string) (project.Object, error) {
	object := k.empty.DeepCopyObject().(project.Object)
	unknownFields, err := json.UnmarshalStrict(source.JSON, object)
	object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	if object.SetNamespace(cmp.Or(object.GetNamespace(), namespace)); !k.namespaced {
		object.SetNamespace("")
	}
	if source.GroupVersionKind() != k.GroupVersionKind {
		return object, fmt.Errorf("no cluster serves kind %q in %q: spell them as in apiVersion %s, kind %s", source.Kind, source.APIVersion, k.GroupVersion(), k.Kind)
	}
	if err != nil && strings.HasSuffix(err.Error(), "of type string") {
		err = fmt.Errorf("%w: put the value in quotes", err)
	}
	if err := errors.Join(append(unknownFields, err)...); err != nil {
		return object, err
	}
	object.SetDeletionTimestamp(nil)
	object.SetManagedFields(nil)
	setDefaults(object)

	named := &metav1.ObjectMeta{Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	if named.Name == "" && object.GetGenerateName() != "" {
		named.Name = object.GetGenerateName() + "x"
	}
	return object, validation.ValidateObjectMeta(named, false, k.validName, field.NewPath("metadata")).ToAggregate()
}

func setDefaults(object project.Object) {
	switch o := object.(type) {
	case *corev1.Namespace:
		if o.Name != "" {
			metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
		}
	case *rbacv1.RoleBinding:
		o.RoleRef.APIGroup = cmp.Or(o.RoleRef.APIGroup, rbacv1.GroupName)
		for i, subject := range o.Subjects {
			if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
				o.Subjects[i].APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
			}
		}
	}
}
