package admit

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

// namespaceMarks are the guard's alone: only a change of project changes them.
var namespaceMarks = keys{
	labels:      []string{project.FillingLabel},
	annotations: []string{project.LeftAnnotation, project.MovedByAnnotation},
}

// namespace takes a write to a namespace, or to its status or finalize subresource, through its rules.
func (r *review) namespace(ctx context.Context, old, object *corev1.Namespace) error {
	before := r.Store.Cluster.ReadNamespace(cmp.Or(old, &corev1.Namespace{}))
	if r.Project = before.Project; object == nil {
		if before.Project == "" || !before.In(before.Project) {
			return nil
		}
		deleted := old.DeepCopy()
		deleted.DeletionTimestamp = new(metav1.Now())
		return r.depart(ctx, before, r.Store.Cluster.ReadNamespace(deleted))
	}
	// Tools such as `helm --create-namespace` count on AlreadyExists.
	if old == nil && r.Store.Namespace(object.Name) != nil {
		if existing, err := r.namespaceIn(ctx, object.Name, ""); err != nil || existing != nil && existing.DeletionTimestamp == nil {
			return err
		}
	}
	namespaceMarks.copy(&object.ObjectMeta, before.ObjectMeta)
	if err := r.protected(ctx, old, object); err != nil {
		return err
	}
	if name := object.Labels[project.Label]; name != before.Labels[project.Label] {
		r.refuse(checkProjectName(name)...)
	}
	var consented bool
	var err error
	if old == nil && !r.Denied() {
		consented, err = r.place(ctx, object)
	}
	if err != nil || r.Denied() {
		return err
	}

	to := r.Store.Cluster.ReadNamespace(object).Project
	r.Project = cmp.Or(to, before.Project)
	if err := r.podSecurity(ctx, before, object, to); err != nil || to == before.Project {
		return err
	}
	before.MarkMove(object, to, r.person.Username)
	after := r.Store.Cluster.ReadNamespace(object)
	if to != "" {
		if err := r.enter(ctx, after, consented); err != nil {
			return err
		}
	}
	if before.Project != "" {
		return r.leave(ctx, before, after)
	}
	return nil
}
