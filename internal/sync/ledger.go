package sync

import (
	"cmp"
	"sync"
	"time"

	"glowpod.dev/guard/internal/project"
)

const (
	firstRetry = 5 * time.Millisecond
	lastRetry  = 10 * time.Second
)

// ledger tracks one project's writes between plans. Only finish may be called concurrently.
type ledger struct {
	attempts    map[project.Ref]*attempt
	pausedUntil time.Time
	slots       chan struct{}

	mu       sync.Mutex
	finished []result
	running  int
}

// attempt lasts for as long as the plan asks for a write to its object.
type attempt struct {
	inFlight bool
	// delay grows after a success too, in case another webhook keeps undoing the write.
	delay time.Duration
	next  time.Time
	stuck *project.Stuck
}

type result struct {
	ref    project.Ref
	origin *project.Origin
	// refusal is nil after a success, and after a write that was merely stale.
	refusal error
	// expired means that it was not tried. It has earned no delay, so next time it goes ahead of those that held it up.
	expired bool
}

func newLedger() *ledger {
	return &ledger{attempts: map[project.Ref]*attempt{}, slots: make(chan struct{}, writesPerProject)}
}

func (l *ledger) empty() bool { return len(l.attempts) == 0 }

// awaitsFirstResult reports whether a write is in flight that has not failed before.
func (l *ledger) awaitsFirstResult() bool {
	for _, a := range l.attempts {
		if a.inFlight && a.stuck == nil {
			return true
		}
	}
	return false
}

func (l *ledger) begin(writes []project.Write) {
	for _, write := range writes {
		if l.attempts[write.Ref] == nil {
			l.attempts[write.Ref] = &attempt{}
		}
		l.attempts[write.Ref].inFlight = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running += len(writes)
}

func (l *ledger) unfinished() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.running
}

// finish reports whether no other write is running.
func (l *ledger) finish(r result) (last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = append(l.finished, r)
	l.running--
	return l.running == 0
}

// collect takes in the finished writes, and returns the objects whose last one was refused.
func (l *ledger) collect() map[project.Ref]project.Stuck {
	l.mu.Lock()
	finished := l.finished
	l.finished = nil
	l.mu.Unlock()

	for _, result := range finished {
		a := l.attempts[result.ref]
		if a.inFlight = false; result.expired {
			continue
		}
		a.next = time.Now().Add(a.delay)
		a.delay = min(max(2*a.delay, firstRetry), lastRetry)
		if result.refusal == nil {
			a.stuck = nil
			continue
		}
		a.stuck = &project.Stuck{Cause: result.refusal.Error(), Origin: cmp.Or(result.origin, cmp.Or(a.stuck, &project.Stuck{}).Origin)}
	}
	stuck := map[project.Ref]project.Stuck{}
	for ref, a := range l.attempts {
		if a.stuck != nil {
			stuck[ref] = *a.stuck
		}
	}
	return stuck
}

// due returns the planned writes that may start now, and how long until the next held one may.
func (l *ledger) due(plan []project.Write, now time.Time) (due []project.Write, wait time.Duration) {
	planned := make(map[project.Ref]bool, len(plan))
	for _, write := range plan {
		planned[write.Ref] = true
	}
	busy, starting := map[string]int{}, map[string]bool{}
	for ref, a := range l.attempts {
		if a.inFlight {
			busy[ref.Namespace]++
		} else if !planned[ref] {
			delete(l.attempts, ref)
		}
	}
	for _, write := range plan {
		a := cmp.Or(l.attempts[write.Ref], &attempt{})
		others := busy[write.Ref.Namespace]
		if a.inFlight || others >= writesPerNamespace || write.Change == project.Unmarked && (others > 0 || starting[write.Ref.Namespace]) {
			continue // the next write to finish queues the project again
		}
		if left := max(write.NotBefore.Sub(now), a.next.Sub(now)); left > 0 {
			wait = min(cmp.Or(wait, left), left)
			continue
		}
		starting[write.Ref.Namespace] = true
		due = append(due, write)
	}
	return due, wait
}
