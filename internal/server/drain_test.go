package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// A caller's idle connections still lead to a replica that its Service has dropped.
func TestDrainingWaitsForEveryCall(t *testing.T) {
	const delay = 5 * time.Second
	type call struct{ begins, ends time.Duration }
	for name, test := range map[string]struct {
		calls []call
		stops time.Duration
	}{
		"none":                     {nil, delay},
		"one that spans the delay": {[]call{{4 * time.Second, 6 * time.Second}}, 6 * time.Second},
		"one that comes after it":  {[]call{{4 * time.Second, 6 * time.Second}, {5500 * time.Millisecond, 8 * time.Second}}, 8 * time.Second},
		"one that does not end":    {[]call{{time.Second, time.Hour}}, delay + callTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				mux := http.NewServeMux()
				hooks := &draining{Server: webhook.NewServer(webhook.Options{WebhookMux: mux})}
				hooks.Register("/", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
				signalled, signal := context.WithCancel(t.Context())
				drained, start := hooks.outlast(signalled, delay), time.Now()
				signal()
				for _, c := range test.calls {
					time.AfterFunc(c.begins, func() {
						ctx, cancel := context.WithDeadline(t.Context(), start.Add(c.ends))
						defer cancel()
						mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil))
					})
				}
				<-drained.Done()
				require.WithinRange(t, time.Now(), start.Add(test.stops), start.Add(test.stops+10*time.Millisecond))
			})
		})
	}
}
