package cli

import (
	"cmp"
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
	"glowpod.dev/guard/internal/project"
)

func (a *auditHistory) readLogs(ctx context.Context, each func(audit.Line)) error {
	if len(a.files) == 0 {
		if isPiped(a.In) {
			if tally, err := a.readLog("standard input", a.In, each); err != nil || tally.Readable > 0 {
				return err
			}
		}
		if err := a.readPods(ctx, each); err != nil {
			return fmt.Errorf("%w\nTo read a saved log instead, pass -f FILE", err)
		}
		return nil
	}
	return inTurn(a.plugin, "Reading logs", a.files, func(name string) error {
		if name == "-" {
			_, err := a.readLog("standard input", a.In, each)
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = a.readLog(name, file, each)
		return err
	})
}

func isPiped(in io.Reader) bool {
	file, ok := in.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

func (a *auditHistory) readLog(name string, log io.Reader, each func(audit.Line)) (audit.Tally, error) {
	tally, err := audit.Read(log, each)
	switch {
	case err != nil:
		return tally, fmt.Errorf("reading %s: %w", name, err)
	case tally.Unreadable > 0 && tally.Readable == 0:
		return tally, fmt.Errorf("%s is not the guard's log: that has one JSON object a line, each with a \"msg\"", name)
	case tally.Unreadable > 0:
		a.warn(fmt.Sprintf("%s: skipped what is not the guard's JSON, in %d of its lines, from line %d", name, tally.Unreadable, tally.FirstUnreadable))
	}
	return tally, nil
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
	namespace := cmp.Or(*a.connection.Namespace, usualGuardNamespace)
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + project.ManagedByGuard})
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return fmt.Errorf("the guard has no pods in namespace %q: name its namespace with --namespace", namespace)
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
				_, err = a.readLog("pod "+pod.Name, log, each)
				err = errors.Join(err, log.Close())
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
