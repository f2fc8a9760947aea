package admit

// join looks at who puts a namespace into a project. It accepts someone who could bind `admin`, and
// each role that the project shares, in that namespace, unless it is new, and in every one of the project's.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"glowpod.dev/guard/internal/project"
)

var admin = project.Owner.ClusterRole()

func checkProjectName(name string) []Finding {
	if name == "" || project.ValidName(name) {
		return nil
	}
	return []Finding{Join.says("%q cannot be a project's name. Set %s to at most 63 lower-case letters, digits and inner hyphens.", name, project.Label)}
}

// enter judges a namespace's arrival. consented means that the project has claimed its name.
func (r *review) enter(ctx context.Context, namespace *project.Namespace, consented bool) error {
	name, ref := namespace.Project, project.NamespaceRef(namespace.Name)
	r.Patched = append(r.Patched, Join.says("Marked the namespace as filling for project %q.", name))
	if !consented {
		if err := r.join(ctx, namespace.Name, name, r.creates()); err != nil {
			return err
		}
	}
	if !r.Denied() && !r.creates() {
		if err := r.joinsClosed(ctx, namespace.Name, r.boundary); err != nil {
			return err
		}
	}
	if r.Denied() || r.phase == Mutating {
		return nil
	}
	if r.creates() {
		r.affect(name, ref, false, nil)
		return nil
	}
	r.affect(name, ref, false, func(state *project.State, request project.Request) []project.Write {
		return state.FillJoin(namespace, request)
	})
	_, err := r.requireSettled(ctx, Join, name, func(state *project.State) project.Impact { return state.Arrival(namespace) })
	state := r.Store.State(name)
	for bindingName, bindings := range state.Bindings {
		if binding := bindings[namespace.Name]; binding != nil && !binding.Managed && state.Member(bindingName) != nil {
			r.warn("a member is left out: RoleBinding %q is not Glowpod's; delete it", bindingName)
		}
	}
	return err
}

func (r *review) join(ctx context.Context, namespace, name string, isNew bool) error {
	cached := r.Store.State(name)
	defer func() {
		if r.Denied() {
			r.reliedOn = cached
		}
	}()
	state, err := r.confirmedState(ctx, cached)
	if err != nil {
		return err
	}
	roles := []string{admin}
	for _, shared := range state.SharedBindings() {
		if !slices.Contains(roles, shared.RoleRef.Name) {
			roles = append(roles, shared.RoleRef.Name)
		}
	}
	if !isNew {
		if err := r.requireAdminOf(ctx, namespace, name, roles); err != nil {
			return err
		}
	}
	if !state.Exists() {
		return r.found(ctx, state)
	}
	advice := "Ask an owner of the project to add it."
	if isNew && state.Settings != nil && state.Settings.Spec.ClaimPrefix && strings.HasPrefix(namespace, name+"-") {
		advice = "That project claims this name: choose another, or ask one of its owners."
	}
	for _, role := range roles {
		obstacle, err := r.obstacleToBinding(ctx, state, role)
		if obstacle != "" {
			r.refuse(Join.says("Namespace %q would be let into the network of project %q, and %s. %s",
				cmp.Or(namespace, "(generated)"), name, obstacle, advice))
		}
		if obstacle != "" || err != nil {
			return err
		}
	}
	return nil
}

func (r *review) requireAdminOf(ctx context.Context, namespace, name string, roles []string) error {
	for _, role := range roles {
		lacking, err := r.Access.CannotBind(ctx, r.person, role, []string{namespace})
		if len(lacking) > 0 {
			r.refuse(Join.says("Namespace %q would give the members of project %q access to it, and %q could not bind %q there. Ask an admin of the namespace.",
				namespace, name, r.person.Username, role))
		}
		if len(lacking) > 0 || err != nil {
			return err
		}
	}
	return nil
}
