// Package metrics holds the guard's Prometheus metrics. Every label comes from a small fixed set,
// so none names a project or a person.
package metrics

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/version"
)

var (
	register = promauto.With(prometheus.WrapRegistererWithPrefix("glowpod_guard_", registry.Registry))

	info = register.NewGaugeVec(prometheus.GaugeOpts{
		Name: "info", Help: "Always 1, with the replica's release and mode.",
	}, []string{"version", "mode"})
	decisions = register.NewCounterVec(prometheus.CounterOpts{
		Name: "decisions_total", Help: "Admission decisions. One that several rules made counts once for each.",
	}, []string{"decision", "rule"})
	callDuration = register.NewHistogramVec(prometheus.HistogramOpts{
		Name: "admission_duration_seconds", Help: "How long the guard took over a call from the API server.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	}, []string{"stage"})
	fills = register.NewCounterVec(prometheus.CounterOpts{
		Name: "fills_total", Help: "Requests that were complete on return, and those left in part to the syncer.",
	}, []string{"result"})
	writes = register.NewCounterVec(prometheus.CounterOpts{
		Name: "writes_total", Help: "Changes that the guard has made.",
	}, []string{"kind", "change"})
	repairs = register.NewCounterVec(prometheus.CounterOpts{
		Name: "repairs_total", Help: "Changes of access or isolation that the guard has made at no known person's request.",
	}, []string{"kind"})
	certificateExpiry = register.NewGauge(prometheus.GaugeOpts{
		Name: "certificate_expiry_timestamp_seconds", Help: "When the certificate that this replica serves expires.",
	})
)

const (
	complete = "complete"
	partial  = "partial"
)

// Start records the mode. It also starts at zero the series that alerts watch, or their first rise would go unseen.
func Start(mode string) {
	info.WithLabelValues(version.Release, mode).Set(1)
	decisions.WithLabelValues(string(audit.Failed), "")
	fills.WithLabelValues(complete)
	fills.WithLabelValues(partial)
	for _, kind := range []project.Kind{project.KindBinding, project.KindPolicy, project.KindNamespace} {
		repairs.WithLabelValues(string(kind))
	}
}

// Measured times a stage's calls, and counts the decisions that its answers carry for the audit log.
func Measured(stage string, handler admission.Handler) admission.Handler {
	duration := callDuration.WithLabelValues(stage)
	return admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		began := time.Now()
		response := handler.Handle(ctx, request)
		duration.Observe(time.Since(began).Seconds())
		if result := response.Result; result != nil && result.Code == http.StatusInternalServerError {
			decisions.WithLabelValues(string(audit.Failed), "").Inc()
		} else if decision, decided := response.AuditAnnotations["decision"]; decided {
			for rule := range strings.SplitSeq(response.AuditAnnotations["rule"], ",") {
				decisions.WithLabelValues(decision, rule).Inc()
			}
		}
		return response
	})
}

// Filled counts a fill, which is whole if it left nothing to the syncer.
func Filled(whole bool) {
	if whole {
		fills.WithLabelValues(complete).Inc()
	} else {
		fills.WithLabelValues(partial).Inc()
	}
}

// Wrote counts a write that has been made. guard is the guard's own user name.
func Wrote(write project.Write, guard string) {
	writes.WithLabelValues(string(write.Ref.Kind), string(write.Change)).Inc()
	switch write.Change {
	case project.Added, project.Removed, project.RoleChanged, project.SubjectsChanged, project.Repaired, project.Labelled:
		if write.By == guard {
			repairs.WithLabelValues(string(write.Ref.Kind)).Inc()
		}
	}
}

// Serving records the certificate that has just been loaded.
func Serving(certificate tls.Certificate) {
	certificateExpiry.Set(float64(certificate.Leaf.NotAfter.Unix()))
}
