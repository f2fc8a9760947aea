package access

import (
	"context"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rbacReader reads roles and bindings, from the cache or live.
type rbacReader interface {
	// rolesOf lists the roles that a namespace's bindings give the person, or for "" the cluster's.
	rolesOf(ctx context.Context, person authenticationv1.UserInfo, namespace string) ([]rbacv1.RoleRef, error)
	// rulesOf returns the zero value if there is no such role.
	rulesOf(ctx context.Context, ref rbacv1.RoleRef, namespace string) (roleRules, error)
}

// roleRules are a role's, at one version of it.
type roleRules struct {
	rules   []rbacv1.PolicyRule
	version string
}

func versioned(role client.Object, rules []rbacv1.PolicyRule) roleRules {
	if role.GetUID() == "" {
		return roleRules{}
	}
	return roleRules{rules, string(role.GetUID()) + "@" + role.GetResourceVersion() + " "}
}

const subjectIndex = "subject"

// cachedRBAC reads the informers' own indexes, as a client's List would copy each object.
type cachedRBAC struct {
	roles, clusterRoles, clusterBindings toolscache.Indexer
	bindings                             *RoleBindings
}

func newCachedRBAC(ctx context.Context, informers cache.Informers, bindings *RoleBindings) (cachedRBAC, error) {
	var errs []error
	indexer := func(kind client.Object, indexers toolscache.Indexers) toolscache.Indexer {
		informer, err := informers.GetInformer(ctx, kind)
		if err != nil {
			errs = append(errs, fmt.Errorf("watching %T: %w", kind, err))
			return nil
		}
		errs = append(errs, informer.AddIndexers(indexers))
		return informer.(toolscache.SharedIndexInformer).GetIndexer()
	}
	cached := cachedRBAC{
		roles:        indexer(&rbacv1.Role{}, nil),
		clusterRoles: indexer(&rbacv1.ClusterRole{}, nil),
		bindings:     bindings,
		clusterBindings: indexer(&rbacv1.ClusterRoleBinding{}, toolscache.Indexers{subjectIndex: func(item any) ([]string, error) {
			return subjectKeys(item.(*rbacv1.ClusterRoleBinding).Subjects, ""), nil
		}}),
	}
	return cached, errors.Join(errs...)
}

func (c cachedRBAC) rolesOf(_ context.Context, person authenticationv1.UserInfo, namespace string) (roles []rbacv1.RoleRef, _ error) {
	if namespace != "" {
		return c.bindings.rolesOf(person, namespace), nil
	}
	for _, key := range keysOf(person) {
		items, _ := c.clusterBindings.ByIndex(subjectIndex, key) // fails only for an index that was never added
		for _, item := range items {
			roles = append(roles, item.(*rbacv1.ClusterRoleBinding).RoleRef)
		}
	}
	return roles, nil
}

func (c cachedRBAC) rulesOf(_ context.Context, ref rbacv1.RoleRef, namespace string) (roleRules, error) {
	indexer, key := c.clusterRoles, ref.Name
	if ref.Kind == "Role" {
		indexer, key = c.roles, namespace+"/"+ref.Name
	}
	item, _, err := indexer.GetByKey(key)
	switch role := item.(type) {
	case *rbacv1.Role:
		return versioned(role, role.Rules), nil
	case *rbacv1.ClusterRole:
		return versioned(role, role.Rules), nil
	}
	return roleRules{}, err
}

type liveRBAC struct{ client.Reader }

func (l liveRBAC) rolesOf(ctx context.Context, person authenticationv1.UserInfo, namespace string) (roles []rbacv1.RoleRef, err error) {
	var local rbacv1.RoleBindingList
	var everywhere rbacv1.ClusterRoleBindingList
	if namespace == "" {
		err = l.List(ctx, &everywhere)
	} else {
		err = l.List(ctx, &local, client.InNamespace(namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("listing bindings: %w", err)
	}
	for _, binding := range local.Items {
		if names(binding.Subjects, namespace, person) {
			roles = append(roles, binding.RoleRef)
		}
	}
	for _, binding := range everywhere.Items {
		if names(binding.Subjects, "", person) {
			roles = append(roles, binding.RoleRef)
		}
	}
	return roles, nil
}

func (l liveRBAC) rulesOf(ctx context.Context, ref rbacv1.RoleRef, namespace string) (roleRules, error) {
	if ref.Kind == "Role" {
		var role rbacv1.Role
		err := l.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &role)
		return versioned(&role, role.Rules), client.IgnoreNotFound(err)
	}
	var role rbacv1.ClusterRole
	err := l.Get(ctx, client.ObjectKey{Name: ref.Name}, &role)
	return versioned(&role, role.Rules), client.IgnoreNotFound(err)
}
