package admit

// The other half of the managed rule looks at writes to the copy of a shared binding, and to the
// owners' binding. It accepts those that change nothing of the guard's, and a restore.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

var copyKeys = keys{labels: []string{project.ManagedByLabel, project.Label}, annotations: []string{project.SourceAnnotation}}

func (r *review) guardsCopy(ctx context.Context, old, object *rbacv1.RoleBinding) error {
	stored := cmp.Or(old, object)
	home, err := r.homeOf(ctx, stored)
	if err != nil {
		return err
	}
	state := r.Store.State(home)
	if old == nil {
		return r.restoredCopy(ctx, state, object)
	}
	if object != nil {
		bindingMarks.copy(&object.ObjectMeta, old.ObjectMeta)
		if !copyKeys.differ(old.ObjectMeta, object.ObjectMeta) && slices.Equal(old.Subjects, object.Subjects) && !gainsOwner(old.ObjectMeta, object.ObjectMeta) {
			return nil
		}
	}
	if source := state.Member(old.Name); source != nil {
		if err := r.Store.Refresh(ctx, source.Grants[0].Ref(), project.NamespaceRef(source.Grants[0].Namespace), project.NamespaceRef(old.Namespace)); err != nil {
			return err
		}
		state = r.Store.State(home)
	}
	switch source := state.Member(old.Name); {
	case source == nil || !state.Has(old.Namespace):
		// Nothing keeps it, so it may go. It is still no way to give access under the guard's name.
		if object != nil && dropsSubject(object, old) {
			r.refuse(Managed.says("%s is a copy whose source is gone. Delete it.", describe(old)))
		}
	case strings.HasPrefix(old.Name, project.OwnersPrefix):
		r.refuse(Managed.says("%s is kept by the guard for the owners of project %q. Change their membership instead.", describe(old), home))
	default:
		r.refuse(Managed.says("%s is a copy of %s. Change or delete that one instead.", describe(old), source.Subject))
	}
	return nil
}

// restoredCopy lets a backup be restored. The guard then aligns the copy with its source, or removes it.
func (r *review) restoredCopy(ctx context.Context, state *project.State, object *rbacv1.RoleBinding) error {
	bindingMarks.copy(&object.ObjectMeta, metav1.ObjectMeta{})
	namespace, name, _ := strings.Cut(object.Annotations[project.SourceAnnotation], "/")
	rightName := object.Name == project.OwnersPrefix+state.Project ||
		namespace != object.Namespace && name != object.Name && object.Name == project.CopyName(project.BindingRef(namespace, name))
	if state.Project == "" || object.Labels[project.Label] != state.Project || !rightName || object.RoleRef.Kind != "ClusterRole" {
		return r.otherName(ctx, object)
	}
	refusals, err := r.mayGrant(ctx, state, state.ReadBinding(object))
	if r.refuse(refusals...); len(refusals) > 0 {
		r.reliedOn = state
	}
	markRestored(object, state)
	return err
}
