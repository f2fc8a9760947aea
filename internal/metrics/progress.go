package metrics

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"glowpod.dev/guard/internal/project"
)

// Syncer follows this process's syncer. It stays empty in a replica that does not lead.
var Syncer = &Progress{changed: map[string]time.Time{}, running: map[string]time.Time{}, problems: map[string][]project.Problem{}}

var (
	drift = register.NewGaugeVec(prometheus.GaugeOpts{
		Name: "drift", Help: "Problems that only a person can put right.",
	}, []string{"reason"})
	syncDuration = register.NewHistogram(prometheus.HistogramOpts{
		Name: "sync_duration_seconds", Help: "How long a project took from a change until no write was due.",
		Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 120},
	})
	_ = register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "sync_lag_seconds", Help: "The age of the oldest change that the syncer has not finished with.",
	}, func() float64 { return Syncer.lag().Seconds() })
)

// Progress knows, by project, how far behind the syncer is and what it cannot put right.
type Progress struct {
	mu       sync.Mutex
	changed  map[string]time.Time
	running  map[string]time.Time
	problems map[string][]project.Problem
}

// Queueing wraps the function that queues a project after a change to it.
func (p *Progress) Queueing(add func(name string)) func(string) {
	return func(name string) {
		p.mu.Lock()
		if _, waiting := p.changed[name]; !waiting {
			p.changed[name] = time.Now()
		}
		p.mu.Unlock()
		add(name)
	}
}

// Timing wraps the reconciler, so that Stalled knows of its passes.
func (p *Progress) Timing(reconciler reconcile.TypedReconciler[string]) reconcile.TypedReconciler[string] {
	return reconcile.TypedFunc[string](func(ctx context.Context, name string) (reconcile.Result, error) {
		p.mu.Lock()
		p.running[name] = time.Now()
		p.mu.Unlock()
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.running, name)
		}()
		return reconciler.Reconcile(ctx, name)
	})
}

// Rested records that none of the project's writes is due, and which problems remain.
func (p *Progress) Rested(name string, problems []project.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if since, waiting := p.changed[name]; waiting {
		syncDuration.Observe(time.Since(since).Seconds())
		delete(p.changed, name)
	}
	// By the difference, so that no scrape sees a lasting problem as gone.
	difference := map[project.Reason]float64{}
	for _, problem := range p.problems[name] {
		difference[problem.Reason]--
	}
	for _, problem := range problems {
		difference[problem.Reason]++
	}
	for reason, by := range difference {
		drift.WithLabelValues(string(reason)).Add(by)
	}
	if p.problems[name] = problems; len(problems) == 0 {
		delete(p.problems, name)
	}
}

// Stalled returns an error while a pass has been running for longer than the limit. A syncer whose
// writes fail is not stalled: its passes end, and a restart would not help it.
func (p *Progress) Stalled(limit time.Duration) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name, age := oldest(p.running); age > limit {
		return fmt.Errorf("the syncer has been in one pass over project %q for %s", name, age.Round(time.Second))
	}
	return nil
}

func (p *Progress) lag() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, age := oldest(p.changed)
	return age
}

func oldest(times map[string]time.Time) (name string, age time.Duration) {
	for candidate, since := range times {
		if elapsed := time.Since(since); elapsed > age {
			name, age = candidate, elapsed
		}
	}
	return name, age
}
