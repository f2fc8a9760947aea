package admit

// protected looks at the namespaces that belong to Kubernetes or the platform. It accepts no
// project label on them, and their creation only from someone with platform rights. Creating a
// namespace that a Project lets in by name takes `update` on that Project.

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"glowpod.dev/guard/internal/project"
)

func (r *review) protected(ctx context.Context, old, object *corev1.Namespace) error {
	protects := r.Store.Cluster.Protects(object.Name)
	if name := object.Labels[project.Label]; protects && name != "" && (old == nil || old.Labels[project.Label] != name) {
		r.Project = name
		r.refuse(cannotJoin(object.Name, name))
	}
	if old != nil {
		return nil
	}
	return r.mayCreate(ctx, object.Name)
}

func (r *review) mayCreate(ctx context.Context, namespace string) error {
	if !r.Store.Cluster.Protects(namespace) && !r.Store.Cluster.Network.ReadsAStore(namespace) {
		return r.requireAllowersConsent(ctx, namespace)
	}
	return r.requireUpdate(ctx, "", Protected.says(
		"Namespace %q has a name that is kept for the platform, and %q lacks `update` on all projects.guard.glowpod.dev to create it. Choose another name, or ask a platform admin.",
		namespace, r.person.Username))
}

func (r *review) requireAllowersConsent(ctx context.Context, namespace string) error {
	lacking, err := r.allowersLacked(ctx, project.NamespaceRef(namespace), "")
	if len(lacking) > 0 {
		r.refuse(Protected.says("A new namespace %q would be let into the network of project %s, on which %q lacks `update`. Choose another name, or ask a platform admin.",
			namespace, project.List(lacking), r.person.Username))
	}
	return err
}

func cannotJoin(namespace, name string) Finding {
	return Protected.says("Namespace %q belongs to the platform, and cannot be in project %q. Use another namespace.", namespace, name)
}
