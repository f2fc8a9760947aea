package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// unready holds the names of the readiness checks that did not pass when they last ran.
var unready sync.Map

var _ = register.NewGaugeFunc(prometheus.GaugeOpts{
	Name: "ready", Help: "1 if the replica passed its last readiness probe.",
}, func() float64 {
	for range unready.Range {
		return 0
	}
	return 1
})

// Readiness wraps a readiness check, so that its result shows in the metrics.
func Readiness(name string, check func(*http.Request) error) func(*http.Request) error {
	unready.Store(name, true)
	return func(r *http.Request) error {
		err := check(r)
		if err == nil {
			unready.Delete(name)
		} else {
			unready.Store(name, true)
		}
		return err
	}
}
