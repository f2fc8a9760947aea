package admit

import (
	"context"
	"maps"

	"glowpod.dev/guard/internal/project"
)

// stands reads live what a refusal took from the cache, and reports whether that was right.
func (r *review) stands(ctx context.Context, kind string) (bool, error) {
	name := r.reliedOn.Project
	// One namespace where the writer lacks the right is enough, and listing them grows with the cluster.
	if r.lackedIn != "" {
		refs := []project.Ref{project.NamespaceRef(r.lackedIn)}
		if kind != string(project.KindBinding) {
			refs = append(refs, project.SettingsRef(name)) // they may claim a namespace's name
		}
		err := r.Store.Refresh(ctx, refs...)
		if namespace := r.Store.Namespace(r.lackedIn); err != nil || namespace.In(name) && !namespace.Filling && r.Store.Settings(name) == r.reliedOn.Settings {
			return true, err
		}
	}
	err := r.Store.Refresh(ctx, project.OutlineRef(name))
	live := r.Store.State(name)
	return live.Settings == r.reliedOn.Settings && maps.Equal(live.Namespaces, r.reliedOn.Namespaces), err
}

// lacks notes a namespace that the writer was refused for, unless it was still filling.
func (r *review) lacks(state *project.State, namespace string) {
	if !state.Namespaces[namespace].Filling {
		r.lackedIn = namespace
	}
}
