package sync

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

const (
	concurrentProjects = 16
	// batching lets one plan take in many of the guard's own writes, as a plan costs as much as its project is large.
	batching = 100 * time.Millisecond
	// pausePerBinding keeps a busy project's plans to a small share of a core, however large it is.
	pausePerBinding = 8 * time.Microsecond
	// pausePerWaitingWrite is less than a write takes: until the queue is short, a plan could only lengthen it.
	pausePerWaitingWrite = 200 * time.Microsecond
)

// syncer brings each project to its plan. It starts writes and never waits for them, so that a
// namespace which refuses or delays them holds up no other.
type syncer struct {
	*Writer
	reporter *reporter
	slots    chan struct{}
	// running outlives one Reconcile, as the writes do.
	running context.Context
	queue   workqueue.TypedRateLimitingInterface[string]

	mu      sync.Mutex
	ledgers map[string]*ledger
}

// AddSyncer makes the manager run the syncer while it is the leader.
func AddSyncer(mgr manager.Manager, writer *Writer) error {
	s := &syncer{Writer: writer, reporter: newReporter(mgr, writer), slots: make(chan struct{}, writesInFlight), ledgers: map[string]*ledger{}}
	return follow(mgr, writer.Store, s, func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) {
		s.running, s.queue = ctx, queue
	})
}

// follow makes the leader reconcile each project once, and again after each change to it.
func follow(mgr manager.Manager, projects *store.Store, reconciler reconcile.TypedReconciler[string], starting func(context.Context, workqueue.TypedRateLimitingInterface[string])) error {
	c, err := controller.NewTyped("syncer", mgr, controller.TypedOptions[string]{
		Reconciler:              metrics.Syncer.Timing(reconciler),
		MaxConcurrentReconciles: concurrentProjects,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry),
		UsePriorityQueue:        new(false),
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[string](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
		// Nothing is removed on the word of half a cache.
		if err := projects.WaitUntilFull(ctx); err != nil {
			return err
		}
		starting(ctx, queue)
		add := metrics.Syncer.Queueing(queue.Add)
		projects.Subscribe(func(name string, echo bool) {
			if echo {
				queue.AddAfter(name, batching)
			} else {
				add(name)
			}
		})
		return nil
	}))
}

// Reconcile starts those of the project's writes that are due.
func (s *syncer) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	ledger := s.ledgerOf(name)
	if left := time.Until(ledger.pausedUntil); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	state, due, wait := s.due(name, ledger)
	resting := len(due) == 0 && !ledger.awaitsFirstResult()
	state, due, err := s.confirm(ctx, state, ledger, due)
	s.start(ledger, due, state.Now)
	if resting {
		err = s.reporter.report(ctx, state)
	}
	if err != nil {
		return reconcile.Result{}, err // with no pause, whose end would reset the queue's back-off
	}
	if pause := pauseAfter(state, ledger); pause > time.Millisecond {
		ledger.pausedUntil = time.Now().Add(pause)
	} else if ledger.empty() {
		s.mu.Lock()
		delete(s.ledgers, name)
		s.mu.Unlock()
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

// pauseAfter is how long the project goes without another plan.
func pauseAfter(state *project.State, ledger *ledger) time.Duration {
	bindings, waiting := len(state.Namespaces)*(len(state.Bindings)+1), max(ledger.unfinished()-writesPerProject, 0)
	return time.Duration(bindings)*pausePerBinding + min(time.Duration(waiting)*pausePerWaitingWrite, 2*batching)
}

func (s *syncer) ledgerOf(name string) *ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledgers[name] == nil {
		s.ledgers[name] = newLedger()
	}
	return s.ledgers[name]
}

func (s *syncer) due(name string, ledger *ledger) (*project.State, []project.Write, time.Duration) {
	// Results come before the snapshot, or a finished write would be planned from the state before it.
	stuck := ledger.collect()
	state := s.Store.State(name)
	state.Stuck = stuck
	due, wait := ledger.due(state.Plan(), state.Now)
	maps.DeleteFunc(stuck, func(ref project.Ref, _ project.Stuck) bool { return ledger.attempts[ref] == nil })
	return state, due, wait
}

// confirm reads live what the writes depend on, and returns those that are still called for, with the state that calls for them.
func (s *syncer) confirm(ctx context.Context, state *project.State, ledger *ledger, due []project.Write) (*project.State, []project.Write, error) {
	refs, confirmed := sets.New[project.Ref](), map[project.Ref]project.Write{}
	for _, write := range due {
		refs.Insert(write.Confirm...)
		confirmed[write.Ref] = write
	}
	if len(refs) == 0 {
		return state, due, nil
	}
	err := s.Store.Refresh(ctx, refs.UnsortedList()...)
	state, due, _ = s.due(state.Project, ledger)
	// Whatever else has changed the plan meanwhile has also queued the project again.
	return state, slices.DeleteFunc(due, func(write project.Write) bool {
		first := confirmed[write.Ref]
		return len(write.Confirm) > 0 && (err != nil || first.Change != write.Change || !slices.Equal(first.Confirm, write.Confirm))
	}), err
}
