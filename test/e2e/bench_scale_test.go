package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shapes each build a cluster, and return its largest project and how many members that has.
var shapes = []struct {
	name  string
	build func(c *contender) (project string, members int)
}{
	{"small", oneProject(3)},
	{"project-of-1000", oneProject(1000)},
	{"50000-bindings", func(c *contender) (string, int) {
		require.NoError(c.t, concurrently(16, slices.Collect(slices.Chunk(freshNames(50_000), 500)), func(names []string) error {
			if err := c.Create(c.ctx, namespace(names[0], "")); err != nil {
				return err
			}
			return concurrently(4, names, func(name string) error { return c.Create(c.ctx, binding(names[0], name, "view", user(name))) })
		}))
		project, _ := c.project(3)
		return project, benchMembers
	}},
	{"10000-namespaces", func(c *contender) (string, int) {
		for range 100 {
			c.project(100)
		}
		project, _ := c.project(3)
		return project, benchMembers
	}},
	{"500-members", func(c *contender) (string, int) {
		project, namespaces := c.project(3)
		require.NoError(c.t, concurrently(16, freshNames(490), func(name string) error { return c.createAll(c.member(project, project, name)) }))
		c.seen.await(502, namespaces...)
		return project, 500
	}},
}

func oneProject(size int) func(*contender) (string, int) {
	return func(c *contender) (string, int) {
		project, _ := c.project(size)
		return project, benchMembers
	}
}

// shaped is a cluster of one shape, with its largest project and an owner of that.
type shaped struct {
	*env
	guard   *contender
	large   string
	members int
	owner   *person
}

// BenchmarkShapes times requests and the plugin's commands in clusters of each shape. Members whom
// Glowpod granted have a grant in every namespace, where the others have one grant and copies.
func BenchmarkShapes(b *testing.B) {
	for _, shape := range shapes {
		for _, manager := range []string{"kubectl", "glowpod"} {
			b.Run(shape.name+"/by-"+manager, func(b *testing.B) {
				e := private(b).install("")
				s := &shaped{env: e, guard: newContender(b, "guard", e.config, projectLabel, e.cluster.Guard.PID)}
				s.guard.Client = client.WithFieldOwner(s.guard.Client, manager)
				start := time.Now()
				s.large, s.members = shape.build(s.guard)
				built := time.Since(start)
				if manager == "glowpod" {
					s.awaitNoCopies()
				}
				s.guard.rest()
				memory, cpu := s.guard.usage()
				s.owner = e.allow(e.owner(s.large, []string{s.large}), rule("", "namespaces", "get", "create", "patch"))
				b.Run("build", func(b *testing.B) {
					stopwatch{}.report(b)
					b.ReportMetric(built.Seconds(), "s")
					b.ReportMetric(memory, "MiB")
					b.ReportMetric(cpu, "cpu-s")
				})
				b.Run("requests", func(b *testing.B) { inRounds(b, 5, s.timeRequests) })
				b.Run("glowpod", func(b *testing.B) { inRounds(b, 1, s.timeGlowpod) })
				b.Run("plugin", func(b *testing.B) { inRounds(b, 3, s.timePlugin) })
				b.Run("plugin-bulk", func(b *testing.B) { inRounds(b, 1, s.timeBulk) })
				b.Run("restart", func(b *testing.B) {
					inRounds(b, 1, func(w stopwatch) { s.timeRestart(w, s.guard, s.large, s.members+3) })
					s.guard.rest()
					b.ReportMetric(s.guard.peakMemory(), "peak-MiB")
				})
			})
		}
	}
}

func (s *shaped) awaitNoCopies() {
	for {
		var copies rbacv1.RoleBindingList
		require.NoError(s.t, s.List(s.ctx, &copies, client.HasLabels{copyLabel}, client.Limit(1)))
		if len(copies.Items) == 0 {
			return
		}
		<-time.After(pastGrace)
	}
}

func (s *shaped) timeRequests(w stopwatch) {
	timed := func(name string, work func()) {
		s.guard.rest()
		w.time(name, work)
	}
	objects := s.members + 3 // with the owner's binding and the policies
	for _, by := range []*person{s.person, s.owner} {
		joining, made, role := fresh("n"), fresh("n"), by.name[:5]
		s.create(namespace(joining, ""), binding(joining, "own", "admin", user(s.owner.name)))
		s.owner.awaitRight("create", "", "pods", joining, "")
		timed("join-by-"+role, func() { by.move(joining, s.large) })
		s.guard.seen.await(objects+1, joining)
		s.awaitFilled(joining)
		timed("new-by-"+role, func() {
			by.create(namespace(made, s.large))
			s.guard.seen.await(objects, made)
		})
		s.awaitFilled(made)
		grant := s.guard.member(s.large, s.large, fresh("user"))
		timed("grant-by-"+role, func() { by.create(grant) })
		timed("revoke-by-"+role, func() { by.delete(grant) })
		s.guard.seen.await(0, grant.Subjects[0].Name)
		for _, name := range []string{joining, made} {
			timed("leave", func() { s.move(name, "") })
			s.awaitFilled(name)
		}
	}
	local := s.adminOf(s.large)
	timed("refusal", func() { refusedBy(s.t, local.Create(s.ctx, s.guard.member(s.large, s.large, "bob")), "grant") })
}

// timeGlowpod has it set and remove a member for the owner, one namespace after another. The floor does so under another name.
func (s *shaped) timeGlowpod(w stopwatch) {
	namespaces := strings.Fields(s.kubectl("", "get", "namespaces", "--selector", projectLabel+"="+s.large, "--output=jsonpath={.items[*].metadata.name}"))
	dashboard, name := glowpod{person: s.owner, project: s.large}, fresh("user")
	w.time("set", func() { require.NoError(s.t, dashboard.set(name, "edit", namespaces...)) })
	s.guard.rest()
	w.time("remove", func() { require.NoError(s.t, dashboard.remove(name, namespaces...)) })
	s.guard.seen.await(0, name)
	for _, step := range []string{"set", "remove"} {
		w.time(step+"-floor", func() {
			for _, namespace := range namespaces {
				if twin := binding(namespace, name, "edit", user(name)); step == "set" {
					s.owner.create(twin)
				} else {
					s.owner.delete(twin)
				}
			}
		})
	}
}

func (s *shaped) timePlugin(w stopwatch) {
	plain := fresh("n")
	s.create(namespace(plain, ""))
	names := strings.NewReplacer("LARGE", s.large, "OWNER", s.owner.name, "PLAIN", plain, "MADE", fresh("n"), "OTHER", fresh("n"), "USER", fresh("user"))
	for _, command := range [][2]string{
		{"kubectl-get-rolebindings", "get rolebindings -A"},
		{"kubectl-get-namespace", "get namespace LARGE"},
		{"myprojects", "get myprojects --as OWNER"},
		{"project-list", "glowpod project list"},
		{"project-list-by-owner", "glowpod project list --as OWNER"},
		{"project-describe", "glowpod project describe LARGE"},
		{"project-create", "glowpod project create OTHER OTHER"},
		{"namespace-create", "glowpod namespace create MADE --project LARGE"},
		{"namespace-add", "glowpod namespace add PLAIN --project LARGE"},
		{"namespace-remove", "glowpod namespace remove PLAIN MADE"},
		{"member-list", "glowpod member list --project LARGE"},
		{"member-list-by-owner", "glowpod member list --project LARGE --as OWNER"},
		{"member-list-cluster", "glowpod member list --cluster"},
		{"member-add-by-owner", "glowpod member add --project LARGE --user USER --role member --as OWNER"},
		{"member-remove-by-owner", "glowpod member remove --project LARGE --user USER --as OWNER"},
		{"member-add", "glowpod member add --project LARGE --user USER --role member"},
		{"member-remove", "glowpod member remove --project LARGE --user USER"},
		{"member-apply", "glowpod member apply --project LARGE"},
		{"access", "glowpod access --user OWNER"},
		{"network-allow", "glowpod network allow OTHER LARGE"},
		{"network-reach", "glowpod network reach LARGE OTHER"},
		{"network-disallow", "glowpod network disallow OTHER LARGE"},
		{"network-open", "glowpod network open OTHER"},
		{"network-close", "glowpod network close OTHER"},
		{"network-map", "glowpod network map"},
		{"doctor", "glowpod doctor"},
		{"invite", "glowpod invite --ttl 1m"},
		{"project-delete", "glowpod project delete OTHER --yes"},
	} {
		s.guard.rest()
		w.time(command[0], func() { s.kubectl("", strings.Fields(names.Replace(command[1]))...) })
	}
	s.guard.rest()
	w.time("audit", func() {
		require.NotEmpty(s.t, s.kubectl("", "glowpod", "audit", "--filename", s.cluster.Guard.Log, "--project", s.large))
	})
}

// timeBulk builds a project of 100 namespaces with one command, and ends it with another.
func (s *shaped) timeBulk(w stopwatch) {
	project, _ := s.guard.project(1)
	for _, command := range [][]string{
		append([]string{"namespace", "create", "--project", project}, freshNames(99)...),
		{"project", "delete", "--yes", project},
	} {
		w.time(command[0]+"-"+command[1], func() { s.kubectl("", append([]string{"glowpod"}, command...)...) })
	}
}

// timeRestart stops the guard, starts it, and waits until a new namespace has its objects.
func (e *env) timeRestart(w stopwatch, guard *contender, project string, objects int) {
	w.time("guard", func() {
		require.NoError(e.t, e.cluster.Guard.Stop())
		require.NoError(e.t, e.cluster.Guard.Start(e.ctx))
		name := fresh("n")
		require.NoError(e.t, guard.add(project, name))
		guard.seen.await(objects, name)
	})
	require.NoError(e.t, e.cluster.AwaitAdmission(e.ctx))
}
