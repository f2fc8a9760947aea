package e2e

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// served counts the requests of one verb that the API server has answered for a resource.
func (e *env) served(verb, resource string) (count int) {
	for line := range strings.Lines(e.kubectl("", "get", "--raw=/metrics")) {
		if strings.HasPrefix(line, "apiserver_request_total{") && strings.Contains(line, `,resource="`+resource+`"`) && strings.Contains(line, `verb="`+verb+`"`) {
			value, err := strconv.Atoi(strings.Fields(line)[1])
			require.NoError(e.t, err)
			count += value
		}
	}
	return count
}

func TestALargeProject(t *testing.T) {
	const size, namedInARefusal, writesPerProject = 40, 5, 64
	e := private(t).install("")
	project, namespaces := e.project(size)

	t.Run("costs a decision few questions", func(t *testing.T) {
		e := e.in(t)
		reviewsFor := func(work func()) int {
			before := e.served("POST", "subjectaccessreviews")
			work()
			return e.served("POST", "subjectaccessreviews") - before
		}
		owner, local, everywhere := e.owner(project, namespaces), e.adminOf(namespaces[0]), e.as(unique("platform"))
		e.create(clusterBinding(everywhere.name, "admin", user(everywhere.name)))
		everywhere.awaitRight("create", "", "pods", namespaces[0], "")

		// Validation asks for each namespace, and so does the fill if it is the first to arrive.
		require.Contains(t, []int{size, 2 * size}, reviewsFor(func() { owner.create(member(project, namespaces[0], "ann", "edit")) }))
		require.Contains(t, []int{1, 2}, reviewsFor(func() { everywhere.create(member(project, namespaces[0], "bob", "edit")) }))
		dashboard := glowpod{person: owner, project: project}
		require.LessOrEqual(t, reviewsFor(func() { require.NoError(t, dashboard.set("carl", "edit", namespaces...)) }), 4*size, "its first write asks for all, and few others may")
		require.NoError(t, dashboard.set("dora", "edit", namespaces[1]))
		refusedBy(t, glowpod{person: local, project: project}.set("dora", "edit", namespaces[0]), "grant")

		lists := e.served("LIST", "namespaces")
		require.Equal(t, namedInARefusal, reviewsFor(func() { refusedBy(t, local.Create(e.ctx, member(project, namespaces[0], "eve", "edit")), "grant") }))
		require.Equal(t, lists, e.served("LIST", "namespaces"), "a refusal must not read the whole cluster")
	})

	t.Run("holds up no other with its backlog", func(t *testing.T) {
		e := e.in(t)
		var held atomic.Int64
		release := make(chan struct{})
		e.obstacle("", func(request admission.Request) bool {
			if request.UserInfo.Username == guardUser && strings.HasPrefix(request.Namespace, project+"-") {
				held.Add(1)
				select {
				case <-release:
				case <-time.After(patience): // the test has failed, and its server must be able to close
				}
			}
			return true
		})
		// Each lacks five objects: more in all than the syncer writes at once.
		var slow []string
		for range size {
			slow = append(slow, unique(project+"-slow"))
			e.create(namespace(slow[len(slow)-1], project))
		}
		eventually(t, true, func() bool { return held.Load() >= writesPerProject })
		e.project(1)
		require.EqualValues(t, writesPerProject, held.Load(), "the other project was filled only once some of these had timed out")
		close(release)
		e.awaitFilled(slow...)
	})
}
