package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each benchmark alternates a request through the guard with its floor: the same objects, written
// concurrently by a client, under names that the guard does not review. It reports the medians.

const benchMembers = 10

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

func (e *env) concurrently(objects []client.Object, write func(client.Object) error) {
	var group errgroup.Group
	for _, object := range objects {
		group.Go(func() error { return write(object) })
	}
	require.NoError(e.t, group.Wait())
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

// populated returns a project with its members, and a way to make the floor's objects for one more namespace.
func (e *env) populated() (project string, contents func(namespace string) []client.Object) {
	project, namespaces := e.project(1)
	var bindings []*rbacv1.RoleBinding
	for i := range benchMembers {
		bindings = append(bindings, member(project, namespaces[0], fmt.Sprint("user", i), "edit"))
		e.create(bindings[i])
	}
	return project, func(namespace string) (objects []client.Object) {
		for _, b := range bindings {
			objects = append(objects, lookalike(b, namespace))
		}
		for _, name := range bothPolicies {
			twin := policy(namespace, "floor-"+name)
			twin.Spec = get(e, policy(namespaces[0], name)).Spec
			objects = append(objects, twin)
		}
		return objects
	}
}

func BenchmarkJoin(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, contents := e.populated()
	for b.Loop() {
		joiner, floor := e.plainNamespace(), e.plainNamespace()
		objects := contents(floor)
		s.time("guard", func() { e.move(joiner, project) })
		e.awaitFilled(joiner)
		s.time("floor", func() {
			require.NoError(b, e.merge(namespace(floor, ""), setting("labels", "floor", project)))
			e.createAll(objects)
		})
	}
	s.report(b)
}

func BenchmarkNewNamespace(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, contents := e.populated()
	clients := kubernetes.NewForConfigOrDie(e.config)
	bindings, err := clients.RbacV1().RoleBindings("").Watch(e.ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: managedBy + "=glowpod"})
	require.NoError(b, err)
	defer bindings.Stop()
	policies, err := clients.NetworkingV1().NetworkPolicies("").Watch(e.ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(b, err)
	defer policies.Stop()
	awaitObjects := func(name string) {
		for missing := benchMembers + len(bothPolicies); missing > 0; {
			var event watch.Event
			select {
			case event = <-bindings.ResultChan():
			case event = <-policies.ResultChan():
			}
			require.Contains(b, []watch.EventType{watch.Added, watch.Modified}, event.Type, "the watch ended: %v", event.Object)
			if event.Type == watch.Added && event.Object.(client.Object).GetNamespace() == name {
				missing--
			}
		}
	}

	for b.Loop() {
		name, floor := unique("n"), unique("n")
		objects := contents(floor)
		s.time("guard", func() {
			e.create(namespace(name, project))
			awaitObjects(name)
		})
		e.awaitFilled(name)
		s.time("floor", func() {
			e.create(namespace(floor, ""))
			e.createAll(objects)
			awaitObjects(floor)
		})
	}
	s.report(b)
}

func BenchmarkGrantAndRevoke(b *testing.B) {
	e := private(b).install("")
	for _, size := range []int{3, 100} {
		project, namespaces := e.project(size)
		for _, p := range []*person{e.person, e.owner(project, namespaces)} {
			b.Run(fmt.Sprintf("namespaces=%d/by=%.5s", size, p.name), func(b *testing.B) {
				s := stopwatch{}
				for b.Loop() {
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

func BenchmarkRefusal(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, namespaces := e.project(3)
	local := e.adminOf(namespaces[0])
	for b.Loop() {
		s.time("binding-name", func() {
			refusedBy(b, local.Create(e.ctx, binding(namespaces[0], "glowpod-project-x", "edit", user("bob"))), "binding-name")
		})
		s.time("grant", func() { refusedBy(b, local.Create(e.ctx, member(project, namespaces[0], "bob", "edit")), "grant") })
	}
	s.report(b)
}

// Authorization comes before admission, so the guard cannot hold a request that arrives in this window.
func BenchmarkUntilACreatorHasAccess(b *testing.B) {
	e, s := private(b).install(""), stopwatch{}
	project, _ := e.populated()
	creator := e.mayEditNamespaces(e.owner(project, []string{project + "-000"}))
	for b.Loop() {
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
	changes, err := kubernetes.NewForConfigOrDie(e.config).NetworkingV1().NetworkPolicies("").Watch(e.ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(b, err)
	defer changes.Stop()
	awaitChanged := func(name string) {
		for missing := len(namespaces); missing > 0; {
			event, open := <-changes.ResultChan()
			require.True(b, open, "the watch ended")
			if event.Type == watch.Modified && event.Object.(client.Object).GetName() == name {
				missing--
			}
		}
	}

	for i := 0; b.Loop(); i++ {
		strict := func(namespace string) func() {
			return func() { owner.create(teamPolicy(b, namespace, unique("strict"), chartStrict)) }
		}
		s.time("policy-guard", strict(namespaces[i%len(namespaces)]))
		s.time("policy-floor", strict(outside))
		s.time("refusal", func() { refusedBy(b, owner.Create(e.ctx, teamPolicy(b, namespaces[0], "db", chartDefault)), "widen") })

		cidr := fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
		s.time("settings-guard", func() {
			e.setNetwork(project, "{allowFromCIDRs: ["+cidr+"]}")
			awaitChanged(isolation)
		})
		s.time("settings-floor", func() {
			patch := `{"spec":{"ingress":[{"from":[{"ipBlock":{"cidr":"` + cidr + `"}}]}]}}`
			e.concurrently(floor, func(o client.Object) error { return e.merge(o, patch) })
			awaitChanged("floor")
		})
	}
	s.report(b)
}
