package server

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// callTimeout is the chart's timeout for a webhook call, after which nobody waits for the answer.
const callTimeout = 10 * time.Second

// flushTime lets the last answers reach the network.
const flushTime = 200 * time.Millisecond

// draining is a webhook server that can stop without failing a call. controller-runtime's own
// cancels the calls in flight, and closes its port while the Service still sends callers there.
type draining struct {
	webhook.Server
	stopping atomic.Bool
	inFlight atomic.Int64
}

func (d *draining) Register(path string, handler http.Handler) {
	d.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.inFlight.Add(1)
		defer d.inFlight.Add(-1)
		// The API server keeps its connections, and would stay with this replica to the end.
		if d.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}))
}

// Start does not wait the five seconds that net/http gives a connection to bring its first call: none
// is under way by then, and the lease is given up only afterwards.
func (d *draining) Start(ctx context.Context) error {
	stopped := make(chan error, 2)
	go func() { stopped <- d.Server.Start(ctx) }()
	context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, func() { stopped <- nil }) })
	return <-stopped
}

func (d *draining) ready(*http.Request) error {
	if d.stopping.Load() {
		return errors.New("the guard is stopping")
	}
	return nil
}

// outlast returns a context that ends the delay after ctx does, once no call is under way. One can
// still begin after the delay, on a connection that was idle.
func (d *draining) outlast(ctx context.Context, delay time.Duration) context.Context {
	drained, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		d.stopping.Store(true)
		time.AfterFunc(delay, func() {
			defer stop()
			_ = wait.PollUntilContextTimeout(drained, time.Millisecond, callTimeout, true, func(context.Context) (bool, error) { // it stops either way
				return d.inFlight.Load() == 0, nil
			})
		})
	})
	return drained
}
