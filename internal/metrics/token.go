package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Joined adds the metrics that only a guard with a joined kubeconfig has. Call it once.
func Joined(expires func() time.Time, failures func() int64) {
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "token_expiry_timestamp_seconds", Help: "When the token of a guard that has joined from outside expires.",
	}, func() float64 { return float64(expires().Unix()) })
	register.NewCounterFunc(prometheus.CounterOpts{
		Name: "refresh_failures_total", Help: "Times that such a guard could not renew its token, follow a CA, or save them.",
	}, func() float64 { return float64(failures()) })
}
