package sync

// This file shares out the syncer's slots for writes.

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/internal/project"
)

const (
	// A project that floods the slots, or a namespace that delays its writes, must leave some for the others.
	writesInFlight     = 128
	writesPerProject   = writesInFlight / 2
	writesPerNamespace = 16

	writeTimeout = 15 * time.Second
	// shelfLife is how long a write may wait for a slot before it must be planned again.
	shelfLife = 5 * time.Second
)

func (s *syncer) start(ledger *ledger, writes []project.Write, planned time.Time) {
	if len(writes) == 0 {
		return
	}
	ledger.begin(writes)
	takeSlot := func() {
		ledger.slots <- struct{}{}
		s.slots <- struct{}{}
	}
	go func() {
		for _, lane := range lanes(writes) {
			takeSlot()
			go func() {
				for i, write := range lane {
					if i > 0 {
						takeSlot()
					}
					s.attempt(ledger, write, planned)
				}
			}()
		}
	}()
}

// attempt gives up the slot that has been taken for it.
func (s *syncer) attempt(ledger *ledger, write project.Write, planned time.Time) {
	result := result{ref: write.Ref, origin: write.Origin, expired: s.expired(write, planned)}
	if !result.expired {
		ctx, cancel := context.WithTimeout(s.running, writeTimeout)
		defer cancel()
		if err := s.write(ctx, write); !errors.Is(err, errStale) {
			result.refusal = err
		}
	}
	<-s.slots
	<-ledger.slots
	if result.refusal != nil && s.running.Err() == nil {
		log.FromContext(s.running).Error(result.refusal, "could not write; will try again", "project", write.Project)
	}
	if last := ledger.finish(result); last {
		s.queue.Add(write.Project)
	} else {
		s.queue.AddAfter(write.Project, batching)
	}
}

// expired is also true of a write that may be for a grant or a namespace that has gone since, and that no precondition would stop.
func (s *syncer) expired(write project.Write, planned time.Time) bool {
	givesAccess := write.Old == nil || write.Change == project.Settled
	return time.Since(planned) > shelfLife || givesAccess && s.Store.Retracted(write.Project).After(planned)
}

// lanes deals each namespace's writes, in order, into at most writesPerNamespace sequences.
func lanes(writes []project.Write) (lanes [][]project.Write) {
	dealt := map[string][]int{}
	for _, write := range writes {
		earlier, lane := dealt[write.Ref.Namespace], len(lanes)
		if len(earlier) < writesPerNamespace {
			lanes = append(lanes, nil)
		} else {
			lane = earlier[len(earlier)-writesPerNamespace]
		}
		lanes[lane], dealt[write.Ref.Namespace] = append(lanes[lane], write), append(earlier, lane)
	}
	return lanes
}
