package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func (e *env) fetchFromGuard(port int, path string) (int, string) {
	e.t.Helper()
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", port, path))
	require.NoError(e.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(e.t, err)
	return response.StatusCode, string(body)
}

// metric returns the value of one series, or -1 if the guard has none such.
func (e *env) metric(series string) float64 {
	e.t.Helper()
	_, all := e.fetchFromGuard(e.cluster.Guard.MetricsPort, "/metrics")
	for line := range strings.Lines(all) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(e.t, err)
			return value
		}
	}
	return -1
}

func (e *env) awaitMetric(series string, want int) {
	e.t.Helper()
	eventually(e.t, want, func() int { return int(e.metric("glowpod_guard_" + series)) })
}

func TestMonitoring(t *testing.T) {
	e := private(t).install("")
	project, namespaces := e.project(2)
	owner := e.owner(project, namespaces)

	t.Run("decisions, fills and writes", func(t *testing.T) {
		e := e.in(t)
		refusedBy(t, owner.Create(e.ctx, binding(namespaces[0], "glowpod-mine", "view", user("bob"))), "binding-name")
		e.awaitMetric(`decisions_total{decision="denied",rule="binding-name"}`, 1)
		e.awaitMetric(`decisions_total{decision="patched",rule="binding-shape"}`, 1) // with grant, on the owner's binding
		fills, timed := e.metric(`glowpod_guard_fills_total{result="complete"}`), e.metric(`glowpod_guard_admission_duration_seconds_count{stage="validate"}`)
		owner.create(member(project, namespaces[0], "bob", "edit"))
		e.awaitMetric(`fills_total{result="complete"}`, int(fills)+1)
		e.awaitMetric(`admission_duration_seconds_count{stage="validate"}`, int(timed)+1)
		e.awaitMetric(`writes_total{change="added",kind="RoleBinding"}`, 2)
		e.awaitMetric(`repairs_total{kind="RoleBinding"}`, 0)
		e.awaitMetric("ready", 1)
		require.InDelta(t, time.Now().AddDate(1, 0, 0).Unix(), e.metric("glowpod_guard_certificate_expiry_timestamp_seconds"), 3600)
	})

	t.Run("repairs", func(t *testing.T) {
		e := e.in(t)
		e.delete(policy(namespaces[1], isolation))
		e.awaitMetric(`repairs_total{kind="NetworkPolicy"}`, 1)
	})

	t.Run("drift", func(t *testing.T) {
		e := e.in(t)
		lift := e.obstacle(namespaces[1], refuseGuard)
		owner.create(member(project, namespaces[0], "eve", "view"))
		e.awaitMetric(`fills_total{result="partial"}`, 1)
		e.awaitMetric(`drift{reason="WriteRefused"}`, 1)
		lift()
		e.awaitMetric(`drift{reason="WriteRefused"}`, 0)
	})

	t.Run("the alerts, the dashboard and the docs name real metrics", func(t *testing.T) {
		e := e.in(t)
		_, all := e.fetchFromGuard(e.cluster.Guard.MetricsPort, "/metrics")
		require.NotContains(t, all, owner.name)
		for _, file := range []string{"charts/glowpod-guard/monitoring/alerts.yaml", "charts/glowpod-guard/monitoring/dashboard.json", "docs/monitoring.md"} {
			text, err := os.ReadFile("../../" + file)
			require.NoError(t, err)
			names := regexp.MustCompile(`(glowpod_guard|leader_election|process)_\w+`).FindAllString(string(text), -1)
			require.NotEmpty(t, names)
			for _, name := range names {
				require.Contains(t, all, name, file)
			}
		}
	})

	t.Run("large calls stay within the chart's memory limit, and hold up no other", func(t *testing.T) {
		e := e.in(t)
		body := []byte(`{"request":{"kind":{"kind":"Secret"},"object":{"x":"` + strings.Repeat("x", 39<<20) + `"}}}`)
		via, guard := e.direct(false)
		var calls sync.WaitGroup
		var answered atomic.Int32
		for range 6 {
			calls.Go(func() {
				// One that finds no room in time is cut off.
				if response, err := via.Post(guard+"/validate", "application/json", bytes.NewReader(body)); err == nil {
					if response.Body.Close() == nil && response.StatusCode == http.StatusOK {
						answered.Add(1)
					}
				}
			})
		}
		e.create(member(project, namespaces[0], unique("meanwhile"), "view"))
		calls.Wait()
		require.Positive(t, answered.Load())
		require.Less(t, e.metric("go_memstats_sys_bytes"), float64(450<<20))
	})

	t.Run("a stalled syncer lags, and fails the liveness probe", func(t *testing.T) {
		e := e.in(t)
		require.NoError(t, e.cluster.Guard.Stop())
		e.cluster.Guard.Flags = []string{"--stall-limit=2s"}
		require.NoError(t, e.cluster.Guard.Start(e.ctx))
		require.NoError(t, e.cluster.AwaitAdmission(e.ctx))
		health := func() int {
			code, _ := e.fetchFromGuard(e.cluster.Guard.HealthPort, "/healthz")
			return code
		}
		require.Equal(t, http.StatusOK, health())

		release := e.holdStatusWrites()
		e.create(settings(project))
		// Until the API server knows of the hold a status gets through, and the next member calls for another.
		eventually(t, true, func() bool {
			if e.metric("glowpod_guard_sync_lag_seconds") == 0 {
				e.create(member(project, namespaces[0], unique("user"), "view"))
			}
			return health() == http.StatusInternalServerError
		})
		e.create(member(project, namespaces[0], "late", "view"))
		eventually(t, true, func() bool { return e.metric("glowpod_guard_sync_lag_seconds") > 1 })
		release()
		eventually(t, http.StatusOK, health)
		eventually(t, 0, func() float64 { return e.metric("glowpod_guard_sync_lag_seconds") })
	})
}

// holdStatusWrites makes another webhook hang on each write of a Project's status.
func (e *env) holdStatusWrites() (release func()) {
	released := make(chan struct{})
	e.obstacle("", func(request admission.Request) bool {
		if request.SubResource == "status" {
			select {
			case <-released:
			case <-time.After(patience): // the test has failed, and its server must be able to close
			}
		}
		return true
	})
	var others admissionregistrationv1.ValidatingWebhookConfigurationList
	require.NoError(e.t, e.List(e.ctx, &others))
	other := others.Items[len(others.Items)-1]
	other.Webhooks[0].Rules[0].Rule = admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"projects/status"}}
	require.NoError(e.t, e.Update(e.ctx, &other))
	return func() { close(released) }
}
