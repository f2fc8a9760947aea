package admit

import (
	"cmp"
	"context"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/project"
)

var (
	// bindingMarks are the guard's alone: a write keeps them as they were, unless it earns a change.
	bindingMarks = keys{
		labels:      []string{project.CopyLabel},
		annotations: []string{project.StampAnnotation, project.OriginAnnotation, project.DoubtAnnotation},
	}
	formatKeys = keys{
		labels:      []string{project.ManagedByLabel, project.HelmStandInLabel, project.RoleLabel, project.Label},
		annotations: []string{project.SubjectKindAnnotation, project.SubjectNameAnnotation},
	}
)

// binding takes a write to a RoleBinding or ClusterRoleBinding through its rules.
func (r *review) binding(ctx context.Context, old, object *rbacv1.RoleBinding) error {
	if stored := cmp.Or(old, object); stored.Namespace != "" && project.HasGuardName(stored.Name) && stored.Labels[project.ManagedByLabel] == project.ManagedByGuard {
		return r.guardsCopy(ctx, old, object)
	}
	if object == nil {
		return r.revoke(ctx, old, nil)
	}
	sent := *object.ObjectMeta.DeepCopy()
	if old != nil && !isMember(old) && !project.IsShared(old) {
		old = nil // whatever it becomes, it is judged as new
	}
	bindingMarks.copy(&object.ObjectMeta, cmp.Or(old, &rbacv1.RoleBinding{}).ObjectMeta)
	if old != nil && !r.Store.Cluster.ReadBinding(old).IsGrant() {
		delete(object.Annotations, project.StampAnnotation) // a stamp that has lapsed must be earned again
	}
	// An update is judged by what it changes, so that an invalid binding from before the install can be repaired.
	addsAccess := old == nil || len(object.Subjects) > len(old.Subjects) || dropsSubject(object, old)

	var err error
	if hasMemberName(object) && (r.creates() || old != nil || isMember(object)) {
		err = r.memberBinding(ctx, old, object, addsAccess)
	} else {
		err = r.otherBinding(ctx, object, addsAccess)
	}
	if err != nil || r.Denied() || object.Namespace == "" {
		return err
	}
	if old != nil {
		if err := r.revoke(ctx, old, object); err != nil {
			return err
		}
	}
	return r.grant(ctx, old, object, sent, addsAccess)
}

func (r *review) memberBinding(ctx context.Context, old, object *rbacv1.RoleBinding, addsAccess bool) error {
	if old != nil {
		r.restoreFormat(old, object)
	}
	home, err := r.homeOf(ctx, object)
	if err != nil {
		return err
	}
	if addsAccess {
		r.refuse(checkMemberName(object, home)...)
	}
	if addsAccess || formatKeys.differ(old.ObjectMeta, object.ObjectMeta) {
		r.completeShape(object)
	}
	return nil
}

// otherBinding judges one that is no member's: a shared one, a foreign one, or one with another name.
func (r *review) otherBinding(ctx context.Context, object *rbacv1.RoleBinding, addsAccess bool) error {
	if err := r.otherName(ctx, object); err != nil {
		return err
	}
	if !project.IsShared(object) {
		if value, labelled := object.Labels[project.ShareLabel]; labelled {
			r.warn("%s=%s shares nothing here; on a RoleBinding, its one value is %s", project.ShareLabel, strconv.Quote(value), project.ShareWithProject)
		}
		delete(object.Annotations, project.StampAnnotation)
		return nil
	}
	home, err := r.homeOf(ctx, object)
	if home != "" && addsAccess {
		r.refuse(r.checkShareable(object)...)
	}
	return err
}

// dropsSubject reports whether a subject of before is missing from after.
func dropsSubject(before, after *rbacv1.RoleBinding) bool {
	return !sets.New(after.Subjects...).HasAll(before.Subjects...)
}

// homeOf returns the project of the binding's namespace.
func (r *review) homeOf(ctx context.Context, binding *rbacv1.RoleBinding) (string, error) {
	if binding.Namespace == "" {
		return "", nil
	}
	namespace, err := r.namespaceIn(ctx, binding.Namespace, r.Store.Cluster.ReadBinding(binding).Project)
	if namespace != nil {
		r.Project = namespace.Project
	}
	return r.Project, err
}

func isMember(binding *rbacv1.RoleBinding) bool {
	return hasMemberName(binding) && project.IsGlowpods(binding.ObjectMeta)
}

// expect tells the fill of a grant that is about to appear, change or go. after is nil for a delete.
func (r *review) expect(binding *rbacv1.RoleBinding, after *project.Binding) {
	r.affect(r.Project, project.BindingRef(binding.Namespace, binding.Name), !after.IsGrant(),
		func(state *project.State, request project.Request) []project.Write {
			return state.FillBinding(after, request)
		})
}
