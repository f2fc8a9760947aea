package server

import (
	"context"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// checkOwnRights reports together every right that the guard needs and lacks. Without it, a missing
// one would show as a cache that never fills, or as a write that fails days later.
func checkOwnRights(ctx context.Context, live client.Client, namespace string, cluster *project.Cluster) error {
	var reviews []*authorizationv1.SelfSubjectAccessReview
	var group errgroup.Group
	group.SetLimit(16)
	for _, right := range neededRights(namespace, cluster) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		reviews = append(reviews, review)
		group.Go(func() error { return live.Create(ctx, review) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("checking the guard's own rights: %w", err)
	}
	var missing []string
	for _, review := range reviews {
		if right := review.Spec.ResourceAttributes; !review.Status.Allowed {
			missing = append(missing, strings.TrimSpace(right.Verb+" "+path.Join(right.Resource, right.Subresource)+" "+right.Name))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the guard may not: %s. Run it as the chart's service account, with the chart's RBAC", strings.Join(missing, ", "))
	}
	return nil
}

func neededRights(namespace string, cluster *project.Cluster) []authorizationv1.ResourceAttributes {
	var rights []authorizationv1.ResourceAttributes
	need := func(verbs string, on authorizationv1.ResourceAttributes) {
		for verb := range strings.FieldsSeq(verbs) {
			on.Verb = verb
			rights = append(rights, on)
		}
	}
	type on = authorizationv1.ResourceAttributes
	need("get list watch create patch", on{Resource: "namespaces"})
	need("get list watch", on{Group: v1alpha1.GroupVersion.Group, Resource: "projects"})
	need("update", on{Group: v1alpha1.GroupVersion.Group, Resource: "projects", Subresource: "status"})
	need("create patch", on{Group: "events.k8s.io", Resource: "events"})
	need("get list watch create patch delete", on{Group: rbacv1.GroupName, Resource: "rolebindings"})
	for _, resource := range []string{"roles", "clusterroles", "clusterrolebindings"} {
		need("get list watch", on{Group: rbacv1.GroupName, Resource: resource})
	}
	for _, role := range cluster.BindableRoles() {
		need("bind", on{Group: rbacv1.GroupName, Resource: "clusterroles", Name: role})
	}
	need("get list watch create", on{Group: networkingv1.GroupName, Resource: "networkpolicies"})
	for _, name := range []string{network.IsolationPolicy, network.MetadataPolicy, network.CompanionNames[network.MaxCompanions-1], network.MetricsStorePolicy, network.LogStorePolicy} {
		need("patch delete", on{Group: networkingv1.GroupName, Resource: "networkpolicies", Name: name})
	}
	need("list watch", on{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: cilium.Definition})
	need("get list watch create", on{Group: cilium.Group, Resource: cilium.Resource})
	need("patch delete", on{Group: cilium.Group, Resource: cilium.Resource, Name: network.CiliumPolicy})
	need("create", on{Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"})
	need("get list watch create update delete", on{Group: coordinationv1.GroupName, Resource: "leases", Namespace: namespace})
	return rights
}
