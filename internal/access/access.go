// Package access answers "could this person do that?" as the API server would, without
// impersonating anyone.
package access

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
)

// batchSize is how many namespaces are reviewed at once.
const batchSize = 32

// Checker asks the API server, and reads RBAC objects where no review gives the answer.
type Checker struct {
	// live makes the reviews, and confirms a "no" that came from the cache.
	live  client.Client
	cache client.Reader
	// comparisons remembers which versions of roles cover which: `admin` against `edit` takes milliseconds.
	comparisons *lru.Cache
}

// New returns a Checker. The cache must not have started yet.
func New(ctx context.Context, live client.Client, cached cache.Cache) (*Checker, error) {
	return &Checker{live: live, cache: cached, comparisons: lru.New(1024)}, index(ctx, cached)
}

// CanOnProject reports whether the person has a verb on one project, or on all if the name is empty.
func (c *Checker) CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, project string) (bool, error) {
	return c.can(ctx, person, authorizationv1.ResourceAttributes{Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: "projects", Name: project})
}

// CannotBind returns some of the namespaces in which the person could not create a RoleBinding
// to the ClusterRole, and none if they could in all. The empty name stands for every namespace.
func (c *Checker) CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error) {
	return lacking(ctx, namespaces, func(ctx context.Context, namespace string) (bool, error) {
		return c.couldBind(ctx, person, clusterRole, namespace)
	})
}

// CannotDelete returns some of the namespaces in which the person could not delete the named
// RoleBinding, and none if they could in all.
func (c *Checker) CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error) {
	return lacking(ctx, namespaces, func(ctx context.Context, namespace string) (bool, error) {
		return c.can(ctx, person, onBindings("delete", namespace, binding))
	})
}

// couldBind follows the API server: `create`, and then either `bind` or rules that cover the role's.
func (c *Checker) couldBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole, namespace string) (bool, error) {
	if ok, err := c.can(ctx, person, onBindings("create", namespace, "")); !ok {
		return false, err
	}
	// The cache is asked first because it is free.
	if ok, err := c.covers(ctx, cachedRBAC{c.cache}, person, clusterRole, namespace); ok || err != nil {
		return ok, err
	}
	ok, err := c.can(ctx, person, authorizationv1.ResourceAttributes{
		Verb: "bind", Group: rbacv1.GroupName, Version: "*", Resource: "clusterroles", Namespace: namespace, Name: clusterRole,
	})
	if ok || err != nil || namespace == "" {
		return ok, err
	}
	return c.covers(ctx, liveRBAC{c.live}, person, clusterRole, namespace)
}

func onBindings(verb, namespace, name string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{
		Verb: verb, Group: rbacv1.GroupName, Version: "v1", Resource: "rolebindings", Namespace: namespace, Name: name,
	}
}

func (c *Checker) can(ctx context.Context, person authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) (bool, error) {
	// The API server lets this group pass before it asks any authorizer.
	if slices.Contains(person.Groups, user.SystemPrivilegedGroup) {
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

// lacking stops at the first batch with a "no", so that a stranger costs little in a large project.
func lacking(ctx context.Context, namespaces []string, allowed func(context.Context, string) (bool, error)) ([]string, error) {
	if len(namespaces) > 2 {
		if everywhere, err := allowed(ctx, ""); everywhere || err != nil {
			return nil, err
		}
	}
	for batch := range slices.Chunk(namespaces, batchSize) {
		answers := make([]bool, len(batch))
		group, ctx := errgroup.WithContext(ctx)
		for i, namespace := range batch {
			group.Go(func() (err error) {
				answers[i], err = allowed(ctx, namespace)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		var refused []string
		for i, ok := range answers {
			if !ok {
				refused = append(refused, batch[i])
			}
		}
		if len(refused) > 0 {
			return refused, nil
		}
	}
	return nil, nil
}
