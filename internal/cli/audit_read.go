package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/chart"
)

func (a *auditHistory) readLogs(ctx context.Context, each func(audit.Line)) error {
	if len(a.files) == 0 {
		if err := a.readPods(ctx, each); err != nil {
			return fmt.Errorf("%w\nFor a guard outside the cluster, or a saved log, pass -f FILE, or -f - for a pipe", err)
		}
		return nil
	}
	return inTurn(a.plugin, "Reading logs", a.files, func(name string) error {
		if name == "-" {
			return a.readLog("standard input", a.In, each)
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return a.readLog(name, file, each)
	})
}

func (a *auditHistory) readLog(name string, log io.Reader, each func(audit.Line)) error {
	tally, err := audit.Read(log, each)
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", name, err)
	case tally.Unreadable > 0 && tally.Readable == 0:
		return fmt.Errorf("%s is not the guard's log: that has one JSON object a line, each with a \"msg\"", name)
	case tally.Unreadable > 0:
		a.warn(fmt.Sprintf("%s: skipped what is not the guard's JSON, in %d of its lines, from line %d", name, tally.Unreadable, tally.FirstUnreadable))
	}
	return nil
}

// readPods reads what the nodes still hold of every replica's log, that before its last restart included.
func (a *auditHistory) readPods(ctx context.Context, each func(audit.Line)) error {
	config, err := a.restConfig()
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	namespace := a.guardNamespace
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + chart.Name})
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return fmt.Errorf("the guard has no pods in namespace %q: name its namespace with --guard-namespace", namespace)
	}
	var read int
	var failures []error
	step, stop := a.progress("Reading logs", len(pods.Items))
	defer stop()
	for _, pod := range pods.Items {
		options := []corev1.PodLogOptions{{Container: pod.Spec.Containers[0].Name}}
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == options[0].Container && s.RestartCount > 0 }) {
			options = append(options, corev1.PodLogOptions{Container: options[0].Container, Previous: true})
		}
		for _, option := range options {
			log, err := core.Pods(namespace).GetLogs(pod.Name, &option).Stream(ctx)
			if err == nil {
				err = errors.Join(a.readLog("pod "+pod.Name, log, each), log.Close())
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("the log of pod %s is left out: %w", pod.Name, err))
			} else {
				read++
			}
		}
		step()
	}
	if read == 0 {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		a.warn(failure.Error())
	}
	return nil
}
