package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

func versionsIn(state *project.State) (versions []string) {
	for _, bindings := range state.Bindings {
		for _, binding := range bindings {
			versions = append(versions, binding.ResourceVersion)
		}
	}
	slices.Sort(versions)
	return versions
}

// Snapshots share their maps with the store, and with each other.
func TestASnapshotShowsTheStoreAndNeverChanges(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 1)), New(&project.Cluster{}, nil)
		namespaces := []string{"a", "b", "c"}
		for _, name := range namespaces {
			s.watched(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{project.Label: "shop"}}}, false, true)
		}
		stored := map[project.Ref]string{}
		var checks []func()
		for version := range 30 {
			namespace := namespaces[random.IntN(3)]
			binding := project.NewBinding("shop", namespace, project.Subject{Kind: "User", Name: fmt.Sprint(random.IntN(2))}, project.Owner)
			if kind := random.IntN(4); kind < 2 { // the guard's copy, or a foreign binding of its name
				binding = &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: project.OwnersPrefix + "shop"}}
				if kind == 0 {
					binding.Labels = map[string]string{project.ManagedByLabel: project.ManagedByGuard, project.Label: "shop"}
				}
			}
			binding.ResourceVersion = strconv.Itoa(version + 1)
			ref, deleted := project.BindingRef(namespace, binding.Name), random.IntN(3) == 0
			if stored[ref] = binding.ResourceVersion; deleted {
				delete(stored, ref)
			}
			s.watched(binding, deleted, false)

			var want []string
			for _, version := range stored {
				want = append(want, version)
			}
			slices.Sort(want)
			state := s.State("shop")
			removals := fmt.Sprint(state.Removals)
			checks = append(checks, func() {
				require.Equal(t, want, versionsIn(state), "seed %d", seed)
				require.Equal(t, removals, fmt.Sprint(state.Removals), "seed %d", seed)
			})
		}
		for _, check := range checks {
			check()
		}
	}
}

// Another replica's fill tells this one of its request only through the copies that it writes.
func TestACopyShowsItsRequestToBeInDoubt(t *testing.T) {
	s, joining := New(&project.Cluster{}, nil), project.NamespaceRef("joining")
	for i, doubt := range []project.Doubt{
		{Object: joining, UID: "a", Until: time.Now().Add(project.DoubtWindow)},
		{Object: project.NamespaceRef("earlier"), UID: "b", Until: time.Now().Add(-time.Second)},
	} {
		object := bobsBinding(doubt.Object.Namespace, strconv.Itoa(i+1))
		object.Labels[project.CopyLabel], object.Annotations[project.DoubtAnnotation] = project.True, doubt.String()
		s.watched(object, false, false)
	}
	require.Equal(t, []project.Ref{joining}, s.State("shop").Doubted())
}
