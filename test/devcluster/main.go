// Command devcluster runs the local cluster with the guard: until a signal, or for one command.
//
//	devcluster --dir DIR [--set VALUES]    keep it, with guard.log, guard.pid and kubeconfig in DIR
//	devcluster [--set VALUES] COMMAND...   run COMMAND with KUBECONFIG, PATH and GUARD_LOG set
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/test/cluster"
)

func main() {
	dir := flag.String("dir", "", "the `folder` for guard.log, guard.pid and kubeconfig")
	set := flag.String("set", "", "chart `values`, as for helm --set")
	flag.Parse()
	log.SetLogger(logr.Discard())

	// SIGPIPE too, so that `make demo | head` leaves nothing running.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var err error
	switch command := flag.Args(); {
	case len(command) > 0:
		err = withCluster(ctx, "", *set, func(c *cluster.Cluster) error { return runIn(ctx, c, command) })
	case *dir != "":
		if err = keep(ctx, *dir, *set); ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = nil
		}
	default:
		err = errors.New("give --dir, or a command to run")
	}
	stop()
	if err != nil {
		report(err)
		os.Exit(1)
	}
}

func report(err error) { fmt.Fprintln(os.Stderr, "devcluster:", err) }

func withCluster(ctx context.Context, dir, set string, use func(*cluster.Cluster) error) error {
	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver, kube-controller-manager and the guard on loopback...")
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir})
	if err != nil {
		return err
	}
	if err = c.Install(ctx, set); err == nil {
		err = use(c)
	}
	fmt.Fprintln(os.Stderr, "Stopping the cluster...")
	return errors.Join(err, c.Stop())
}

func runIn(ctx context.Context, c *cluster.Cluster, command []string) error {
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = append(c.Env(), "GUARD_LOG="+c.Guard.Log)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	return child.Run()
}

func keep(ctx context.Context, dir, set string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another cluster is using %s: stop it, or set DEV_DIR to another folder", dir)
	}
	// The kubeconfig says that all is ready, so it is never stale or half written.
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := os.RemoveAll(kubeconfig); err != nil {
		return err
	}
	return withCluster(ctx, dir, set, func(c *cluster.Cluster) error {
		if err := os.WriteFile(kubeconfig+".new", c.Kubeconfig, 0o600); err != nil {
			return err
		}
		if err := os.Rename(kubeconfig+".new", kubeconfig); err != nil {
			return err
		}
		fmt.Printf("Ready; Ctrl-C stops it. The audit lines are in %s, and the metrics at http://127.0.0.1:%d/metrics.\n"+
			"In another shell:\n\n  export KUBECONFIG=%q PATH=%q\n\n",
			c.Guard.Log, c.Guard.MetricsPort, kubeconfig, c.Tools.ControlPlane+":"+c.Tools.Bin+":$PATH")
		c.Guard.Supervise(ctx, report)
		return os.Remove(kubeconfig)
	})
}
