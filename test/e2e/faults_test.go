package e2e

import (
	"flag"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/test/cluster"
)

var (
	leastOperations = flag.Int("operations", 200, "the least number of random operations to run through faults")
	faultCount      = flag.Int("faults", 7, "how many faults to cause meanwhile")
	seed            = flag.Uint64("seed", 1, "picks the operations")
)

// playTeams runs four teams at once until they have made enough operations and meanwhile has returned.
func (e *env) playTeams(operations int, meanwhile func(made *atomic.Int64)) {
	var made atomic.Int64
	var calm atomic.Bool
	var teams errgroup.Group
	for i := range uint64(4) {
		m := &team{
			env: e, random: rand.New(rand.NewPCG(*seed, i)), projects: []string{unique("p"), unique("p")},
			projectOf: map[string]string{}, access: map[holder]holding{},
		}
		teams.Go(func() error {
			return m.play(func(more int) bool { return made.Add(int64(more)) >= int64(operations) && calm.Load() })
		})
	}
	func() {
		defer calm.Store(true)
		meanwhile(&made)
	}()
	require.NoError(e.t, teams.Wait())
	e.t.Logf("%d operations with seed %d", made.Load(), *seed)
}

func TestRandomOperationsMatchTheModel(t *testing.T) {
	withEitherLeader(t, func(_ *testing.T, e *env) { e.playTeams(300, func(*atomic.Int64) {}) })
}

// pair is a cluster with two replicas behind one Service.
type pair struct {
	*env
	replicas [2]*cluster.Guard
}

func newPair(t *testing.T, set string) pair {
	e := private(t)
	replicas, err := e.cluster.InstallPair(e.ctx, set)
	require.NoError(t, err)
	return pair{e, replicas}
}

func (p pair) killBoth() {
	p.replicas[0].Kill()
	p.replicas[1].Kill()
}

// revive restarts the replicas that have ended, as their kubelets would.
func (p pair) revive() {
	for _, replica := range p.replicas {
		if !replica.Running() {
			require.NoError(p.t, persist(func() error { return replica.Start(p.ctx) })())
		}
	}
	require.NoError(p.t, persist(func() error { return p.cluster.AwaitAdmission(p.ctx) })())
}

func TestRandomOperationsThroughFaults(t *testing.T) {
	t.Parallel()
	newPair(t, "").playThroughFaults(*leastOperations, *faultCount)
}

func TestRandomOperationsThroughFaultsWithoutTheFill(t *testing.T) {
	t.Parallel()
	newPair(t, "fill.enabled=false").playThroughFaults(100, 3)
}

func (p pair) playThroughFaults(operations, count int) {
	var answer atomic.Pointer[func(admission.Request) bool]
	p.obstacle("", func(request admission.Request) bool {
		current := answer.Load()
		return current == nil || (*current)(request)
	})
	forAWhile := func(interfere func(admission.Request) bool) {
		answer.Store(&interfere)
		<-time.After(4 * time.Second)
		answer.Store(nil)
	}
	random := rand.New(rand.NewPCG(*seed, 99))
	faults := []func(){
		func() { p.replicas[random.IntN(2)].Kill() },
		func() { // a change of leader
			for _, replica := range p.replicas {
				require.NoError(p.t, replica.Stop())
				p.revive()
			}
		},
		func() { // another webhook refuses a third of people's requests
			var calls atomic.Int64
			forAWhile(func(request admission.Request) bool { return refusePeople(request) || calls.Add(1)%3 != 0 })
		},
		func() { // every write of the guard's fails in some namespaces
			forAWhile(func(request admission.Request) bool {
				return refuseGuard(request) || !strings.ContainsAny(request.Namespace[max(0, len(request.Namespace)-1):], "159")
			})
		},
		func() { require.NoError(p.t, p.cluster.RestartAPIServer()) },
		func() { // one request commits 15 s late
			var held atomic.Bool
			forAWhile(func(request admission.Request) bool {
				if !refusePeople(request) && !held.Swap(true) {
					<-time.After(15 * time.Second)
				}
				return true
			})
		},
		p.killBoth,
	}
	p.playTeams(operations, func(made *atomic.Int64) {
		for i := range count {
			// Each fault meets operations in flight, and not teams that still wait out the one before.
			next := made.Load() + int64(max(10, operations/count/2))
			require.Eventually(p.t, func() bool { return made.Load() >= next }, 4*patience, tick)
			faults[i%len(faults)]()
			p.revive()
		}
		p.t.Logf("%d faults", count)
	})
}

// Another webhook holds the guard's writes in one namespace, so that the kill finds the work half done.
func TestAKillInTheMiddle(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	type scene struct {
		project    string
		namespaces []string
	}
	stage := func() scene {
		project, namespaces := p.project(4)
		p.create(member(project, namespaces[0], "bob", "edit"))
		return scene{project, namespaces}
	}
	fill, removal, leave, deletion := stage(), stage(), stage(), stage()

	killed := make(chan struct{})
	var held atomic.Int64
	for _, s := range []scene{fill, removal, leave, deletion} {
		p.obstacle(s.namespaces[2], func(admission.Request) bool {
			select {
			case <-killed:
				return true
			default:
				held.Add(1)
				<-killed
				return false
			}
		})
	}
	var requests errgroup.Group
	requests.Go(func() error { return p.Create(p.ctx, member(fill.project, fill.namespaces[0], "eve", "view")) })
	requests.Go(func() error { return p.Delete(p.ctx, member(removal.project, removal.namespaces[0], "bob", "")) })
	requests.Go(func() error { return p.label(leave.namespaces[0], "") })
	requests.Go(func() error { return p.Delete(p.ctx, namespace(deletion.namespaces[0], "")) })
	eventually(t, true, func() bool { return held.Load() >= 4 })
	p.awaitAccess(fill.project, "eve", fill.namespaces[1:], "view copy", "", "view copy")
	p.awaitAccess(removal.project, "bob", removal.namespaces[1:], "", "edit copy", "")
	p.killBoth()
	close(killed)
	require.NoError(t, requests.Wait())
	eventually(t, []string{""}, func() []string { return p.access(deletion.project, "bob", deletion.namespaces[0]) })

	p.revive()
	p.awaitAccess(fill.project, "eve", fill.namespaces, "view grant", "view copy", "view copy", "view copy")
	p.awaitAccess(removal.project, "bob", removal.namespaces, "", "", "", "")
	for _, s := range []scene{leave, deletion} {
		p.awaitAccess(s.project, "bob", s.namespaces, "", "edit grant", "edit copy", "edit copy")
	}
}
