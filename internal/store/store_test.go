package store

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"glowpod.dev/guard/internal/project"
)

// A watch brings one object's history in order, while the answers to writes and live reads arrive
// early or late. The store must never go back in time, and must end where the history does.
func TestNewsInAnyOrder(t *testing.T) {
	type event struct {
		object  *corev1.Namespace
		deleted bool
	}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 1))
		var history []event
		for version, uid, exists := 1, 0, false; version <= 6; version++ {
			if !exists {
				uid++
			}
			deleted := exists && random.IntN(2) == 0
			exists = !deleted
			history = append(history, event{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
				Name: "n", UID: types.UID(strconv.Itoa(uid)), ResourceVersion: strconv.Itoa(version),
			}}, deleted})
		}

		s, latest, story := New(&project.Cluster{}, nil), "", fmt.Sprint("seed ", seed)
		check := func() {
			if namespace := s.Namespace("n"); namespace != nil {
				require.False(t, project.Newer(latest, namespace.ResourceVersion), story)
				latest = namespace.ResourceVersion
			}
		}
		answer := func() {
			for range random.IntN(3) {
				if e := history[random.IntN(len(history))]; e.deleted {
					s.SawGone(e.object)
				} else {
					s.Saw(e.object)
				}
				check()
			}
		}
		for _, e := range history {
			answer()
			s.watched(e.object, e.deleted, false)
			check()
		}
		answer()

		if last := history[len(history)-1]; last.deleted {
			require.Nil(t, s.Namespace("n"), story)
		} else {
			require.Same(t, last.object, s.Namespace("n").Namespace, story)
		}
	}
}

func TestAStateHoldsOneProjectOnly(t *testing.T) {
	s := New(&project.Cluster{}, nil)
	for _, name := range []string{"shop", "shop-floor"} {
		s.watched(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{project.Label: name}}}, false, true)
		s.watched(project.NewBinding(name, name, project.Subject{Kind: "User", Name: "bob"}, project.Owner), false, true)
	}
	state := s.State("shop")
	require.Len(t, state.Namespaces, 1)
	require.Len(t, state.Bindings, 1)
	require.Equal(t, []string{"shop"}, state.NamespaceNames())
}

func TestSharingAgainIsInDoubtUntilItCommits(t *testing.T) {
	cluster := &project.Cluster{ID: "cluster", ShareableRoles: []string{"view"}}
	unshared := func(version string) *rbacv1.RoleBinding {
		return &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop-a", Name: "ci", UID: "uid", ResourceVersion: version},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ci"}},
		}
	}
	shared := func(version string) *rbacv1.RoleBinding {
		binding := unshared(version)
		binding.Labels = map[string]string{project.ShareLabel: project.ShareWithProject}
		binding.Annotations = map[string]string{project.StampAnnotation: cluster.Stamp("ann", "shop", false).String()}
		return binding
	}
	s := New(cluster, nil)
	inDoubt := func(version string) bool {
		return s.State("shop").InDoubt(&project.Doubt{Object: project.BindingRef("shop-a", "ci"), UID: "uid", Version: version, Until: time.Now().Add(project.DoubtWindow)})
	}
	s.watched(shared("1"), false, false)
	s.watched(unshared("2"), false, false)
	require.False(t, inDoubt("1"))
	require.True(t, inDoubt("2"), "or the syncer would undo the fill")
	s.watched(shared("3"), false, false)
	require.False(t, inDoubt("2"))
	s.watched(shared("4"), true, false)
	require.False(t, inDoubt("3"))
}
