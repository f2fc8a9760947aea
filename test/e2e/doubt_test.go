package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAFillIsUndoneWhenItsRequestFails(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		t.Parallel()
		project, namespaces := e.project(3)
		other, elsewhere := e.project(1)
		joiner, grant := e.plainNamespace(), member(project, namespaces[0], "bob", "edit")
		e.create(grant, member(project, namespaces[1], "ann", "view"), member(other, elsewhere[0], "zoe", "view"))
		for _, name := range []string{namespaces[0], namespaces[1], joiner} {
			e.obstacle(name, refusePeople)
		}
		policyUID := get(e, policy(namespaces[1], isolation)).UID

		for _, err := range []error{
			e.label(joiner, project),
			e.Create(e.ctx, member(project, namespaces[0], "eve", "view")),
			e.Delete(e.ctx, grant),
			e.label(namespaces[1], other),
		} {
			require.ErrorContains(t, err, "another webhook says no")
		}
		require.NotEmpty(t, e.contents(joiner), "the fill did not run, so nothing is tested")

		e.awaitContents(joiner)
		e.awaitAccess(project, "eve", namespaces, "", "", "")
		e.awaitAccess(project, "bob", namespaces, "edit grant", "edit copy", "edit copy")
		e.awaitAccess(project, "ann", namespaces, "view copy", "view grant", "view copy")
		e.awaitAccess(other, "zoe", namespaces, "", "", "")
		eventually(t, project, func() string { return admittedProject(get(e, policy(namespaces[1], isolation))) })
		require.Equal(t, policyUID, get(e, policy(namespaces[1], isolation)).UID)
		eventually(t, 0, func() int {
			var notices coordinationv1.LeaseList
			require.NoError(t, e.List(e.ctx, &notices, client.MatchingLabels{projectLabel: project}))
			return len(notices.Items)
		})
	})
}

func TestAFillStandsWhileItsRequestIsSlow(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		t.Parallel()
		project, namespaces := e.project(2)
		revoked := member(project, namespaces[0], "bob", "edit")
		e.create(revoked)
		release, results := make(chan struct{}), make(chan error)
		e.obstacle(namespaces[0], holdPeople(release))

		go func() { results <- e.Delete(e.ctx, revoked) }()
		go func() { results <- e.Create(e.ctx, member(project, namespaces[0], "eve", "view")) }()
		filled := []string{metadata, isolation, memberName(project, "eve")}
		e.awaitContents(namespaces[1], filled...)
		consistently(t, filled, 4*time.Second, func() []string { return e.contents(namespaces[1]) })

		close(release)
		require.NoError(t, <-results)
		require.NoError(t, <-results)
		require.Equal(t, filled, e.contents(namespaces[1]))
	})
}

func TestALateCommitIsFilledAgain(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	release, result := make(chan struct{}), make(chan error)
	e.obstacle(namespaces[0], holdPeople(release))

	late := time.After(15 * time.Second)
	go func() { result <- e.Create(e.ctx, member(project, namespaces[0], "eve", "view")) }()
	e.awaitAccess(project, "eve", namespaces, "", "view copy")
	e.awaitAccess(project, "eve", namespaces, "", "")
	<-late
	close(release)
	require.NoError(t, <-result)
	e.awaitAccess(project, "eve", namespaces, "view grant", "view copy")
}
