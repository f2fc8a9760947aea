package admit

// grant looks at who writes a member's binding or a shared one. It accepts a grant, or a restored
// copy, from someone who could bind it in every namespace of the project.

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
	if !binding.Standing() || r.Project == "" || !r.Store.Namespace(object.Namespace).In(r.Project) || !binding.Shared && binding.Project != r.Project {
		if addsAccess {
			delete(object.Annotations, project.StampAnnotation)
		}
		return nil
	}
	if binding.IsGrant() && binding.Project == r.Project && !addsAccess {
		return nil
	}
	// A tracked write over a copy makes it a grant, so that Git can move one. Glowpod's does only for
	// its own members, or it would keep Git and kubectl from revoking theirs.
	byGlowpod := !binding.Shared && r.byGlowpod(old, object)
	takesOver := binding.Tracked || byGlowpod && old != nil && r.settles(binding)
	staysCopy := (binding.Copy || old == nil && sent.Labels[project.CopyLabel] == project.True) && !takesOver
	required := addsAccess || binding.Copy && takesOver
	// Any other update stamps an unstamped binding if its writer has the right, and passes if not.
	if !required && (staysCopy || r.phase == Validating && sent.Annotations[project.StampAnnotation] == "") {
		return nil
	}

	if !required {
		r.checker.TrustsCache = false // validation would refuse a stamp that was given in error
	}
	state := r.Store.State(r.Project)
	var refusals []Finding
	var err error
	var settling bool
	if byGlowpod {
		settling, err = r.onlySettles(ctx, state, binding)
	}
	if !settling && err == nil {
		refusals, err = r.mayGrant(ctx, state, binding)
	}
	if err != nil || len(refusals) > 0 {
		if required {
			r.reliedOn = state
			r.refuse(refusals...)
		} else {
			r.lackedIn = ""
		}
		return err
	}
	if staysCopy {
		if old == nil {
			markRestored(object, state)
		}
		return nil
	}

	bindingMarks.copy(&object.ObjectMeta, metav1.ObjectMeta{})
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.StampAnnotation, state.Stamp(r.person.Username, r.Project, byGlowpod).String())
	r.Patched = append(r.Patched, Grant.says("Stamped the grant of %s to %s.", binding.Role, whom(binding)))
	if clashes := state.Clashes(project.CopyName(binding.Ref())); len(clashes) > 0 {
		r.warn("not in %s: a binding there has this name and is not Glowpod's; delete it to let the member in", project.List(clashes))
	}
	if !byGlowpod {
		if member := state.Member(object.Name); member != nil && member.Role != binding.Role {
			r.warn("%s keeps the role %s in %s; to change it everywhere, remove them first", member.Subject, member.Role, project.List(member.GrantedIn()))
		}
	}
	r.expect(object, r.Store.Cluster.ReadBinding(object))
	return nil
}

func (r *review) mayGrant(ctx context.Context, state *project.State, binding *project.Binding) ([]Finding, error) {
	obstacle, err := r.obstacleToBinding(ctx, state, binding.RoleRef.Name)
	if obstacle != "" {
		alone := orRename
		if binding.Shared && !binding.Copy {
			alone = "remove the label " + project.ShareLabel + "."
		}
		return []Finding{Grant.says("%s would give %s the role %q in every namespace of project %q, and %s. Ask an owner of the project, or, for this namespace alone, %s",
			describe(binding.Object()), whom(binding), binding.RoleRef.Name, state.Project, obstacle, alone)}, nil
	}
	// Copies follow the weakest grant, so a weaker one takes access away.
	if member := state.Member(binding.Name); err == nil && member != nil && member.Role.Exceeds(binding.Role) {
		return r.mayRevoke(ctx, state, binding)
	}
	return nil, err
}

func whom(binding *project.Binding) string {
	if binding.Shared {
		return "its subjects"
	}
	return binding.Subject.String()
}

// markRestored makes a restored copy the guard's, with no grant to its name that it could take over from.
func markRestored(object *rbacv1.RoleBinding, state *project.State) {
	metav1.SetMetaDataLabel(&object.ObjectMeta, project.CopyLabel, project.True)
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.OriginAnnotation, project.Origin{Cluster: state.ID}.String())
}

func (r *review) settles(b *project.Binding) bool {
	if b.Origin != nil && b.Origin.Settles {
		return true
	}
	member := r.Store.State(r.Project).Member(b.Name)
	return member != nil && member.SettlingGrant() != nil
}

// byGlowpod recognises Glowpod and the plugin by their field manager, named or taken from the user agent.
func (r *review) byGlowpod(old, object *rbacv1.RoleBinding) bool {
	manages := func(b *rbacv1.RoleBinding) bool {
		return b != nil && slices.ContainsFunc(b.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == project.ManagedByGlowpod })
	}
	return r.fieldManager == project.ManagedByGlowpod || manages(object) && !manages(old)
}
