package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkArgoCD gives each project 10 namespaces with an Application each, an AppProject, and five lines of policy.
func BenchmarkArgoCD(b *testing.B) {
	for _, size := range []int{2, 200} {
		b.Run(fmt.Sprint("projects=", size), func(b *testing.B) {
			a, projects := private(b).install("").argoCD(), freshNames(size)
			var policy strings.Builder
			for _, project := range projects {
				a.appProject(project, "", project+"-*")
				require.NoError(b, concurrently(-1, strings.Split("abcdefghij", ""), func(suffix string) error {
					name := project + "-" + suffix
					a.application(name, project, name, "", syncedBy("ann"))
					return a.Create(a.ctx, namespace(name, project))
				}))
				fmt.Fprintf(&policy, "p, role:%[1]s, applications, *, %[1]s/*, allow\np, role:%[1]s, applications, delete, %[1]s/*-a, deny\n"+
					"p, role:%[1]s, logs, get, %[1]s/*, allow\ng, team-%[1]s, role:%[1]s\ng, ci-%[1]s, role:%[1]s\n", project)
			}
			a.create(a.policy(policy.String()))
			project := projects[0]
			app := project + "-a"
			a.awaitFilled(projects[size-1] + "-a")

			inRounds(b, 5, func(w stopwatch) {
				w.time("can", func() {
					require.Equal(b, "Yes\n", a.kubectl("", "glowpod", "argocd", "can", "team-"+project, "sync", "app", project+"/"+app, "-n", a.home))
				})
				w.time("gaps", func() { require.Contains(b, a.kubectl("", "glowpod", "argocd", "gaps"), "ci-"+project) })
				w.time("grant", func() { require.NoError(b, a.apply(app, member(project, app, fresh("user"), "view"))) })
				w.time("policy", func() {
					require.NoError(b, a.Update(a.ctx, a.policy(policy.String()+"g, "+fresh("user")+", role:"+project)))
				})
			})
		})
	}
}
