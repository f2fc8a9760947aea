package admit

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

var (
	// bindingMarks are the guard's alone: a write keeps them as they were, unless it earns a change.
	bindingMarks = keys{
		labels:      []string{project.CopyLabel},
		annotations: []string{project.StampAnnotation, project.OriginAnnotation, project.DoubtAnnotation},
	}
	formatKeys = keys{
		labels:      []string{project.ManagedByLabel, project.RoleLabel, project.Label},
		annotations: []string{project.SubjectKindAnnotation, project.SubjectNameAnnotation},
	}
)

// binding takes a write to a RoleBinding or ClusterRoleBinding through its rules.
func (r *review) binding(ctx context.Context, old, object *rbacv1.RoleBinding) error {
	if object == nil {
		return r.revoke(ctx, old, nil)
	}
	sent := *object.ObjectMeta.DeepCopy()
	wasMember := old != nil && hasMemberName(old) && isManaged(old)
	if !wasMember {
		bindingMarks.copy(&object.ObjectMeta, metav1.ObjectMeta{})
		if !hasMemberName(object) || (old != nil && !isManaged(object)) {
			return r.otherBinding(ctx, old, object)
		}
		old = nil // a foreign binding that takes the label is judged as a new one
	} else {
		bindingMarks.copy(&object.ObjectMeta, old.ObjectMeta)
		r.restoreFormat(old, object)
	}

	home, err := r.homeOf(ctx, object)
	if err != nil {
		return err
	}
	// An update is judged by what it changes, so that an invalid binding from before the install can be repaired.
	addsAccess := old == nil || slices.ContainsFunc(object.Subjects, func(s rbacv1.Subject) bool { return !slices.Contains(old.Subjects, s) })
	if addsAccess {
		r.refuse(checkMemberName(object, home)...)
	}
	if addsAccess || formatKeys.differ(old.ObjectMeta, object.ObjectMeta) {
		r.completeShape(object)
	}
	if r.Denied() || object.Namespace == "" {
		return nil
	}
	if old != nil {
		if err := r.revoke(ctx, old, object); err != nil {
			return err
		}
	}
	return r.grant(ctx, old, object, sent, addsAccess)
}

// homeOf returns the project of the binding's namespace.
func (r *review) homeOf(ctx context.Context, binding *rbacv1.RoleBinding) (string, error) {
	if binding.Namespace == "" {
		return "", nil
	}
	namespace, err := r.namespaceIn(ctx, binding.Namespace, project.OfBindingName(binding.Name))
	if namespace != nil {
		r.Project = namespace.Project
	}
	return r.Project, err
}

func isManaged(binding *rbacv1.RoleBinding) bool {
	return binding.Labels[project.ManagedByLabel] == project.ManagedByGlowpod
}

// expect tells the fill of a grant that is about to appear or to go. after is nil for a delete.
func (r *review) expect(binding *rbacv1.RoleBinding, after *project.Binding) {
	r.affect(r.Project, project.BindingRef(binding.Namespace, binding.Name), !after.IsGrant(),
		func(state *project.State, request project.Request) []project.Write {
			return state.FillBinding(after, request)
		})
}
