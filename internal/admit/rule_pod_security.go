package admit

// pod-security looks at the enforced Pod Security level and version of a project's namespace. It
// accepts keeping or raising them, and lowering them only from someone with `update` on the
// project, because a hostNetwork pod escapes every policy.

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	podsecurity "k8s.io/pod-security-admission/api"

	"glowpod.dev/guard/internal/project"
)

func (r *review) podSecurity(ctx context.Context, before *project.Namespace, object *corev1.Namespace, to string) error {
	if to == "" {
		return nil
	}
	floor := enforced(before.Labels)
	if to != before.Project {
		least := r.Store.Cluster.PodSecurity
		if r.Store.Cluster.DefaultPodSecurity(object) {
			r.Patched = append(r.Patched, PodSecurity.says("Added %s=%s.", podsecurity.EnforceLevelLabel, least))
		}
		if podsecurity.CompareLevels(floor.Level, least) < 0 {
			floor.Level = least
		}
	}
	fix := shortfall(enforced(object.Labels), floor)
	if fix == "" {
		return nil
	}
	return r.requireUpdate(ctx, to, PodSecurity.says(
		"Namespace %q would enforce %s, less than %s, and %q lacks `update` on projects.guard.glowpod.dev/%s. Set %s, or ask a platform admin.",
		object.Name, enforced(object.Labels), floor, r.person.Username, to, fix))
}

// enforced takes a missing level for the lowest, as the cluster's own default cannot be read.
func enforced(labels map[string]string) podsecurity.LevelVersion {
	lowest := podsecurity.LevelVersion{Level: podsecurity.LevelPrivileged, Version: podsecurity.LatestVersion()}
	// Kubernetes itself refuses invalid values, and enforces the strictest for those that it has stored.
	policy, _ := podsecurity.PolicyToEvaluate(labels, podsecurity.Policy{Enforce: lowest})
	return policy.Enforce
}

// shortfall returns the label that would lift has to the floor, or "" if it is there.
func shortfall(has, floor podsecurity.LevelVersion) string {
	switch {
	case podsecurity.CompareLevels(has.Level, floor.Level) < 0:
		return fmt.Sprintf("%s=%s", podsecurity.EnforceLevelLabel, floor.Level)
	case floor.Level != podsecurity.LevelPrivileged && has.Older(floor.Version):
		return fmt.Sprintf("%s=%s", podsecurity.EnforceVersionLabel, floor.Version)
	}
	return ""
}
