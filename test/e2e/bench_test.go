package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each benchmark alternates a request through the guard with its floor: the same objects, written
// concurrently by a client, under names that the guard does not review. It reports the medians.

const benchRounds = 21

type stopwatch map[string][]time.Duration

func (s stopwatch) time(name string, work func()) {
	start := time.Now()
	work()
	s[name] = append(s[name], time.Since(start))
}

func (s stopwatch) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, times := range s {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-ms")
	}
}

func inRounds(b *testing.B, rounds int, round func(stopwatch)) {
	s := stopwatch{}
	for range rounds {
		round(s)
	}
	s.report(b)
}

func (e *env) concurrently(objects []client.Object, write func(client.Object) error) {
	require.NoError(e.t, concurrently(-1, objects, write))
}

func (e *env) createAll(objects []client.Object) {
	e.concurrently(objects, func(o client.Object) error { return e.Create(e.ctx, o.DeepCopyObject().(client.Object)) })
}

// lookalike returns the binding under another name.
func lookalike(b *rbacv1.RoleBinding, namespace string) client.Object {
	twin := binding(namespace, "floor-"+b.Name, b.RoleRef.Name, b.Subjects...)
	twin.Labels = b.Labels
	return twin
}

// populated returns a project of one namespace, with its members.
func (e *env) populated() string {
	project, namespaces := e.project(1)
	for i := range benchMembers {
		e.create(member(project, namespaces[0], fmt.Sprint("user", i), "edit"))
	}
	return project
}

func BenchmarkGrantAndRevoke(b *testing.B) {
	e := private(b).install("")
	for _, size := range []int{3, 100} {
		project, namespaces := e.project(size)
		for _, p := range []*person{e.person, e.owner(project, namespaces)} {
			b.Run(fmt.Sprintf("namespaces=%d/by=%.5s", size, p.name), func(b *testing.B) {
				s := stopwatch{}
				for range benchRounds {
					grant := member(project, namespaces[0], unique("user"), "edit")
					s.time("grant-guard", func() { require.NoError(b, p.Create(e.ctx, grant)) })
					s.time("revoke-guard", func() { require.NoError(b, p.Delete(e.ctx, grant)) })
					var floor []client.Object
					for _, namespace := range namespaces {
						floor = append(floor, lookalike(grant, namespace))
					}
					s.time("grant-floor", func() {
						e.concurrently(floor, func(o client.Object) error { return p.Create(e.ctx, o) })
					})
					s.time("revoke-floor", func() {
						e.concurrently(floor, func(o client.Object) error { return p.Delete(e.ctx, o) })
					})
				}
				s.report(b)
			})
		}
	}
}

// The floor of a refusal is one by RBAC, which comes before admission.
func BenchmarkRefusal(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, namespaces := e.project(3)
	local := e.adminOf(namespaces[0])
	for range 1000 {
		s.time("floor", func() {
			require.ErrorContains(b, local.Create(e.ctx, member(project, namespaces[1], "bob", "edit")), "cannot create")
		})
		s.time("binding-name", func() {
			refusedBy(b, local.Create(e.ctx, binding(namespaces[0], "glowpod-project-x", "edit", user("bob"))), "binding-name")
		})
		s.time("grant", func() { refusedBy(b, local.Create(e.ctx, member(project, namespaces[0], "bob", "edit")), "grant") })
	}
	s.report(b)
	for name, sorted := range s {
		b.ReportMetric(sorted[len(sorted)*99/100].Seconds()*1000, name+"-p99-ms")
	}
}

// Authorization comes before admission, so the guard cannot hold a request that arrives in this window.
func BenchmarkUntilACreatorHasAccess(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project := e.populated()
	creator := e.mayEditNamespaces(e.owner(project, []string{project + "-000"}))
	for range benchRounds {
		name := unique("n")
		creator.create(namespace(name, project))
		s.time("window", func() {
			for deadline := time.Now().Add(patience); !creator.can("create", "", "pods", name, ""); {
				require.True(b, time.Now().Before(deadline))
			}
		})
		e.awaitFilled(name)
	}
	s.report(b)
}

// The floor of a team's policy is the same write outside a project.
func BenchmarkNetwork(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, namespaces := e.project(100)
	owner, outside := e.owner(project, namespaces), e.plainNamespace()
	e.makeAdmin(owner, outside)
	var floor []client.Object
	for range namespaces {
		twin := policy(e.plainNamespace(), "floor")
		twin.Spec = get(e, policy(namespaces[0], isolation)).Spec
		floor = append(floor, twin)
	}
	e.createAll(floor)
	e.create(settings(project))
	seen := newTally(b, e.config)

	for i := range benchRounds {
		strict := func(namespace string) func() {
			return func() { owner.create(teamPolicy(b, namespace, unique("strict"), chartStrict)) }
		}
		s.time("policy-guard", strict(namespaces[i%len(namespaces)]))
		s.time("policy-floor", strict(outside))
		s.time("refusal", func() { refusedBy(b, owner.Create(e.ctx, teamPolicy(b, namespaces[0], "db", chartDefault)), "widen") })

		cidr := fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
		s.time("settings-guard", func() {
			e.setNetwork(project, "{allowFromCIDRs: ["+cidr+"]}")
			seen.await((i+1)*len(namespaces), changesTo(isolation))
		})
		s.time("settings-floor", func() {
			patch := `{"spec":{"ingress":[{"from":[{"ipBlock":{"cidr":"` + cidr + `"}}]}]}}`
			e.concurrently(floor, func(o client.Object) error { return e.merge(o, patch) })
			seen.await((i+1)*len(namespaces), changesTo("floor"))
		})
	}
	s.report(b)
}
