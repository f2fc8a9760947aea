package access

import (
	"cmp"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// Names reports whether any of the subjects is the person. Service accounts must name their namespace.
func Names(subjects []rbacv1.Subject, person authenticationv1.UserInfo) bool {
	return names(subjects, "", person)
}

func names(subjects []rbacv1.Subject, namespace string, person authenticationv1.UserInfo) bool {
	return slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool {
		kind, name := identity(subject, namespace)
		return kind == rbacv1.UserKind && name == person.Username || kind == rbacv1.GroupKind && slices.Contains(person.Groups, name)
	})
}

// identity is the user or group that a subject matches. A service account with no namespace belongs to the binding's.
func identity(subject rbacv1.Subject, namespace string) (kind, name string) {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return rbacv1.UserKind, serviceaccount.MakeUsername(cmp.Or(subject.Namespace, namespace), subject.Name)
	}
	return subject.Kind, subject.Name
}

func keysOf(person authenticationv1.UserInfo) []string {
	keys := []string{subjectKey(rbacv1.UserKind, person.Username)}
	for _, group := range person.Groups {
		keys = append(keys, subjectKey(rbacv1.GroupKind, group))
	}
	return keys
}

func subjectKeys(subjects []rbacv1.Subject, namespace string) []string {
	keys := make([]string, len(subjects))
	for i, subject := range subjects {
		keys[i] = subjectKey(identity(subject, namespace))
	}
	return keys
}

func subjectKey(kind, name string) string { return kind + ":" + name }
