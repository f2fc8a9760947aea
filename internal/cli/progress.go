package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// progressInterval is also how long work may take before it counts as long.
	progressInterval = 300 * time.Millisecond
	eraseLine        = "\r\x1b[K"
	parallelRequests = 16
)

// screen keeps lines from different goroutines apart, and away from the line that shows progress.
type screen struct {
	terminal bool
	warnings sync.Map

	mu           sync.Mutex
	showProgress bool
}

// take erases any progress, and keeps the screen for the caller until release.
func (s *screen) take(errOut io.Writer) (release func()) {
	s.mu.Lock()
	if s.showProgress {
		_, _ = io.WriteString(errOut, eraseLine)
		s.showProgress = false
	}
	return s.mu.Unlock
}

// progress shows on a terminal how far long work has come, until stop. Call step after each of its parts.
func (p *plugin) progress(doing string, parts int) (step, stop func()) {
	var done atomic.Int64
	step = func() { done.Add(1) }
	if !p.screen.terminal {
		return step, func() {}
	}
	var painter sync.WaitGroup
	stopped, start := make(chan struct{}), time.Now()
	painter.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-stopped:
				p.screen.take(p.ErrOut)()
				return
			case <-ticks:
				release := p.screen.take(p.ErrOut)
				_, _ = fmt.Fprintf(p.ErrOut, "%s: %d/%d, %s", doing, done.Load(), parts, time.Since(start).Truncate(time.Second))
				p.screen.showProgress = true
				release()
			}
		}
	})
	return step, func() {
		close(stopped)
		painter.Wait()
	}
}

// inTurn works through the items with progress, and stops at the first error.
func inTurn[T any](p *plugin, doing string, items []T, work func(T) error) error {
	return atATime(1, p, doing, items, work)
}

// inParallel is inTurn for many items at once. Those under way at an error still finish, so that
// every change is reported.
func inParallel[T any](p *plugin, doing string, items []T, work func(T) error) error {
	return atATime(parallelRequests, p, doing, items, work)
}

func atATime[T any](limit int, p *plugin, doing string, items []T, work func(T) error) error {
	step, stop := p.progress(doing, len(items))
	defer stop()
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			if failed.Load() {
				return nil
			}
			defer step()
			err := work(item)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	return group.Wait()
}
