//go:build install

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// BenchmarkFootprint restarts the guard in a cluster of projects of five namespaces and ten members,
// and reads its memory and CPU time once it has gone through them all.
func BenchmarkFootprint(b *testing.B) {
	const perProject = 5
	e, projects := private(b).install(""), 0
	for _, size := range []int{100, 1000, 3000} {
		var filling errgroup.Group
		filling.SetLimit(4)
		for ; projects*perProject < size; projects++ {
			project := e.populated()
			for range perProject - 1 {
				filling.Go(func() error { return e.Create(e.ctx, namespace(unique("n"), project)) })
			}
		}
		require.NoError(b, filling.Wait())
		eventually(b, "", func() string {
			return e.kubectl("", "get", "namespaces", "--selector=guard.glowpod.dev/filling", "--output=name")
		})
		busy := e.metric("process_resident_memory_bytes")

		b.Run(fmt.Sprint("namespaces=", size), func(b *testing.B) {
			s := stopwatch{}
			var memory, cpu float64
			for b.Loop() {
				require.NoError(b, e.cluster.Guard.Stop())
				s.time("ready", func() { require.NoError(b, e.cluster.Guard.Start(e.ctx)) })
				eventually(b, true, func() bool { return e.metric("glowpod_guard_sync_duration_seconds_count") >= float64(projects) })
				memory, cpu = max(memory, e.metric("process_resident_memory_bytes")), max(cpu, e.metric("process_cpu_seconds_total"))
			}
			s.report(b)
			b.ReportMetric(memory/(1<<20), "started-MiB")
			b.ReportMetric(busy/(1<<20), "busy-MiB")
			b.ReportMetric(cpu, "start-cpu-s")
		})
		require.NoError(b, e.cluster.AwaitAdmission(e.ctx))
	}
}
