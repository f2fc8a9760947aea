package cli

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// This file is for a cluster in which no guard enforces: before an install, after one, or in audit mode.

const noGuard = "no guard enforces in this cluster, so "

// clearIfUnguarded does the guard's work for a namespace that is about to get another project, or none.
// It comes before the label goes, so that a run that stops in between can be repeated.
func (n *namespaceChange) clearIfUnguarded(ctx context.Context, namespace *corev1.Namespace, to string) error {
	from := namespace.Labels[project.Label]
	c, err := n.client()
	if err != nil || from == "" || n.guarded || n.dryRun == dryRunClient {
		return err
	}
	rehearsed := withProject(namespace, to)
	if err := c.Patch(withoutWarnings(ctx), rehearsed, client.MergeFrom(namespace), client.DryRunAll); err != nil {
		return err
	}
	if n.guarded = slices.Contains(leftBy(rehearsed), from); n.guarded {
		return nil
	}
	return n.clear(ctx, namespace, from)
}

func leftBy(namespace *corev1.Namespace) []string {
	return new(project.Cluster).ReadNamespace(namespace).Left
}

// clear deletes what the guard's plan would, had the namespace left these projects; with none, any that has objects in it.
func (n *namespaceChange) clear(ctx context.Context, namespace *corev1.Namespace, projects ...string) error {
	objects, owners, err := n.contentsOf(ctx, namespace.Name)
	if err != nil {
		return err
	}
	if len(projects) == 0 {
		projects = owners
	}
	cluster := &project.Cluster{}
	for _, name := range projects {
		left, state := withProject(namespace, ""), store.Offline(cluster, true)
		(&project.Namespace{Project: name}).MarkMove(left, "", "")
		for _, object := range append(objects, left) {
			state.Put(object)
		}
		// Policies come last in a plan. Here they go first, as the person's own right may hang on one of the bindings.
		for _, w := range slices.Backward(state.State(name).PlanNamespace(namespace.Name)) {
			if w.Change != project.Removed {
				continue
			}
			err := n.write(w.Old, "deleted from "+namespace.Name, func(c client.Client) error {
				if w.Ref.IsPolicy() {
					return c.Delete(ctx, w.Old)
				}
				return revokeBinding(ctx, c, w.Old)
			})
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// contentsOf returns a namespace's bindings and policies, and the projects that they were written for.
func (n *namespaceChange) contentsOf(ctx context.Context, namespace string) (objects []project.Object, projects []string, err error) {
	c, err := n.client()
	if err != nil {
		return nil, nil, err
	}
	bindings, err := n.roleBindings(ctx, client.InNamespace(namespace))
	if err != nil {
		return nil, nil, err
	}
	var policies networkingv1.NetworkPolicyList
	if err := c.List(ctx, &policies, client.InNamespace(namespace)); err != nil {
		return nil, nil, err
	}
	var ciliums cilium.NetworkPolicyList
	if err := c.List(ctx, &ciliums, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, nil, err
	}
	owners := map[string]bool{}
	for _, b := range bindings {
		objects, owners[new(project.Cluster).ReadBinding(b).Project] = append(objects, b), true
	}
	for _, policy := range pointersTo(policies.Items) {
		objects, owners[project.ReadPolicy(policy).Project] = append(objects, policy), true
	}
	for _, policy := range pointersTo(ciliums.Items) {
		objects = append(objects, policy)
	}
	return objects, slices.DeleteFunc(slices.Sorted(maps.Keys(owners)), func(name string) bool { return !project.ValidName(name) }), nil
}

// warnIfUnfilled looks at a namespace as its arrival in a project returned it.
func (n *namespaceChange) warnIfUnfilled(namespace *corev1.Namespace) {
	if n.dryRun != dryRunClient && !new(project.Cluster).ReadNamespace(namespace).Filling {
		n.warnOnce(noGuard + "the namespace gets no members and is not isolated: see `kubectl glowpod doctor`")
	}
}
