package admit

// This file finds the project of a namespace that is created without one, and keeps a tenant's new
// namespaces inside their own projects.

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"glowpod.dev/guard/internal/project"
)

// watchLag is how long a refusal waits for the cache to show a grant that was made a moment ago.
const watchLag = 250 * time.Millisecond

// place may add the project label. consented means that the project has claimed the name, so that
// the join rule is not asked.
func (r *review) place(ctx context.Context, object *corev1.Namespace) (consented bool, err error) {
	name := cmp.Or(object.Name, object.GenerateName)
	label, labelled := object.Labels[project.Label]
	if r.Store.Cluster.Protects(name) {
		return false, nil
	}
	if !labelled && r.phase == Mutating {
		// A Project and its namespaces often arrive in one apply.
		var refs []project.Ref
		for _, prefix := range project.Prefixes(name) {
			refs = append(refs, project.SettingsRef(prefix))
		}
		if err := r.Store.Refresh(ctx, refs...); err != nil {
			return false, err
		}
	}
	lister := r.Store.ListerOf(object.Name)
	if lister != "" && labelled && label != lister {
		r.reliedOn = r.Store.State(lister)
		r.refuse(listed(name, lister))
		return false, nil
	}
	longest, claimer := r.longestPrefix(name), lister
	if settings := r.Store.Settings(longest); settings != nil && settings.Spec.ClaimPrefix {
		claimer = cmp.Or(lister, longest)
	}

	owned, tenant, err := r.tenancy(ctx, label, longest)
	switch {
	case err != nil:
		return false, err
	case !tenant:
		if !labelled && claimer != "" && r.phase == Mutating {
			r.label(object, claimer, "which claims its name")
		}
		return claimer != "" && object.Labels[project.Label] == claimer, nil
	case label != "":
	case !labelled && claimer != "":
		r.label(object, claimer, "which claims its name")
	case !labelled && slices.Contains(owned, longest):
		r.label(object, longest, "as its name says")
	case !labelled && len(owned) == 1:
		r.label(object, owned[0], "the only one that you own")
	case len(owned) == 0:
		r.refuse(Join.says("Namespace %q must be in one of your projects, and %q owns none. Ask an owner of a project to make you one.", name, r.person.Username))
	default:
		r.refuse(Join.says("Namespace %q must be in one of your projects: %s. Start its name with that project's, or set the label %s.", name, project.List(owned), project.Label))
	}
	// A claim is no consent for a tenant, so the join rule keeps them to their own projects.
	return false, nil
}

func (r *review) longestPrefix(namespace string) string {
	for _, prefix := range project.Prefixes(namespace) {
		if r.Store.Exists(prefix) {
			return prefix
		}
	}
	return ""
}

// tenancy reports whether the writer owns a project or is in a self-service group, and has no platform rights.
func (r *review) tenancy(ctx context.Context, label, longest string) (owned []string, tenant bool, err error) {
	owned = r.Store.OwnedBy(r.subjects())
	selfService := slices.ContainsFunc(r.person.Groups, func(group string) bool { return slices.Contains(r.Store.Cluster.SelfServiceGroups, group) })
	if len(owned) == 0 && !selfService {
		return nil, false, nil
	}
	for _, verb := range []string{"update", "create"} {
		if allowed, err := r.Access.CanOnProject(ctx, r.person, verb, label); allowed || err != nil {
			return nil, false, err
		}
	}
	placeable := func() bool { return len(owned) == 1 || slices.Contains(owned, longest) }
	if label == "" && !placeable() {
		_ = wait.PollUntilContextTimeout(ctx, watchLag/25, watchLag, false, func(context.Context) (bool, error) { // running out is an answer
			owned = r.Store.OwnedBy(r.subjects())
			return placeable(), nil
		})
	}
	return owned, true, nil
}

func (r *review) label(object *corev1.Namespace, name, why string) {
	metav1.SetMetaDataLabel(&object.ObjectMeta, project.Label, name)
	r.Patched = append(r.Patched, Join.says("Added %s=%s.", project.Label, name))
	r.warn("the namespace joins project %s, %s", name, why)
}
