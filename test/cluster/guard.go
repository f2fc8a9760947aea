package cluster

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const restartDelay = 5 * time.Second

// Guard is one replica. Its methods are not for concurrent use.
type Guard struct {
	Port, HealthPort, MetricsPort int
	Log                           string
	// Flags are added at the next Start.
	Flags []string

	cluster *Cluster
	pidFile string
	process *process
}

func (c *Cluster) newGuard(log string) (*Guard, error) {
	g := &Guard{Log: log, cluster: c}
	c.cleanups = append(c.cleanups, g.Stop)
	if err := os.WriteFile(log, nil, 0o600); err != nil {
		return nil, err
	}
	return g, freePorts(&g.Port, &g.HealthPort, &g.MetricsPort)
}

// AddReplica starts a guard that the API server never calls, but that can become the leader.
func (c *Cluster) AddReplica(ctx context.Context) (*Guard, error) {
	g, err := c.newGuard(c.Path(fmt.Sprintf("replica-%d.log", len(c.cleanups))))
	if err != nil {
		return nil, err
	}
	return g, g.Start(ctx)
}

// AwaitLeader waits until some replica holds the lease.
func (c *Cluster) AwaitLeader(ctx context.Context) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		var lease coordinationv1.Lease
		err := c.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Name}, &lease)
		return ptr.Deref(lease.Spec.HolderIdentity, "") != "", client.IgnoreNotFound(err)
	})
}

// Start runs the guard, and waits until it is ready.
func (g *Guard) Start(ctx context.Context) error {
	c := g.cluster
	started, err := startProcess(g.Log, filepath.Join(c.Tools.Bin, Name), append([]string{
		"--kubeconfig=" + c.Path("guard.kubeconfig"), "--config=" + c.Path("config.yaml"), "--cert-dir=" + c.Path("serving"),
		"--port=" + strconv.Itoa(g.Port), "--health-port=" + strconv.Itoa(g.HealthPort), "--metrics-port=" + strconv.Itoa(g.MetricsPort),
	}, g.Flags...)...)
	if err != nil {
		return err
	}
	if g.process = started; g.pidFile != "" {
		if err := os.WriteFile(g.pidFile, fmt.Appendln(nil, started.Process.Pid), 0o600); err != nil {
			return err
		}
	}
	return started.await(ctx, "the guard to be ready", g.ready)
}

func (g *Guard) ready(ctx context.Context) bool {
	return probe(ctx, fmt.Sprintf("http://127.0.0.1:%d/readyz", g.HealthPort))
}

func probe(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Stop ends the guard as Kubernetes would, so that it gives up its lease.
func (g *Guard) Stop() error {
	if g.process == nil {
		return nil
	}
	err := g.process.stop()
	if g.pidFile != "" {
		_ = os.Remove(g.pidFile) // an earlier Stop may have
	}
	return err
}

// Running reports whether the guard's process is alive. One that loses its lease exits.
func (g *Guard) Running() bool {
	select {
	case <-g.process.exited:
		return false
	default:
		return true
	}
}

// PID is that of the process that was started last.
func (g *Guard) PID() int { return g.process.Process.Pid }

// Kill ends the guard as a crash would.
func (g *Guard) Kill() { g.process.kill() }

// Supervise restarts the guard whenever it dies, until ctx ends.
func (g *Guard) Supervise(ctx context.Context, report func(error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.process.exited:
			report(fmt.Errorf("the guard ended (%s); restarting it in %s", g.process.ProcessState, restartDelay))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartDelay):
		}
		err := g.Start(ctx)
		if err == nil {
			err = g.cluster.AwaitAdmission(ctx)
		}
		if err != nil && ctx.Err() == nil {
			report(err)
		}
	}
}
