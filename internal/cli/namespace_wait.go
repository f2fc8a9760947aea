package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

const (
	namespacePollInterval = 20 * time.Millisecond
	// authorizerLag is how long the API server is given to act on a binding that exists.
	authorizerLag = 3 * time.Second
)

// awaitUsable waits until each namespace has its bindings and policies, and the person can deploy to it.
func (n *namespaceChange) awaitUsable(ctx context.Context, names []string) error {
	if n.dryRun != dryRunNone {
		return nil
	}
	return inParallel(n.plugin, "Waiting for the guard", names, func(name string) error {
		// The right to read a namespace may come with its bindings.
		err := n.await(ctx, name, "does not have its bindings and policies yet", func(namespace *project.Namespace, err error) (bool, error) {
			if apierrors.IsForbidden(err) {
				return false, nil
			}
			return !namespace.Filling, err
		})
		if err != nil {
			return err
		}
		var allowed bool
		err = wait.PollUntilContextTimeout(ctx, namespacePollInterval, authorizerLag, true, func(context.Context) (bool, error) {
			var err error
			// Helm writes a Secret first.
			if allowed, err = n.permits(ctx, authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: name}); !allowed {
				return false, err
			}
			// No pod can be created before Kubernetes has made this account.
			return !apierrors.IsNotFound(n.read(ctx, client.ObjectKey{Namespace: name, Name: "default"}, &corev1.ServiceAccount{})), nil
		})
		if !wait.Interrupted(err) {
			return err
		}
		if !allowed {
			n.warn(fmt.Sprintf("namespace %s is ready for the members of project %s, but you cannot deploy to it", name, n.project))
		}
		return nil
	})
}

// awaitCleared waits until the guard has taken the project's bindings and policies out of each namespace.
func (n *namespaceChange) awaitCleared(ctx context.Context, departures []departure) error {
	if n.dryRun != dryRunNone {
		return nil
	}
	return inParallel(n.plugin, "Waiting for the guard", departures, func(d departure) error {
		return n.await(ctx, d.namespace, "still has bindings or policies of project "+d.from, func(namespace *project.Namespace, err error) (bool, error) {
			if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
				return true, nil // the person's own binding has gone with the others
			}
			return !slices.Contains(namespace.Left, d.from), err
		})
	})
}

// await reads the namespace until done, and otherwise says what it lacks.
func (n *namespaceChange) await(ctx context.Context, name, lack string, done func(*project.Namespace, error) (bool, error)) error {
	var unread error
	err := wait.PollUntilContextTimeout(ctx, namespacePollInterval, n.timeout, true, func(context.Context) (bool, error) {
		var namespace *corev1.Namespace
		namespace, unread = n.readNamespace(ctx, name)
		return done(new(project.Cluster).ReadNamespace(namespace), unread)
	})
	if wait.Interrupted(err) && unread != nil {
		return fmt.Errorf("after %s, you still cannot see whether namespace %q is ready: %w", n.timeout, name, unread)
	}
	if wait.Interrupted(err) {
		return fmt.Errorf("after %s, namespace %q %s. The guard keeps trying: see `kubectl get events -n %s`", n.timeout, name, lack, name)
	}
	return err
}
