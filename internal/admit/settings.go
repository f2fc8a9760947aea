package admit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// settings takes a write to a Project through its rules.
func (r *review) settings(ctx context.Context, old, object *v1alpha1.Project) error {
	r.Project = cmp.Or(object, old).Name
	before, after := r.Store.Cluster.Network.Boundary(r.Project, old), r.Store.Cluster.Network.Boundary(r.Project, object)
	if object == nil {
		return r.narrowsClosed(ctx, before, after)
	}
	if old == nil {
		if err := r.firstSettings(ctx, object, before.Narrows(after)); err != nil || r.Denied() {
			return err
		}
	}
	if err := r.environments(ctx, old, object); err != nil || r.validatesLater() {
		return err
	}
	// By now the schema has had its say.
	for _, problem := range network.ValidateProject(object) {
		r.refuse(Settings.says("%s.", problem))
	}
	if err := r.warnOfIdleNames(ctx, before.Own, after.Own); err != nil || r.Denied() {
		return err
	}
	return r.narrowsClosed(ctx, before, after)
}

// firstSettings judges a new Project. If its project has namespaces already, settings that let more
// in take more than the right to found new projects.
func (r *review) firstSettings(ctx context.Context, object *v1alpha1.Project, opens bool) error {
	if err := r.Store.Refresh(ctx, project.OutlineRef(r.Project)); err != nil {
		return err
	}
	state := r.Store.State(r.Project)
	if !state.Exists() {
		return r.foundAllowed(ctx, r.Project)
	}
	if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", r.Project); allowed || err != nil || state.Settings != nil {
		return err
	}
	if opens {
		r.refuse(Widen.says("Project %q would open the network of a project that exists already, and %q lacks `update` on projects.guard.glowpod.dev/%[1]s. Ask a platform admin.",
			r.Project, r.person.Username))
	}
	if len(object.Spec.Environments) == 0 && !object.Spec.ClaimPrefix {
		return nil
	}
	obstacle, err := r.obstacleToBinding(ctx, state, admin)
	if obstacle != "" {
		r.refuse(Join.says("Project %q would let namespaces into a project that exists already, and %s. Ask someone with `update` on the project.", r.Project, obstacle))
	}
	return err
}

// warnOfIdleNames does not refuse them, as Flux dry-runs a whole commit before it applies any of it.
func (r *review) warnOfIdleNames(ctx context.Context, before, after v1alpha1.Network) error {
	lists := len(after.AllowFromProjects)+len(after.AllowFromNamespaces)+len(after.AllowFromCIDRs) > 0
	switch {
	case after.Isolation == v1alpha1.IsolationNone:
		if lists {
			r.warn("isolation is None, so everyone is let in and the allow lists are ignored")
		}
		return nil
	case !r.Store.Cluster.Network.Isolation.Enabled && (lists || after.Isolation != ""):
		r.warn("the chart's network.isolation.enabled is false, so everyone is let in whatever spec.network says")
		return nil
	case slices.ContainsFunc(after.AllowFromCIDRs, func(cidr string) bool { return strings.HasSuffix(cidr, "/0") }):
		r.warn("allowFromCIDRs has every address, which lets in every pod under most network plugins")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(after.AllowFromProjects))) {
		if name == r.Project || slices.Contains(before.AllowFromProjects, name) || r.Store.Exists(name) || !project.ValidName(name) {
			continue
		}
		if err := r.Store.Refresh(ctx, project.OutlineRef(name)); err != nil {
			return err
		}
		if !r.Store.Exists(name) {
			r.warn("%s", IdleName(name))
		}
	}
	return nil
}

// IdleName is the warning for a name on an allow list that is no project. The plugin looks for it.
func IdleName(name string) string {
	return "there is no project " + name + ", so allowFromProjects lets nobody in by that name yet"
}
