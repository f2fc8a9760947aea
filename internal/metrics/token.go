package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// TokenExpiry adds a metric that only a guard with a joined kubeconfig has. Call it once.
func TokenExpiry(expires func() time.Time) {
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "token_expiry_timestamp_seconds", Help: "When the token of a guard that has joined from outside expires.",
	}, func() float64 { return float64(expires().Unix()) })
}
