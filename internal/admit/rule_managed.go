package admit

// managed looks at writes to the guard's policies. It accepts those that change nothing of the
// guard's, and others from someone with `update` on the project.

import (
	"cmp"
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

var policyMarks = keys{labels: []string{project.ManagedByLabel, project.Label}, annotations: []string{project.DoubtAnnotation}}

func (r *review) managed(ctx context.Context, old, object *networkingv1.NetworkPolicy) error {
	policy := cmp.Or(old, object)
	if !changesPolicy(old, object) {
		return nil
	}
	namespace, err := r.namespaceIn(ctx, policy.Namespace, "")
	if err != nil || namespace == nil {
		return err
	}
	if _, kept := r.Store.Cluster.Network.StorePolicies(policy.Namespace, "", network.Closed{})[policy.Name]; kept && namespace.DeletionTimestamp == nil {
		return r.requireUpdate(ctx, "", Managed.says(
			"NetworkPolicy %q is kept by the guard for all projects, and %q lacks `update` on all projects.guard.glowpod.dev. Write a policy of your own, under another name.",
			policy.Name, r.person.Username))
	}
	if namespace.Project == "" {
		if object == nil || object.Labels[project.ManagedByLabel] != project.ManagedByGuard {
			return nil
		}
		return r.requireUpdate(ctx, "", Managed.says("NetworkPolicy %q is labelled as the guard's, and namespace %q is in no project. Remove the label %s.",
			policy.Name, policy.Namespace, project.ManagedByLabel))
	}
	if r.Project = namespace.Project; object == nil && namespace.DeletionTimestamp != nil {
		return nil
	}
	if old != nil {
		r.warn("the guard keeps NetworkPolicy %q, and will undo this change", policy.Name)
	}
	return r.requireUpdate(ctx, r.Project, Managed.says(
		"NetworkPolicy %q is kept by the guard for project %q, and %q lacks `update` on projects.guard.glowpod.dev/%s. Write a policy of your own, under another name.",
		policy.Name, r.Project, r.person.Username, r.Project))
}

func changesPolicy(old, object *networkingv1.NetworkPolicy) bool {
	return old == nil || object == nil || policyMarks.differ(old.ObjectMeta, object.ObjectMeta) ||
		!equality.Semantic.DeepEqual(old.Spec, object.Spec) ||
		// With an owner, the garbage collector would do the deleting.
		gainsOwner(old.ObjectMeta, object.ObjectMeta)
}
