package admit

// grant looks at who writes a project member's binding. It accepts a grant, or a restored copy, from
// someone who could bind it in every namespace of the project, and a revocation from someone who
// could delete every copy.

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

// grant stamps the binding if the write earns that. sent is its metadata before any patch.
func (r *review) grant(ctx context.Context, old, object *rbacv1.RoleBinding, sent metav1.ObjectMeta, addsAccess bool) error {
	binding := r.Store.Cluster.ReadBinding(object)
	if !binding.Standing() || binding.IsGrant() && !addsAccess || !r.Store.Namespace(object.Namespace).In(binding.Project) {
		return nil
	}
	// A tracked write over a copy makes it a grant, so that Git can move one.
	staysCopy := (binding.Copy || old == nil && sent.Labels[project.CopyLabel] == project.True) && !binding.Tracked
	required := addsAccess || binding.Copy && binding.Tracked
	// Any other update stamps an unstamped binding if its writer has the right, and passes if not.
	if !required && (staysCopy || r.phase == Validating && sent.Annotations[project.StampAnnotation] == "") {
		return nil
	}

	state := r.Store.State(binding.Project)
	obstacle, err := r.obstacleToBinding(ctx, state, object.RoleRef.Name)
	if err != nil || obstacle != "" && !required {
		return err
	}
	if obstacle != "" {
		r.reliedOn = state
		r.refuse(Grant.says("%s would give %s the role %q in every namespace of project %q, and %s. Ask an owner of the project, or, for this namespace alone, %s",
			describe(object), binding.Subject, object.RoleRef.Name, binding.Project, obstacle, orRename))
		return nil
	}
	if staysCopy {
		if old == nil {
			metav1.SetMetaDataLabel(&object.ObjectMeta, project.CopyLabel, project.True)
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.OriginAnnotation, project.Origin{Cluster: state.ID}.String())
		}
		return nil
	}

	bindingMarks.copy(&object.ObjectMeta, metav1.ObjectMeta{})
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.StampAnnotation, state.Stamp(r.person.Username, binding.Project).String())
	r.Patched = append(r.Patched, Grant.says("Stamped the grant of %s to %s.", binding.Role, binding.Subject))
	if clashes := state.Clashes(object.Name); len(clashes) > 0 {
		r.warn("not in %s: a binding there has this name and is not Glowpod's; delete it to let the member in", List(clashes))
	}
	r.expect(object, r.Store.Cluster.ReadBinding(object))
	return nil
}

// revoke judges a delete (object is nil), or an update that may take a grant away.
func (r *review) revoke(ctx context.Context, old, object *rbacv1.RoleBinding) error {
	before := r.Store.Cluster.ReadBinding(old)
	if old.Namespace == "" || !before.Standing() {
		return nil
	}
	var after *project.Binding
	if object != nil {
		after = r.Store.Cluster.ReadBinding(object)
		// With a new owner, the garbage collector would do the revoking.
		adopted := slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return !slices.ContainsFunc(old.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == owner.UID })
		})
		if after.Standing() && !adopted {
			return nil
		}
	}
	if _, err := r.homeOf(ctx, old); err != nil || !r.Store.Namespace(old.Namespace).In(before.Project) {
		return err
	}

	state := r.Store.State(before.Project).WithBinding(before.Ref(), before)
	remaining := state.WithBinding(before.Ref(), nil).Member(old.Name)
	if before.IsGrant() || remaining == nil && state.Member(old.Name) != nil {
		elsewhere := slices.DeleteFunc(state.CopiesOf(old.Name), func(namespace string) bool { return namespace == old.Namespace })
		lacking, err := r.Access.CannotDelete(ctx, r.person, old.Name, elsewhere)
		if err != nil {
			return err
		}
		if len(lacking) > 0 {
			r.reliedOn = state
			r.refuse(Grant.says("%s makes %s a member of project %q, and %q cannot delete its copies in %s. Ask an owner of the project to revoke it.",
				describe(old), before.Subject, before.Project, r.person.Username, List(lacking)))
		}
	}
	if after.Standing() || r.Denied() || r.phase == Mutating {
		return nil
	}
	if remaining != nil {
		r.warn("%s stays a member and gets this access back; to remove them, delete their grant in %s", before.Subject, List(remaining.GrantedIn()))
	}
	if !before.IsGrant() {
		return nil
	}
	r.expect(old, after)
	// A revocation may wait, but is never refused for that: it would leave the access everywhere.
	_, err := r.awaitSettled(ctx, before.Project, func(state *project.State) project.Impact { return state.Revocation(before.Ref()) })
	return err
}
