package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkCompare has the contenders take turns at the same work, each until a watch shows it complete.
func BenchmarkCompare(b *testing.B) {
	all, guarded := contenders(b)
	// First, so that the memory and the CPU time are for this alone.
	b.Run("1000 namespaces in 100 projects", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for _, c := range all {
			namespaces, cpuBefore := freshNames(1000), 0.0
			if c.pid() != 0 {
				_, cpuBefore = c.usage()
			}
			start := time.Now()
			require.NoError(b, concurrently(16, slices.Collect(slices.Chunk(namespaces, 10)), func(project []string) error {
				err := c.found(project[0])
				for _, name := range project[1:] {
					if err == nil {
						err = c.add(project[0], name)
					}
				}
				return err
			}))
			c.seen.await(benchObjects, namespaces...)
			b.ReportMetric(time.Since(start).Seconds(), c.name+"-s")
			if c.rest(); c.pid() != 0 {
				memory, cpu := c.usage()
				b.ReportMetric(memory, c.name+"-MiB")
				b.ReportMetric(cpu-cpuBefore, c.name+"-cpu-s")
			}
		}
	})
	inTurns := func(name string, size, trials int, trial func(s stopwatch, c *contender, project string, namespaces []string)) {
		b.Run(name, func(b *testing.B) {
			s, namespaces := stopwatch{}, make([][]string, len(all))
			for i, c := range all {
				_, namespaces[i] = c.project(size)
			}
			for range trials {
				for i, c := range all {
					trial(s, c, namespaces[i][0], namespaces[i])
					c.rest()
				}
			}
			s.report(b)
		})
	}
	inTurns("join", 1, 50, func(s stopwatch, c *contender, project string, _ []string) {
		name := fresh("n")
		c.create(namespace(name, ""))
		<-time.After(2 * tick) // Kubernetes' own controllers are at work on it
		s.time(c.name, func() {
			require.NoError(b, c.join(project, name))
			c.seen.await(benchObjects, name)
		})
	})
	inTurns("new namespace", 1, 50, func(s stopwatch, c *contender, project string, _ []string) {
		s.time(c.name, func() { c.grow(project, freshNames(1)) })
	})
	inTurns("100 namespaces", 100, 15, func(s stopwatch, c *contender, project string, namespaces []string) {
		name := fresh("user")
		s.time(c.name+"-grant", func() {
			require.NoError(b, c.createAll(c.bindings(project, namespaces, name)...))
			c.seen.await(len(namespaces), name)
		})
		c.rest()
		s.time(c.name+"-revoke", func() {
			require.NoError(b, concurrently(-1, c.bindings(project, namespaces, name), func(object client.Object) error { return c.Delete(c.ctx, object) }))
			c.seen.await(0, name)
		})
	})
	inTurns("200 new namespaces from 16 clients", 1, 3, func(s stopwatch, c *contender, _ string, _ []string) {
		project, _ := c.project(1)
		s.time(c.name, func() { c.grow(project, freshNames(200)) })
	})

	guard := all[1]
	b.Run("stop, start and fill a new namespace", func(b *testing.B) {
		project, _ := guard.project(1)
		inRounds(b, 3, func(s stopwatch) { guarded.timeRestart(s, guard, project, benchObjects) })
	})
}
