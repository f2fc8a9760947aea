// Package e2e tests the guard's binary and chart on a real API server.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/test/cluster"
)

// auditPolicy keeps the guard's writes, and the admission of namespaces and bindings.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}, {group: events.k8s.io}, {group: "", resources: [events]}]}
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
    users: [admin, "system:serviceaccount:glowpod-system:glowpod-guard"]
`

// running holds every cluster that has been started, so that an interrupt leaves none behind.
var running struct {
	sync.Mutex
	clusters []*cluster.Cluster
}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// go test's own time-out ends the process with no clean-up, so this one comes just before it.
	flag.Parse()
	var timeout <-chan time.Time
	if limit, _ := time.ParseDuration(flag.Lookup("test.timeout").Value.String()); limit > 0 {
		timeout = time.After(limit - limit/20)
	}
	finished := make(chan int)
	go func() { finished <- m.Run() }()
	code := 1
	select {
	case code = <-finished:
	case <-interrupts:
	case <-timeout:
		fmt.Fprintln(os.Stderr, "the tests timed out in:")
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1) // the run has failed already
	}
	running.Lock()
	for _, c := range running.clusters {
		if err := c.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func start(options cluster.Options) (*cluster.Cluster, error) {
	running.Lock()
	defer running.Unlock()
	c, err := cluster.Start(context.Background(), options)
	if err == nil {
		running.clusters = append(running.clusters, c)
	}
	return c, err
}

var sharedCluster = sync.OnceValues(func() (*cluster.Cluster, error) {
	c, err := start(cluster.Options{AuditPolicy: auditPolicy})
	if err != nil {
		return nil, err
	}
	return c, c.Install(context.Background(), "")
})

// splitCluster has two replicas: the API server calls one, and the other leads. So the syncer
// knows nothing of a request but what the cluster shows.
var splitCluster = sync.OnceValues(func() (*cluster.Cluster, error) {
	ctx := context.Background()
	c, err := start(cluster.Options{})
	if err != nil {
		return nil, err
	}
	if err := c.Install(ctx, ""); err != nil {
		return nil, err
	}
	if err := c.Guard.Stop(); err != nil {
		return nil, err
	}
	if _, err := c.AddReplica(ctx); err != nil {
		return nil, err
	}
	if err := c.AwaitLeader(ctx); err != nil {
		return nil, err
	}
	if err := c.Guard.Start(ctx); err != nil {
		return nil, err
	}
	return c, c.AwaitAdmission(ctx)
})

// env is one test's view of a cluster. Its own methods act as the admin.
type env struct {
	*person
	cluster *cluster.Cluster
}

func newEnv(t testing.TB, c *cluster.Cluster, err error) *env {
	t.Helper()
	require.NoError(t, err)
	return &env{cluster: c, person: newPerson(t, c.Admin, "admin")}
}

// shared returns the cluster that most tests use, each with names of its own.
func shared(t testing.TB) *env {
	t.Helper()
	c, err := sharedCluster()
	return newEnv(t, c, err)
}

// room bounds the clusters that run beside the shared ones, so that tests which watch a clock get their CPU.
var room = make(chan struct{}, 3)

func takeRoom(t testing.TB) {
	room <- struct{}{}
	t.Cleanup(func() { <-room })
}

// private returns a cluster without the guard, for one test.
func private(t testing.TB) *env {
	t.Helper()
	return privateWith(t, cluster.Options{})
}

func privateWith(t testing.TB, options cluster.Options) *env {
	t.Helper()
	takeRoom(t)
	c, err := start(options)
	e := newEnv(t, c, err)
	t.Cleanup(func() { assert.NoError(t, c.Stop()) })
	return e
}

func (e *env) install(set string) *env {
	e.t.Helper()
	require.NoError(e.t, e.cluster.Install(e.ctx, set))
	return e
}

// in returns the same cluster for a subtest.
func (e *env) in(t *testing.T) *env { return newEnv(t, e.cluster, nil) }

// withEitherLeader runs the test where the replica that admits is the leader, and where it is not.
func withEitherLeader(t *testing.T, test func(*testing.T, *env)) {
	t.Run("one replica", func(t *testing.T) { test(t, shared(t)) })
	t.Run("another replica leads", func(t *testing.T) {
		c, err := splitCluster()
		test(t, newEnv(t, c, err))
	})
}

// person is a client that keeps the warnings it gets.
type person struct {
	client.Client
	t      testing.TB
	ctx    context.Context
	name   string
	config *rest.Config

	mu       sync.Mutex
	warnings []string
}

func newPerson(t testing.TB, config *rest.Config, name string) *person {
	t.Helper()
	// Not t.Context, which ends before the clean-ups run.
	p := &person{t: t, ctx: context.Background(), name: name, config: rest.CopyConfig(config)}
	p.config.WarningHandlerWithContext = p
	var err error
	p.Client, err = client.New(p.config, client.Options{Mapper: kinds})
	require.NoError(t, err)
	return p
}

// as returns an ordinary user, with no rights but those that the test gives them.
func (e *env) as(name string, groups ...string) *person {
	e.t.Helper()
	config := rest.CopyConfig(e.cluster.Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: groups}
	return newPerson(e.t, config, name)
}

func (p *person) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warnings = append(p.warnings, text)
}

// warned returns the warnings since it was last called.
func (p *person) warned() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	warnings := p.warnings
	p.warnings = nil
	return warnings
}
