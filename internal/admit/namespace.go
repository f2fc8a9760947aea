package admit

import (
	"cmp"
	"context"
	"strings"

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
		r.affect(before.Project, project.NamespaceRef(old.Name), false, nil)
		return r.handOver(ctx, before)
	}
	namespaceMarks.copy(&object.ObjectMeta, before.ObjectMeta)
	if err := r.protected(ctx, old, object); err != nil {
		return err
	}
	if name := object.Labels[project.Label]; name != before.Labels[project.Label] {
		r.refuse(checkProjectName(name)...)
	}
	if r.Denied() {
		return nil
	}

	to := r.Store.Cluster.ReadNamespace(object).Project
	r.Project = cmp.Or(to, before.Project)
	if err := r.podSecurity(ctx, before, object, to); err != nil || to == before.Project {
		return err
	}
	markMove(object, before, to, r.person.Username)
	after := r.Store.Cluster.ReadNamespace(object)
	if to != "" {
		if err := r.enter(ctx, after, old == nil); err != nil {
			return err
		}
	}
	if before.Project != "" {
		return r.leave(ctx, before, after)
	}
	return nil
}

// markMove leaves the syncer a record that survives a crash: what to fill, what to clear, and for whom.
func markMove(object *corev1.Namespace, before *project.Namespace, to, user string) {
	namespaceMarks.copy(&object.ObjectMeta, metav1.ObjectMeta{})
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.MovedByAnnotation, user)
	if to != "" {
		metav1.SetMetaDataLabel(&object.ObjectMeta, project.FillingLabel, project.True)
	}
	left := before.LeftWithout(to)
	if before.Project != "" {
		left = append(left, before.Project)
	}
	if len(left) > 0 {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.LeftAnnotation, strings.Join(left, ","))
	}
}
