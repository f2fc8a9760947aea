package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const tries = 200

// storedBefore checks, by etcd's own order, that first was written before second. A read after the
// return would also pass if the syncer had merely been quick.
func storedBefore(t *testing.T, first, second client.Object) {
	t.Helper()
	order, err := resourceversion.CompareResourceVersion(first.GetResourceVersion(), second.GetResourceVersion())
	require.NoError(t, err)
	require.Negative(t, order, "%s/%s was stored after %s", first.GetNamespace(), first.GetName(), second.GetName())
}

func TestJoinsAreCompleteOnReturn(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(1)
		owner := e.mayEditNamespaces(e.owner(project, namespaces))
		e.create(member(project, namespaces[0], "bob", "edit"), member(project, namespaces[0], "eve", "view"))
		joiners := make([]string, tries)
		for i := range joiners {
			joiners[i] = e.plainNamespace()
			e.makeAdmin(owner, joiners[i])
		}

		for i, name := range joiners {
			// Every tenth is by the owner, whose rights in each earlier namespace must be worked out.
			joined, by := namespace(name, ""), e.person
			if i%10 == 0 {
				by = owner
			}
			require.NoError(t, by.merge(joined, setting("labels", projectLabel, project)))
			for _, who := range []string{owner.name, "bob", "eve"} {
				storedBefore(t, e.stored(project, name, who), joined)
			}
			for _, policyName := range bothPolicies {
				storedBefore(t, get(e, policy(name, policyName)), joined)
			}
		}
	})
}

func TestGrantsAndRevocationsAreCompleteOnReturn(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(4)
		owner := e.owner(project, namespaces)
		for i := range tries {
			// Five people come and go, so that most grants follow a revocation of the same name.
			name, home := fmt.Sprintf("user%d", i%5), i%len(namespaces)
			grant := member(project, namespaces[home], name, []string{"view", "edit", "admin"}[i%3])
			owner.create(grant)
			for _, namespace := range slices.Delete(slices.Clone(namespaces), home, home+1) {
				copied := e.stored(project, namespace, name)
				require.Equal(t, grant.RoleRef, copied.RoleRef)
				require.Equal(t, grant.Subjects, copied.Subjects)
				storedBefore(t, copied, grant)
			}
			owner.delete(grant)
			e.hasAccess(project, name, namespaces, "", "", "", "")
		}
	})
}

func TestARequestSeesTheOneJustBeforeIt(t *testing.T) {
	withEitherLeader(t, func(_ *testing.T, e *env) {
		for range 50 {
			project, first, second, third := unique("p"), e.plainNamespace(), e.plainNamespace(), unique("n")
			e.move(first, project)
			e.create(member(project, first, "ann", "edit"))
			e.move(second, project)
			e.create(namespace(third, project), member(project, second, "bob", "view"))
			e.hasAccess(project, "bob", []string{first, second, third}, "view copy", "view grant", "view copy")
			e.hasAccess(project, "ann", []string{first, second}, "edit grant", "edit copy")
		}
	})
}

func TestRejoiningAtOnceIsComplete(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		project, namespaces := e.project(2)
		e.create(member(project, namespaces[0], "bob", "edit"))
		for range 50 {
			e.move(namespaces[1], "")
			e.hasAccess(project, "bob", namespaces, "edit grant", "")
			e.move(namespaces[1], project)
			require.Equal(t, []string{metadata, isolation, memberName(project, "bob")}, e.contents(namespaces[1]))
		}
	})
}

func TestAMoveIsCompleteOnReturn(t *testing.T) {
	withEitherLeader(t, func(t *testing.T, e *env) {
		from, left := e.project(2)
		to, joined := e.project(1)
		e.create(member(from, left[0], "bob", "edit"), member(to, joined[0], "eve", "view"))
		before := get(e, policy(left[1], isolation))

		e.move(left[1], to)
		require.Equal(t, []string{metadata, isolation, memberName(to, "eve")}, e.contents(left[1]))
		after := get(e, policy(left[1], isolation))
		require.Equal(t, to, admittedProject(after))
		require.Equal(t, before.UID, after.UID, "the namespace was without its policy for a moment")
		e.awaitFilled(left[1])
	})
}

func admittedProject(p *networkingv1.NetworkPolicy) string {
	return p.Spec.Ingress[0].From[0].NamespaceSelector.MatchLabels[projectLabel]
}

func TestAMemberWorksInTheProjectOnly(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	e.create(binding(namespaces[0], "glowpod-project-"+project+"-"+hash("Group", "oidc:"+project), "edit", group("oidc:"+project)))
	bob := e.as("bob", "oidc:"+project)

	bob.awaitRight("create", "", "pods", namespaces[1], "")
	bob.create(pod(namespaces[1]))
	require.False(t, bob.can("create", "", "pods", e.plainNamespace(), ""))

	e.move(namespaces[1], "")
	eventually(t, false, func() bool { return bob.can("create", "", "pods", namespaces[1], "") })
	require.True(t, bob.can("create", "", "pods", namespaces[0], ""))
}
