// Package access answers "could this person do that?" as the API server would, without
// impersonating anyone.
package access

import (
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
)

// Checker asks the API server, and reads RBAC objects where no review gives the answer.
type Checker struct {
	// TrustsCache takes a "yes" about bindings from the cache alone. It is for a pass that another follows.
	TrustsCache bool
	// live makes the reviews, and confirms a "no" that came from the cache.
	live   client.Client
	cached cachedRBAC
}

// New returns a Checker. The cache must not have started yet, and it and the bindings must be full before the first question.
func New(ctx context.Context, live client.Client, informers cache.Informers, bindings *RoleBindings) (*Checker, error) {
	cached, err := newCachedRBAC(ctx, informers, bindings)
	return &Checker{live: live, cached: cached}, err
}

// CanOnProject reports whether the person has a verb on one project, or on all if the name is empty.
func (c *Checker) CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, project string) (bool, error) {
	return c.can(ctx, person, authorizationv1.ResourceAttributes{Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: "projects", Name: project})
}

// CannotBind returns some of the namespaces in which the person could not create a RoleBinding
// to the ClusterRole, and none if they could in all. The empty name stands for every namespace.
func (c *Checker) CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error) {
	if privileged(person) {
		return nil, nil
	}
	cached, live := newHolder(ctx, c.cached, person), newHolder(ctx, liveRBAC{c.live}, person)
	guess := func(ctx context.Context, namespace string) (bool, error) {
		if ok, err := cached.mayOnBindings(ctx, "create", namespace); !ok {
			return false, err
		}
		return cached.coversRole(ctx, clusterRole, namespace)
	}
	// This follows the API server: `create`, and then either `bind` or rules that cover the role's.
	return c.lacking(ctx, namespaces, guess, func(ctx context.Context, namespace string) (bool, error) {
		if ok, err := c.can(ctx, person, onBindings("create", namespace, "")); !ok {
			return false, err
		}
		if ok, err := cached.coversRole(ctx, clusterRole, namespace); ok || err != nil {
			return ok, err
		}
		ok, err := c.can(ctx, person, authorizationv1.ResourceAttributes{
			Verb: "bind", Group: rbacv1.GroupName, Version: "*", Resource: "clusterroles", Namespace: namespace, Name: clusterRole,
		})
		if ok || err != nil || namespace == "" {
			return ok, err
		}
		return live.coversRole(ctx, clusterRole, namespace)
	})
}

// CannotDelete returns some of the namespaces in which the person could not delete the named
// RoleBinding, and none if they could in all.
func (c *Checker) CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error) {
	if privileged(person) {
		return nil, nil
	}
	cached := newHolder(ctx, c.cached, person)
	return c.lacking(ctx, namespaces, func(ctx context.Context, namespace string) (bool, error) {
		return cached.mayOnBindings(ctx, "delete", namespace)
	}, func(ctx context.Context, namespace string) (bool, error) {
		return c.can(ctx, person, onBindings("delete", namespace, binding))
	})
}

// privileged is true of the group that the API server lets pass before it asks any authorizer.
func privileged(person authenticationv1.UserInfo) bool {
	return slices.Contains(person.Groups, user.SystemPrivilegedGroup)
}

func onBindings(verb, namespace, name string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{
		Verb: verb, Group: rbacv1.GroupName, Version: "v1", Resource: "rolebindings", Namespace: namespace, Name: name,
	}
}

func (c *Checker) can(ctx context.Context, person authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) (bool, error) {
	if privileged(person) {
		return true, nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: person.Username, Groups: person.Groups, UID: person.UID, ResourceAttributes: &action,
		Extra: make(map[string]authorizationv1.ExtraValue, len(person.Extra)),
	}}
	for key, values := range person.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := c.live.Create(ctx, review); err != nil {
		return false, fmt.Errorf("asking whether %q may %s %s: %w", person.Username, action.Verb, action.Resource, err)
	}
	return review.Status.Allowed, nil
}
