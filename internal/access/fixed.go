package access

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Fixed returns a Checker that needs no cluster: for it, everyone has every right, or nobody has any.
func Fixed(allowed bool) *Checker {
	empty := toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil)
	return &Checker{live: fixedCluster{allowed: allowed}, cached: cachedRBAC{empty, empty, empty, &RoleBindings{}}}
}

// fixedCluster gives every review one answer. A Checker then calls nothing else.
type fixedCluster struct {
	client.Client
	allowed bool
}

func (c fixedCluster) Create(_ context.Context, review client.Object, _ ...client.CreateOption) error {
	review.(*authorizationv1.SubjectAccessReview).Status.Allowed = c.allowed
	return nil
}
