package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// failedCalls returns the API server's own counts of calls that did not reach the guard.
func (e *env) failedCalls() []string {
	return slices.DeleteFunc(strings.Split(e.kubectl("", "get", "--raw=/metrics"), "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "apiserver_admission_webhook_fail_open_count") && !strings.Contains(line, `error_type="calling_webhook_error"`)
	})
}

// underWrites has the owner grant and revoke throughout the disturbance. Each request must succeed, and be complete on return.
func (e *env) underWrites(clients int, project string, namespaces []string, owner *person, disturb func()) {
	before := e.failedCalls()
	ctx, stop := context.WithCancel(e.ctx)
	var writers errgroup.Group
	var writes atomic.Int64
	for range clients {
		writers.Go(func() error {
			for ctx.Err() == nil {
				name := unique("user")
				grant := member(project, namespaces[0], name, "view")
				if err := owner.Create(e.ctx, grant); err != nil {
					return err
				}
				if err := e.Get(e.ctx, client.ObjectKey{Namespace: namespaces[1], Name: grant.Name}, member(project, "", name, "")); err != nil {
					return fmt.Errorf("a grant was not complete on return: %w", err)
				}
				if err := owner.Delete(e.ctx, grant); err != nil {
					return err
				}
				writes.Add(2)
			}
			return nil
		})
	}
	func() {
		defer stop()
		disturb()
	}()
	err := writers.Wait()
	require.Equal(e.t, before, e.failedCalls(), "the writers' error: %v", err)
	require.NoError(e.t, err)
	require.Greater(e.t, writes.Load(), int64(20))
	e.t.Logf("%d writes", writes.Load())
}

// With this many clients, some call is always on its way to the replica that stops.
func TestRolloutsUnderLoadLoseNoCall(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	roll := func() {
		for _, replica := range p.replicas {
			require.NoError(t, replica.Stop())
			replica.Flags = []string{"--shutdown-delay=2s"}
			require.NoError(t, replica.Start(p.ctx))
		}
	}
	roll()
	require.NoError(t, p.cluster.AwaitAdmission(p.ctx))
	project, namespaces := p.project(2)
	p.underWrites(16, project, namespaces, p.owner(project, namespaces), func() {
		roll()
		roll()
	})
}
