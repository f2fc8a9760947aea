package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// glowpod sends the dashboard's requests, as the signed-in person and one namespace after another.
type glowpod struct {
	*person
	project string
	// pace is the time between two requests.
	pace time.Duration
}

const byGlowpod = client.FieldOwner("glowpod")

var memberRoles = map[string]string{"admin": "owner", "edit": "member", "view": "read-only"}

func (g glowpod) paced(err error) error {
	<-time.After(g.pace)
	return err
}

func (g glowpod) set(name, role string, namespaces ...string) error {
	for _, namespace := range namespaces {
		wanted := func() *rbacv1.RoleBinding {
			b := member(g.project, namespace, name, role)
			b.Labels = map[string]string{managedBy: "glowpod", roleLabel: memberRoles[role], projectLabel: g.project}
			b.Annotations = map[string]string{"hub.glowpod.dev/subject-kind": "User", "hub.glowpod.dev/subject-name": name}
			return b
		}
		err := g.paced(g.Create(g.ctx, wanted(), byGlowpod))
		if apierrors.IsAlreadyExists(err) {
			stored := &rbacv1.RoleBinding{}
			if err = g.paced(g.Get(g.ctx, client.ObjectKeyFromObject(wanted()), stored)); err != nil {
				return err
			}
			if stored.RoleRef.Name == role {
				stored.Labels, stored.Annotations, stored.Subjects = wanted().Labels, wanted().Annotations, wanted().Subjects
				err = g.paced(g.Update(g.ctx, stored, byGlowpod))
			} else if err = g.paced(g.Delete(g.ctx, stored)); err == nil {
				err = g.paced(g.Create(g.ctx, wanted(), byGlowpod))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g glowpod) remove(name string, namespaces ...string) error {
	for _, namespace := range namespaces {
		if err := g.paced(client.IgnoreNotFound(g.Delete(g.ctx, member(g.project, namespace, name, "")))); err != nil {
			return err
		}
	}
	return nil
}

// add takes the members' ClusterRoles by name.
func (g glowpod) add(namespace string, members map[string]string) error {
	err := g.paced(g.label(namespace, g.project, byGlowpod))
	for name, role := range members {
		if err == nil {
			err = g.set(name, role, namespace)
		}
	}
	return err
}

func (g glowpod) takeOut(namespace string, members ...string) error {
	for _, name := range members {
		if err := g.remove(name, namespace); err != nil {
			return err
		}
	}
	return g.paced(g.label(namespace, "", byGlowpod))
}

func TestGlowpodsSequences(t *testing.T) {
	t.Parallel()
	for _, pace := range []time.Duration{0, 1200 * time.Millisecond} {
		t.Run(pace.String(), func(t *testing.T) {
			t.Parallel()
			withEitherLeader(t, func(t *testing.T, e *env) {
				t.Parallel()
				project, namespaces := e.project(2)
				namespaces = append(namespaces, e.plainNamespace())
				// No admin: someone who runs this one project.
				signedIn := e.allow(e.mayEditNamespaces(e.adminOf(namespaces...)), onProjects("update"), project)
				g := glowpod{signedIn, project, pace}

				require.NoError(t, g.set("bob", "view", namespaces[:2]...))
				e.hasAccess(project, "bob", namespaces, "view grant", "view grant", "")
				require.NoError(t, g.add(namespaces[2], map[string]string{"bob": "view"}))
				e.hasAccess(project, "bob", namespaces, "view grant", "view grant", "view grant")
				require.NoError(t, g.set("bob", "admin", namespaces...))
				e.hasAccess(project, "bob", namespaces, "admin grant", "admin grant", "admin grant")

				e.create(member(project, namespaces[2], "eve", "edit"))
				require.NoError(t, g.remove("eve", namespaces...))
				e.hasAccess(project, "eve", namespaces, "", "", "")

				require.NoError(t, g.takeOut(namespaces[0], "bob"))
				e.awaitAccess(project, "bob", namespaces, "", "admin grant", "admin grant")
				for _, namespace := range namespaces[1:] {
					require.NoError(t, g.takeOut(namespace, "bob"))
				}
				for _, namespace := range namespaces {
					e.awaitContents(namespace, signedIn.name)
				}
			})
		})
	}
}

func TestOnlyGlowpodsCopiesSettleIntoGrants(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	g, granted := glowpod{person: e.person, project: project}, time.Now()
	require.NoError(t, g.set("bob", "edit", namespaces[0]))
	e.create(member(project, namespaces[0], "eve", "view"))

	e.awaitAccess(project, "bob", namespaces, "edit grant", "edit grant", "edit grant")
	require.GreaterOrEqual(t, time.Since(granted), 10*time.Second)
	e.hasAccess(project, "eve", namespaces, "view grant", "view copy", "view copy")

	require.NoError(t, g.takeOut(namespaces[0], "bob"))
	e.awaitAccess(project, "eve", namespaces, "", "view grant", "view copy")
	e.keepsAccess(project, "bob", namespaces, "", "edit grant", "edit grant")
}

func TestNothingSettlesInTheMiddleOfARemoval(t *testing.T) {
	t.Parallel()
	e := shared(t)
	// The removal is slow enough to span the moment at which the copies are 10 s old.
	project, namespaces := e.project(10)
	g := glowpod{e.person, project, 1500 * time.Millisecond}
	require.NoError(t, g.set("bob", "edit", namespaces[9]))
	require.NoError(t, g.remove("bob", namespaces...))
	e.keepsAccess(project, "bob", namespaces, make([]string, 10)...)
	require.Empty(t, e.logged(func(l line) bool { return l.Project == project && l.Change == "settled" }))
}

func TestGlowpodLeavesOthersMembersTheirsToRevoke(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	namespaces = append(namespaces, e.plainNamespace())
	byHand, tracked := member(project, namespaces[0], "bob", "edit"), annotated(member(project, namespaces[0], "git", "edit"), argoMark, "app")
	e.create(byHand, tracked)

	require.NoError(t, glowpod{person: e.person, project: project}.add(namespaces[1], map[string]string{"bob": "edit", "git": "edit"}))
	e.delete(byHand, tracked)
	require.Equal(t, bothPolicies, e.contents(namespaces[1]))
}

// Each sequence is still running when its copies are 10 s old.
func TestSettlingGetsInTheWayOfNoSlowSequence(t *testing.T) {
	t.Parallel()
	const pace = 1850 * time.Millisecond
	t.Run("set", func(t *testing.T) {
		t.Parallel()
		e := shared(t)
		project, namespaces := e.project(5)
		require.NoError(t, glowpod{e.person, project, pace}.set("bob", "edit", namespaces...))
	})
	t.Run("add", func(t *testing.T) {
		t.Parallel()
		e := shared(t)
		project, namespaces := e.project(1)
		members := map[string]string{"ann": "edit", "bob": "edit", "eve": "edit"}
		for name, role := range members {
			require.NoError(t, glowpod{person: e.person, project: project}.set(name, role, namespaces...))
		}
		require.NoError(t, glowpod{e.person, project, pace}.add(e.plainNamespace(), members))
	})
}
