package sync

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
)

// maxNote is in characters, and keeps an Event under the API server's limit of 1,024 bytes for nearly any text.
const maxNote = 500

// reporter shows people a project at rest: its problems as Events, and its status on its Project.
type reporter struct {
	*Writer
	events events.EventRecorder

	mu sync.Mutex
	// reported keeps a problem that lasts from being reported again.
	reported map[string][]project.Problem
}

func newReporter(mgr manager.Manager, writer *Writer) *reporter {
	return &reporter{Writer: writer, events: mgr.GetEventRecorder(project.ManagedByGuard), reported: map[string][]project.Problem{}}
}

func (r *reporter) report(ctx context.Context, state *project.State) error {
	problems := state.Problems()
	metrics.Syncer.Rested(state.Project, problems)
	r.mu.Lock()
	known := r.reported[state.Project]
	if r.reported[state.Project] = problems; len(problems) == 0 {
		delete(r.reported, state.Project)
	}
	r.mu.Unlock()
	for _, problem := range problems {
		if !slices.Contains(known, problem) {
			logProblem(state.Project, problem)
			r.events.Eventf(regarding(state, problem.Object), nil, corev1.EventTypeWarning, string(problem.Reason), "Sync", "%.*s", maxNote, problem.Message)
		}
	}

	if state.Settings == nil {
		return nil
	}
	settings := state.Settings.DeepCopy()
	if settings.Status = state.Status(problems); equality.Semantic.DeepEqual(settings.Status, state.Settings.Status) {
		return nil
	}
	err := r.Client.Status().Update(ctx, settings)
	if err == nil {
		r.Store.Saw(settings)
	} else if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // the watch brings the change, and the project is queued again
	}
	return err
}

// regarding puts an Event about a namespace into that namespace, where its tenants can see it.
func regarding(state *project.State, ref project.Ref) *corev1.ObjectReference {
	object := &corev1.ObjectReference{Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, UID: state.UID(ref)}
	switch ref.Kind {
	case project.KindNamespace:
		object.APIVersion, object.Name = "v1", ref.Namespace
	case project.KindSettings:
		object.APIVersion = v1alpha1.GroupVersion.String()
	case project.KindPolicy:
		object.APIVersion = "networking.k8s.io/v1"
	default:
		object.APIVersion = "rbac.authorization.k8s.io/v1"
	}
	return object
}
