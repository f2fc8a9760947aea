package sync

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// auditor takes the syncer's place in audit mode. It has no client: it logs each planned write and each problem, once.
type auditor struct {
	store *store.Store
	audit audit.Log

	mu     sync.Mutex
	logged map[string]sets.Set[string]
}

// AddAuditor makes the manager run the auditor while it is the leader.
func AddAuditor(mgr manager.Manager, projects *store.Store, log audit.Log) error {
	a := &auditor{store: projects, audit: log, logged: map[string]sets.Set[string]{}}
	return follow(mgr, projects, a, func(context.Context, workqueue.TypedRateLimitingInterface[string]) {})
}

// Reconcile logs what is new in the project's plan.
func (a *auditor) Reconcile(_ context.Context, name string) (reconcile.Result, error) {
	state := a.store.State(name)
	lines := map[string]func(){}
	for _, write := range state.Plan() {
		lines[write.Ref.String()+" "+string(write.Change)+" "+string(write.Role)] = func() { a.audit.Withheld(write) }
	}
	problems := state.Problems()
	metrics.Syncer.Rested(name, problems)
	for _, problem := range problems {
		lines[problem.Message] = func() { logProblem(name, problem) }
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range sets.List(sets.KeySet(lines).Difference(a.logged[name])) {
		lines[key]()
	}
	if a.logged[name] = sets.KeySet(lines); len(lines) == 0 {
		delete(a.logged, name)
	}
	return reconcile.Result{}, nil
}

func logProblem(name string, problem project.Problem) {
	log.Log.Info("problem", "project", name, "reason", problem.Reason, "message", problem.Message)
}
