package sync

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

func inShop(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{project.Label: "shop"}}}
}

// A pass that only waits counts as a success, after which the queue would retry at once, for ever.
func TestALargeProjectsPauseHidesNoFailure(t *testing.T) {
	down := errors.New("the API server is down")
	writer := &Writer{Store: store.Offline(&project.Cluster{}, false), Client: interceptor.NewClient(nil, interceptor.Funcs{
		SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
			return down
		},
	})}
	writer.Store.Put(&v1alpha1.Project{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
	for i := range 2000 {
		writer.Store.Put(inShop(fmt.Sprint("n", i)))
	}
	s := &syncer{Writer: writer, reporter: &reporter{Writer: writer, reported: map[string][]project.Problem{}}, ledgers: map[string]*ledger{}}
	for range 2 {
		_, err := s.Reconcile(t.Context(), "shop")
		require.ErrorIs(t, err, down)
	}
}

func TestAQueuedCopyExpiresWithItsGrantOrItsNamespace(t *testing.T) {
	cluster := &project.Cluster{ID: "cluster"}
	grantTo := func(name string) project.Object {
		grant := project.NewBinding("shop", "a", project.Subject{Kind: "User", Name: name}, project.Owner)
		grant.Annotations[project.StampAnnotation] = cluster.Stamp("admin", "shop", false).String()
		return grant
	}
	for name, c := range map[string]struct {
		meanwhile func(*store.Store)
		expires   bool
	}{
		"another grant":     {func(s *store.Store) { s.Put(grantTo("ann")) }, false},
		"another namespace": {func(s *store.Store) { s.Put(inShop("c")) }, false},
		"a revocation":      {func(s *store.Store) { s.Drop(grantTo("bob")) }, true},
		"a departure":       {func(s *store.Store) { s.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b"}}) }, true},
		"a long wait":       {func(*store.Store) { <-time.After(shelfLife) }, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &syncer{Writer: &Writer{Store: store.Offline(cluster, false)}}
			for _, object := range []project.Object{inShop("a"), inShop("b"), grantTo("bob")} {
				s.Store.Put(object)
			}
			state := s.Store.State("shop")
			plan := state.Plan()
			require.Len(t, plan, 1)
			<-time.After(time.Millisecond)
			c.meanwhile(s.Store)
			require.Equal(t, c.expires, s.expired(plan[0], state.Now), name)
			settling := project.Write{Project: "shop", Change: project.Settled, Old: plan[0].New}
			require.Equal(t, c.expires, s.expired(settling, state.Now), name)
		})
	}
}

func TestSlowConfirmingReadsExpireNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := interceptor.NewClient(nil, interceptor.Funcs{
			Get: func(_ context.Context, _ client.WithWatch, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
				<-time.After(2 * shelfLife)
				return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
			},
		})
		s, l := &syncer{Writer: &Writer{Store: store.New(&project.Cluster{ID: "cluster"}, slow)}}, newLedger()
		stray := project.NewBinding("shop", "gone", project.Subject{Kind: "User", Name: "bob"}, project.Owner)
		stray.ResourceVersion, stray.Labels[project.CopyLabel] = "1", project.True
		stray.Annotations[project.OriginAnnotation] = project.Origin{Cluster: "cluster"}.String()
		s.Store.Saw(stray)

		state, due, _ := s.due("shop", l)
		state, due, err := s.confirm(t.Context(), state, l, due)
		require.NoError(t, err)
		require.Len(t, due, 1)
		require.NotEmpty(t, due[0].Confirm)
		require.False(t, s.expired(due[0], state.Now))
	})
}
