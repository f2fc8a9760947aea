// Package sync carries out plans: during a request (the fill), before a pod (the barrier), and
// whenever a watch shows a project to lack something (the syncer).
package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

const (
	// deadline bounds the writes made inside one admission call. The chart's timeouts are longer.
	deadline = 5 * time.Second
	// concurrentWrites bounds the writes of one admission call.
	concurrentWrites = 64
	// maxRounds bounds how often one admission call plans again after its state proved stale.
	maxRounds = 5
)

// Writer makes writes, and keeps the store and the audit log in step with them.
type Writer struct {
	Client client.Client
	Store  *store.Store
	Audit  audit.Log
}

// errStale means that the write was planned from an old state, which has now been read again.
var errStale = errors.New("the object has changed")

func (w *Writer) write(ctx context.Context, write project.Write) error {
	err := w.send(ctx, write)
	if err == nil {
		w.Audit.Write(write)
		metrics.Wrote(write, w.Store.Cluster.Guard)
		return nil
	}
	before := w.Store.Namespace(write.Ref.Namespace)
	refreshErr := w.Store.Refresh(ctx, write.Ref, project.NamespaceRef(write.Ref.Namespace))
	departed := before.In(write.Project) && !w.Store.Namespace(write.Ref.Namespace).In(write.Project)
	if refreshErr == nil && (departed || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)) {
		err = errStale
	}
	return fmt.Errorf("%s: %w", write.Ref, err)
}

func (w *Writer) send(ctx context.Context, write project.Write) error {
	if write.New != nil {
		write.New = write.New.DeepCopyObject().(project.Object) // the client writes its answer into it
	}
	if write.Old != nil && write.New != nil && sameRole(write.Old, write.New) {
		return w.patch(ctx, write.Old, write.New)
	}
	// A binding's role cannot be changed, so that is a delete and a create.
	if write.Old != nil {
		if err := w.delete(ctx, write.Ref, write.Old); err != nil {
			return err
		}
	}
	if write.New != nil {
		if err := w.Client.Create(ctx, write.New); err != nil {
			return err
		}
		w.Store.Wrote(write.New)
	}
	return nil
}

func sameRole(a, b project.Object) bool {
	binding, isBinding := a.(*rbacv1.RoleBinding)
	return !isBinding || binding.RoleRef == b.(*rbacv1.RoleBinding).RoleRef
}

func (w *Writer) patch(ctx context.Context, old, changed project.Object) error {
	// What the API server and others own must not show up as a difference.
	changed.SetUID(old.GetUID())
	changed.SetResourceVersion(old.GetResourceVersion())
	changed.SetGeneration(old.GetGeneration())
	changed.SetCreationTimestamp(old.GetCreationTimestamp())
	changed.SetFinalizers(slices.Clone(old.GetFinalizers()))
	if err := w.Client.Patch(ctx, changed, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	w.Store.Wrote(changed)
	return nil
}

func (w *Writer) delete(ctx context.Context, ref project.Ref, old project.Object) error {
	// The client may write to its argument, and old is shared with the store.
	unchanged := client.Preconditions{UID: new(old.GetUID()), ResourceVersion: new(old.GetResourceVersion())}
	if err := w.Client.Delete(ctx, old.DeepCopyObject().(project.Object), unchanged); err != nil {
		return err
	}
	if len(old.GetFinalizers()) > 0 {
		return w.Store.Refresh(ctx, ref)
	}
	w.Store.Deleted(old)
	return nil
}

// carryOut makes the planned writes at once, planning again while the state proves stale.
// It returns the writes that failed.
func (w *Writer) carryOut(ctx context.Context, plan func() []project.Write) map[project.Ref]error {
	failed := map[project.Ref]error{}
	for round, again := 1, true; again; round++ {
		writes := slices.DeleteFunc(plan(), func(write project.Write) bool { return failed[write.Ref] != nil })
		errs := make([]error, len(writes))
		var group errgroup.Group
		group.SetLimit(concurrentWrites)
		for i, write := range writes {
			group.Go(func() error {
				errs[i] = w.write(ctx, write)
				return nil
			})
		}
		_ = group.Wait() // the results are in errs
		again = false
		for i, write := range writes {
			// A binding that a finalizer has kept takes a second write.
			kept := errs[i] == nil && write.New == nil && len(write.Old.GetFinalizers()) > 0
			if (kept || errors.Is(errs[i], errStale)) && round < maxRounds {
				again = true
			} else if errs[i] != nil {
				failed[write.Ref] = errs[i]
			}
		}
	}
	return failed
}
