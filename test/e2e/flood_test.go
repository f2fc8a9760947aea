package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"glowpod.dev/guard/test/cluster"
)

// The API server is small, so that 200 clients hold every seat of the level that service accounts share.
func TestAFloodStarvesNeitherTheFillNorAnotherProject(t *testing.T) {
	const clients = 200
	e := privateWith(t, cluster.Options{APIServerFlags: map[string]string{"max-requests-inflight": "40", "max-mutating-requests-inflight": "20"}})
	e.install("")
	deployer := func(name string) (p *person, project string, namespaces []string) {
		project, namespaces = e.project(2)
		p = e.as("system:serviceaccount:ci:"+name, "system:serviceaccounts")
		e.makeAdmin(p, namespaces...)
		return p, project, namespaces
	}
	noisy, flooded, floodedNamespaces := deployer("noisy")
	quiet, other, otherNamespaces := deployer("quiet")

	var flood errgroup.Group
	var done atomic.Int64
	for i := range clients {
		flood.Go(func() error {
			defer done.Add(1)
			return noisy.Create(e.ctx, member(flooded, floodedNamespaces[0], fmt.Sprint("user", i), "admin"))
		})
	}
	eventually(t, true, func() bool { return done.Load() > 0 })
	grant := member(other, otherNamespaces[0], "bob", "admin")
	quiet.create(grant)
	require.Less(t, done.Load(), int64(clients), "the other project waited for the whole flood")
	storedBefore(t, e.stored(other, otherNamespaces[1], "bob"), grant)

	require.NoError(t, flood.Wait())
	for i := range clients {
		name := fmt.Sprint("user", i)
		storedBefore(t, e.stored(flooded, floodedNamespaces[1], name), e.stored(flooded, floodedNamespaces[0], name))
	}
}
