package doctor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"

	"glowpod.dev/guard/internal/project"
)

var violation = regexp.MustCompile(`violates PodSecurity "(\w+):`)

func (e *exam) checkPodSecurity(ctx context.Context, n *notes) error {
	ours := e.settings.PodSecurity.Enforce
	if fallback := e.stricterDefault(ctx, n, ours); fallback != "" {
		n.add(Problem, "The cluster's default level is %s, and a namespace that joins a project is labelled %s, which lowers it. Set the chart's podSecurity.enforce=%[1]s.", fallback, ours)
		return nil
	}
	var unlabelled []string
	for _, state := range e.states {
		for _, name := range state.NamespaceNames() {
			if state.Namespaces[name].Labels[podsecurity.EnforceLevelLabel] == "" {
				unlabelled = append(unlabelled, name)
			}
		}
	}
	if len(unlabelled) > 0 && ours != podsecurity.LevelPrivileged {
		n.add(Warning, "Only the cluster's default holds in %s, as the guard gives no level to a namespace from before the install, and a hostNetwork pod escapes every policy. Label each %s=%s.",
			project.List(unlabelled), podsecurity.EnforceLevelLabel, ours)
	}
	n.otherwise("The cluster's default is no stricter than %s.", ours)
	return nil
}

// stricterDefault returns the cluster's default level if it is stricter than ours. No API shows it,
// but the refusal of a dry run names it.
func (e *exam) stricterDefault(ctx context.Context, n *notes, ours podsecurity.Level) podsecurity.Level {
	if ours == podsecurity.LevelRestricted {
		return ""
	}
	// Defaults often exempt Kubernetes' own namespaces.
	unlabelled := slices.DeleteFunc(slices.Clone(e.namespaces), func(namespace corev1.Namespace) bool {
		return namespace.Labels[podsecurity.EnforceLevelLabel] != "" || namespace.DeletionTimestamp != nil || strings.HasPrefix(namespace.Name, "kube-")
	})
	if len(unlabelled) == 0 {
		n.add(Skipped, "Every namespace has a level, so there is none in which to try the cluster's default.")
		return ""
	}
	namespace := unlabelled[max(0, slices.IndexFunc(unlabelled, func(namespace corev1.Namespace) bool { return namespace.Name == metav1.NamespaceDefault }))].Name
	// Our level allows this pod, and the next does not.
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "glowpod-doctor-"},
		Spec:       corev1.PodSpec{HostNetwork: ours == podsecurity.LevelPrivileged, Containers: []corev1.Container{{Name: "probe", Image: "registry.k8s.io/pause"}}},
	}
	_, err := e.clients.CoreV1().Pods(namespace).Create(ctx, probe, dryRun)
	if err == nil {
		return ""
	}
	if level := violation.FindStringSubmatch(err.Error()); level != nil {
		return podsecurity.Level(level[1])
	}
	n.add(Skipped, "A dry run of a pod in %s, to learn the cluster's default, was stopped by something else: %v", namespace, err)
	return ""
}
