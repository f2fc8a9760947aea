package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkShapes builds a cluster of each shape, and then times requests in a project of it and in a small one beside it.
func BenchmarkShapes(b *testing.B) {
	for _, shape := range []struct {
		name  string
		build func(c *contender, e *env) (project string, members int)
	}{
		{"small", func(c *contender, _ *env) (string, int) {
			project, _ := c.project(3)
			return project, benchMembers
		}},
		{"1000 namespaces in a project", func(c *contender, _ *env) (string, int) {
			project, _ := c.project(1000)
			return project, benchMembers
		}},
		{"500 members", func(c *contender, _ *env) (string, int) {
			project, namespaces := c.project(3)
			require.NoError(c.t, concurrently(16, freshNames(490), func(name string) error { return c.createAll(c.member(project, project, name)) }))
			c.seen.await(502, namespaces...)
			return project, 500
		}},
		{"50000 unrelated bindings", func(c *contender, e *env) (string, int) {
			require.NoError(c.t, concurrently(16, slices.Collect(slices.Chunk(freshNames(50_000), 500)), func(names []string) error {
				objects := []client.Object{}
				for _, name := range names {
					objects = append(objects, binding(names[0], name, "view", user(name)))
				}
				if err := c.Create(c.ctx, namespace(names[0], "")); err != nil {
					return err
				}
				return concurrently(4, objects, func(object client.Object) error { return e.Create(e.ctx, object) })
			}))
			project, _ := c.project(3)
			return project, benchMembers
		}},
		{"10000 namespaces", func(c *contender, _ *env) (project string, members int) {
			for range 100 {
				project, _ = c.project(100)
			}
			return project, benchMembers
		}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			e, s := private(b).install(""), stopwatch{}
			c := newContender(b, "guard", e.config, projectLabel, e.cluster.Guard.PID)
			start := time.Now()
			large, members := shape.build(c, e)
			b.ReportMetric(time.Since(start).Seconds(), "build-s")
			c.rest()
			memory, cpu := c.usage()
			b.ReportMetric(memory, "MiB")
			b.ReportMetric(cpu, "cpu-s")

			small, _ := c.project(3)
			owner := e.mayEditNamespaces(e.owner(large, []string{large}))
			for range 5 {
				for _, by := range []*person{e.person, owner} {
					name, role := fresh("n"), by.name[:5]
					e.create(namespace(name, ""), binding(name, "own", "admin", user(owner.name)))
					owner.awaitRight("create", "", "pods", name, "")
					s.time("join-by-"+role, func() { by.move(name, large) })
					c.seen.await(members+4, name)
					e.awaitFilled(name)
					grant := c.member(large, large, fresh("user"))
					s.time("grant-by-"+role, func() { by.create(grant) })
					s.time("revoke-by-"+role, func() { by.delete(grant) })
					c.seen.await(0, grant.Subjects[0].Name)
					c.rest()
				}
				s.time("grant-beside-it", func() { e.create(c.member(small, small, fresh("user"))) })
			}
			s.report(b)
		})
	}
}
