package admit

// The other half of the grant rule looks at who takes a grant away, in whole or in part. It accepts
// someone who could delete every copy.

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

// revoke judges a delete (object is nil), or an update that may take a grant away.
func (r *review) revoke(ctx context.Context, old, object *rbacv1.RoleBinding) error {
	before := r.Store.Cluster.ReadBinding(old)
	if old.Namespace == "" || !before.Standing() || before.Project == "" {
		return nil
	}
	var after *project.Binding
	if object != nil && project.Concerns(object) {
		if after = r.Store.Cluster.ReadBinding(object); after.Standing() && !weakens(before, after) {
			return nil
		}
	}
	if _, err := r.homeOf(ctx, old); err != nil || !r.Store.Namespace(old.Namespace).In(before.Project) {
		return err
	}

	name, state := project.CopyName(before.Ref()), r.Store.State(before.Project).WithBinding(before.Ref(), before)
	member, remaining := state.Member(name), state.WithBinding(before.Ref(), nil).Member(name)
	if before.IsGrant() || member != nil && remaining == nil {
		if err := r.requireRevoker(ctx, state, before, remaining != nil && remaining.Role.Exceeds(member.Role)); err != nil {
			return err
		}
	}
	if r.Denied() || r.phase == Mutating {
		return nil
	}
	if after.Standing() {
		if before.IsGrant() && dropsSubject(old, object) && !dropsSubject(object, old) {
			r.expect(object, after)
		}
		return nil
	}
	if remaining != nil {
		r.warn("%s stays a member and gets this access back; to remove them, delete their grant in %s", before.Subject, project.List(remaining.GrantedIn()))
	}
	if !before.IsGrant() {
		return nil
	}
	r.expect(old, after)
	// A revocation may wait, but is never refused for that: it would leave the access everywhere.
	_, err := r.awaitSettled(ctx, before.Project, func(state *project.State) project.Impact { return state.Revocation(before.Ref()) })
	return err
}

// weakens reports whether an update takes a subject away, or lets something else revoke the grant
// later: the garbage collector for a new owner, or its namespace's departure once it is tracked.
func weakens(before, after *project.Binding) bool {
	old, object := before.Object(), after.Object()
	return dropsSubject(old, object) || after.Tracked && !before.Tracked || gainsOwner(old.ObjectMeta, object.ObjectMeta)
}

func gainsOwner(before, after metav1.ObjectMeta) bool {
	return slices.ContainsFunc(after.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return !slices.ContainsFunc(before.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == owner.UID })
	})
}

// requireRevoker also checks the binding of a stronger role, if the copies would rise to it.
func (r *review) requireRevoker(ctx context.Context, state *project.State, grant *project.Binding, raises bool) error {
	refusals, err := r.mayRevoke(ctx, state, grant)
	if err == nil && raises && len(refusals) == 0 {
		stronger := state.WithBinding(grant.Ref(), nil).Member(grant.Name).RoleRef.Name
		var obstacle string
		if obstacle, err = r.obstacleToBinding(ctx, state, stronger); obstacle != "" {
			refusals = []Finding{Grant.says("Without %s, another grant would give %s the role %q in every namespace of project %q, and %s. Delete that grant first, or ask an owner of the project.",
				describe(grant.Object()), grant.Subject, stronger, state.Project, obstacle)}
		}
	}
	if r.refuse(refusals...); len(refusals) > 0 {
		r.reliedOn = state
	}
	return err
}

func (r *review) mayRevoke(ctx context.Context, state *project.State, grant *project.Binding) ([]Finding, error) {
	name := project.CopyName(grant.Ref())
	elsewhere := slices.DeleteFunc(state.CopiesOf(name), func(namespace string) bool { return namespace == grant.Namespace })
	lacking, err := r.Access.CannotDelete(ctx, r.person, name, elsewhere)
	if len(lacking) == 0 {
		return nil, err
	}
	r.lacks(state, lacking[0])
	return []Finding{Grant.says("%s decides the access of %s in all of project %q, and %q cannot delete its copies in %s. Ask an owner of the project.",
		describe(grant.Object()), whom(grant), state.Project, r.person.Username, project.List(lacking))}, nil
}
