package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
)

var departures = map[string]func(e *env, name string){
	"leave":  func(e *env, name string) { e.move(name, "") },
	"move":   func(e *env, name string) { e.move(name, unique("p")) },
	"delete": func(e *env, name string) { e.delete(namespace(name, "")) },
}

func TestADepartureHandsOverGrantsThatGitDoesNotTrack(t *testing.T) {
	t.Parallel()
	for name, depart := range departures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withEitherLeader(t, func(t *testing.T, e *env) {
				project, namespaces := e.project(3)
				e.create(member(project, namespaces[0], "bob", "edit"), annotated(member(project, namespaces[0], "git", "view"), argoMark, "app"))

				depart(e, namespaces[0])
				require.Equal(t, []string{
					"losing access to namespace " + namespaces[0] + `: User "bob"`,
					"losing access to all of project " + project + `, as their only grant is here: User "git"`,
				}, e.warned())
				e.awaitAccess(project, "bob", namespaces, "", "edit grant", "edit copy")
				e.awaitAccess(project, "git", namespaces, "", "", "")

				e.delete(member(project, namespaces[1], "bob", ""))
				e.keepsAccess(project, "bob", namespaces, "", "", "")
			})
		})
	}
}

func TestLeavingRemovesWhatIsTheProjectsAndNothingElse(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	e.create(member(project, namespaces[0], "bob", "edit"), member(project, namespaces[1], "eve", "view"),
		binding(namespaces[0], "own-binding", "view", user("ann")), policy(namespaces[0], "own-policy"))

	e.move(namespaces[0], "")
	e.awaitFilled(namespaces[0])
	require.Equal(t, []string{"own-binding", "own-policy"}, e.contents(namespaces[0]))
	require.Equal(t, "baseline", get(e, namespace(namespaces[0], "")).Labels[enforce])
}

func TestADepartureJustAfterAnotherRequest(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		for name, depart := range departures {
			t.Run(name, func(t *testing.T) { departsJustAfterAnotherRequest(e.in(t), depart) })
		}
	})
}

// The other namespace is a moment old, so the copies that must take over may not exist yet, and
// one of the revoked member may be on its way.
func departsJustAfterAnotherRequest(e *env, depart func(*env, string)) {
	for range 10 {
		project, namespaces := e.project(1)
		revoked := member(project, namespaces[0], "revoked", "edit")
		e.create(member(project, namespaces[0], "kept", "edit"), revoked)

		namespaces = append(namespaces, unique("n"))
		e.create(namespace(namespaces[1], project))
		e.delete(revoked)
		depart(e, namespaces[0])
		e.awaitAccess(project, "kept", namespaces, "", "edit grant")
		e.awaitAccess(project, "revoked", namespaces, "", "")
	}
}

func TestADepartureThatWouldLoseAMemberIsRefused(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	lift := e.obstacle(namespaces[1], refuseGuard)
	e.create(member(project, namespaces[0], "bob", "edit"))

	refused(t, e.Delete(e.ctx, namespace(namespaces[0], "")), `[leave] Namespace "`+namespaces[0]+`" must wait: a change to the access of User "bob" `+
		`has not reached all of project "`+project+`", and would be lost. Try again; if it persists, the guard's log names the namespace that refuses its writes.`)

	lift()
	e.awaitAccess(project, "bob", namespaces, "edit grant", "edit copy")
	e.delete(namespace(namespaces[0], ""))
	e.awaitAccess(project, "bob", namespaces, "", "edit grant")
}

func TestABrokenNamespaceHoldsUpNoOtherAndBringsNobodyBack(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(4)
	e.create(member(project, namespaces[0], "bob", "edit"))
	lift := e.obstacle(namespaces[1], refuseGuard)

	e.move(namespaces[0], "")
	e.awaitAccess(project, "bob", namespaces, "", "edit copy", "edit grant", "edit copy")
	e.delete(member(project, namespaces[2], "bob", ""))
	e.keepsAccess(project, "bob", namespaces, "", "edit copy", "", "")

	lift()
	e.awaitAccess(project, "bob", namespaces, "", "", "", "")
}

func TestAMemberWhoWasJustRemovedAndAddedAgainIsHandedOver(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(_ *testing.T, e *env) {
		project, namespaces := e.project(2)
		e.create(member(project, namespaces[0], "ann", "edit"))
		e.delete(member(project, namespaces[0], "ann", ""))
		e.create(member(project, namespaces[0], "ann", "admin"))
		e.move(namespaces[0], "")
		e.awaitAccess(project, "ann", namespaces, "", "admin grant")
	})
}

func TestARefusedRequestDuringADepartureLosesNobody(t *testing.T) {
	t.Parallel()
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(2)
		e.create(member(project, namespaces[0], "bob", "edit"))
		release, deleted := make(chan struct{}), make(chan error)
		e.obstacle(namespaces[0], holdPeople(release))
		e.obstacle(namespaces[1], refusePeople)

		go func() { deleted <- e.Delete(e.ctx, namespace(namespaces[0], "")) }()
		eventually(t, 1, func() int {
			return len(e.logged(func(l line) bool { return l.Operation == "DELETE" && l.Name == namespaces[0] }))
		})
		require.ErrorContains(t, e.label(namespaces[1], ""), "another webhook says no")
		e.hasAccess(project, "bob", namespaces, "edit grant", "")
		close(release)
		require.NoError(t, <-deleted)
		e.awaitAccess(project, "bob", namespaces, "", "edit grant")
	})
}

func TestANamespaceStuckTerminatingHoldsUpNothing(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	stuck := pod(namespaces[0])
	stuck.Finalizers = []string{"example.com/keep"}
	owner := e.owner(project, namespaces)
	e.create(stuck, member(project, namespaces[0], "bob", "edit"))
	e.delete(namespace(namespaces[0], ""))

	e.awaitAccess(project, "bob", namespaces, "", "edit grant", "edit copy")
	owner.create(member(project, namespaces[1], "eve", "view"))
	owner.delete(member(project, namespaces[1], "bob", ""))
	e.hasAccess(project, "eve", namespaces, "", "view grant", "view copy")
	e.writesNothing(project+"-", func() {})
	e.hasAccess(project, "bob", namespaces, "", "", "")
	// Before 1.33, Kubernetes itself deletes the policies without waiting for the pods.
	server, err := kubernetes.NewForConfigOrDie(e.config).ServerVersion()
	require.NoError(t, err)
	if version.MustParse(server.GitVersion).AtLeast(version.MajorMinor(1, 33)) {
		require.Equal(t, bothPolicies, e.contents(namespaces[0]), "its pod still runs")
	}
}
