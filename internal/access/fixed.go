package access

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Fixed returns a Checker that needs no cluster: for it, everyone has every right, or nobody has any.
func Fixed(allowed bool) *Checker {
	cluster := fixedCluster{allowed: allowed}
	return &Checker{live: cluster, cache: cluster}
}

// fixedCluster has no roles, and gives every review one answer. A Checker calls nothing else.
type fixedCluster struct {
	client.Client
	allowed bool
}

func (c fixedCluster) Create(_ context.Context, review client.Object, _ ...client.CreateOption) error {
	review.(*authorizationv1.SubjectAccessReview).Status.Allowed = c.allowed
	return nil
}

func (fixedCluster) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}
