package admit

// join looks at who puts a namespace into a project. It accepts someone who could bind `admin` in
// that namespace, unless it is new, and in every one of the project's.

import (
	"context"

	"glowpod.dev/guard/internal/project"
)

var admin = project.Owner.ClusterRole()

func checkProjectName(name string) []Finding {
	if name == "" || project.ValidName(name) {
		return nil
	}
	return []Finding{Join.says("%q cannot be a project's name. Set %s to at most 63 lower-case letters, digits and inner hyphens.", name, project.Label)}
}

func (r *review) enter(ctx context.Context, namespace *project.Namespace, isNew bool) error {
	name := namespace.Project
	r.Patched = append(r.Patched, Join.says("Marked the namespace as filling for project %q.", name))
	if isNew {
		r.affect(name, project.NamespaceRef(namespace.Name), false, nil)
	} else {
		r.affect(name, project.NamespaceRef(namespace.Name), false, func(state *project.State, request project.Request) []project.Write {
			return state.FillJoin(namespace, request)
		})
		lacking, err := r.Access.CannotBind(ctx, r.person, admin, []string{namespace.Name})
		if err != nil {
			return err
		}
		if len(lacking) > 0 {
			r.refuse(Join.says("Namespace %q would give the members of project %q access to it, and %q could not bind %q there. Ask an admin of the namespace.",
				namespace.Name, name, r.person.Username, admin))
		}
	}

	state, err := r.confirmedState(ctx, name)
	if err != nil {
		return err
	}
	if !state.Exists() {
		return r.found(ctx, state)
	}
	obstacle, err := r.obstacleToBinding(ctx, state, admin)
	if obstacle != "" {
		r.reliedOn = state
		r.refuse(Join.says("Namespace %q would be let into the network of project %q, and %s. Ask an owner of the project to add it.", namespace.Name, name, obstacle))
	}
	if err != nil || r.Denied() || isNew || r.phase == Mutating {
		return err
	}
	for name, bindings := range state.Bindings {
		if binding := bindings[namespace.Name]; binding != nil && !binding.Managed && state.Member(name) != nil {
			r.warn("a member is left out: RoleBinding %q is not Glowpod's; delete it", name)
		}
	}
	_, err = r.requireSettled(ctx, Join, name, func(state *project.State) project.Impact { return state.Arrival(namespace) })
	return err
}
