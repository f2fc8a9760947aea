package access

import (
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const subjectIndex = "subject"

// index declares the informers that covers reads.
func index(ctx context.Context, informers cache.Informers) error {
	for _, kind := range []client.Object{&rbacv1.Role{}, &rbacv1.ClusterRole{}, &rbacv1.RoleBinding{}} {
		if _, err := informers.GetInformer(ctx, kind); err != nil {
			return fmt.Errorf("watching %T: %w", kind, err)
		}
	}
	return informers.IndexField(ctx, &rbacv1.ClusterRoleBinding{}, subjectIndex, func(object client.Object) []string {
		return subjectKeys(object.(*rbacv1.ClusterRoleBinding).Subjects, "")
	})
}

// rbacReader reads RBAC objects. The two kinds differ in how they find a person's ClusterRoleBindings.
type rbacReader interface {
	client.Reader
	selections(person []string) []client.ListOption
}

type cachedRBAC struct{ client.Reader }

func (cachedRBAC) selections(person []string) []client.ListOption {
	var selections []client.ListOption
	for _, key := range person {
		selections = append(selections, client.MatchingFields{subjectIndex: key})
	}
	return selections
}

type liveRBAC struct{ client.Reader }

func (liveRBAC) selections([]string) []client.ListOption {
	return []client.ListOption{&client.ListOptions{}}
}

// covers reports whether the person's RBAC rules in the namespace include all of the role's.
func (c *Checker) covers(ctx context.Context, reader rbacReader, person authenticationv1.UserInfo, clusterRole, namespace string) (bool, error) {
	var wanted rbacv1.ClusterRole
	if err := reader.Get(ctx, client.ObjectKey{Name: clusterRole}, &wanted); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	roles, err := rolesOf(ctx, reader, person, namespace)
	if err != nil {
		return false, err
	}
	var held []rbacv1.PolicyRule
	question := versionOf(&wanted)
	for _, role := range roles {
		if role.Kind == "ClusterRole" && role.Name == clusterRole {
			return true, nil
		}
		rules, version, err := rulesOf(ctx, reader, role, namespace)
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		held, question = append(held, rules...), question+version
	}
	if covered, known := c.comparisons.Get(question); known {
		return covered.(bool), nil
	}
	covered, _ := validation.Covers(held, wanted.Rules)
	c.comparisons.Add(question, covered)
	return covered, nil
}

func versionOf(role client.Object) string {
	return string(role.GetUID()) + "@" + role.GetResourceVersion() + " "
}

// rolesOf lists the roles that the person holds in the namespace, those bound in it first.
func rolesOf(ctx context.Context, reader rbacReader, person authenticationv1.UserInfo, namespace string) ([]rbacv1.RoleRef, error) {
	keys := keysOf(person)
	var roles []rbacv1.RoleRef
	add := func(role rbacv1.RoleRef, subjects []rbacv1.Subject, namespace string) {
		if overlap(subjectKeys(subjects, namespace), keys) {
			roles = append(roles, role)
		}
	}
	if namespace != "" {
		var bindings rbacv1.RoleBindingList
		if err := reader.List(ctx, &bindings, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("listing the RoleBindings of %s: %w", namespace, err)
		}
		for _, binding := range bindings.Items {
			add(binding.RoleRef, binding.Subjects, namespace)
		}
	}
	for _, selection := range reader.selections(keys) {
		var bindings rbacv1.ClusterRoleBindingList
		if err := reader.List(ctx, &bindings, selection); err != nil {
			return nil, fmt.Errorf("listing ClusterRoleBindings: %w", err)
		}
		for _, binding := range bindings.Items {
			add(binding.RoleRef, binding.Subjects, "")
		}
	}
	return roles, nil
}

func rulesOf(ctx context.Context, reader client.Reader, ref rbacv1.RoleRef, namespace string) (rules []rbacv1.PolicyRule, version string, err error) {
	if ref.Kind == "Role" {
		var role rbacv1.Role
		err = reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &role)
		return role.Rules, versionOf(&role), err
	}
	var role rbacv1.ClusterRole
	err = reader.Get(ctx, client.ObjectKey{Name: ref.Name}, &role)
	return role.Rules, versionOf(&role), err
}

// Names reports whether any of the subjects is the person. Service accounts must name their namespace.
func Names(subjects []rbacv1.Subject, person authenticationv1.UserInfo) bool {
	return overlap(subjectKeys(subjects, ""), keysOf(person))
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(key string) bool { return slices.Contains(b, key) })
}

func keysOf(person authenticationv1.UserInfo) []string {
	keys := []string{subjectKey(rbacv1.UserKind, person.Username)}
	for _, group := range person.Groups {
		keys = append(keys, subjectKey(rbacv1.GroupKind, group))
	}
	return keys
}

// subjectKeys spells each subject as the user or group that it matches. A service account with no
// namespace belongs to the binding's.
func subjectKeys(subjects []rbacv1.Subject, namespace string) []string {
	keys := make([]string, len(subjects))
	for i, subject := range subjects {
		keys[i] = subjectKey(subject.Kind, subject.Name)
		if subject.Kind == rbacv1.ServiceAccountKind {
			if subject.Namespace == "" {
				subject.Namespace = namespace
			}
			keys[i] = subjectKey(rbacv1.UserKind, serviceaccount.MakeUsername(subject.Namespace, subject.Name))
		}
	}
	return keys
}

func subjectKey(kind, name string) string { return kind + ":" + name }
