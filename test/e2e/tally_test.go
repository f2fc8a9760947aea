package e2e

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tally counts, by watch, the bindings and policies in each namespace, and each user's bindings.
type tally struct {
	changed *sync.Cond
	counts  map[string]int
}

func newTally(t testing.TB, config *rest.Config) *tally {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	y := &tally{changed: sync.NewCond(&sync.Mutex{}), counts: map[string]int{}}
	factory := informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(config), 0, informers.WithTransform(cache.TransformStripManagedFields()))
	for _, informer := range []toolscache.SharedIndexInformer{factory.Rbac().V1().RoleBindings().Informer(), factory.Networking().V1().NetworkPolicies().Informer()} {
		_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { y.count(object.(client.Object), 1) },
			DeleteFunc: func(object any) {
				if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				y.count(object.(client.Object), -1)
			},
		})
		require.NoError(t, err)
	}
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	return y
}

func (y *tally) count(object client.Object, step int) {
	y.changed.L.Lock()
	defer y.changed.L.Unlock()
	y.counts[object.GetNamespace()] += step
	if b, ok := object.(*rbacv1.RoleBinding); ok && len(b.Subjects) == 1 {
		y.counts[b.Subjects[0].Name] += step
	}
	y.changed.Broadcast()
}

// await waits until each namespace or user has this count.
func (y *tally) await(want int, keys ...string) {
	y.changed.L.Lock()
	defer y.changed.L.Unlock()
	for _, key := range keys {
		for y.counts[key] != want {
			y.changed.Wait()
		}
	}
}
