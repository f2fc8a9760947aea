package e2e

import (
	"sync"
	"testing"
	"time"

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

// tally counts, by watch, the bindings and policies in each namespace, each user's bindings, and the changes to objects of each name.
type tally struct {
	changed *sync.Cond
	counts  map[string]int
	last    time.Time
	t       testing.TB
}

func newTally(t testing.TB, config *rest.Config) *tally {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	y := &tally{t: t, changed: sync.NewCond(&sync.Mutex{}), counts: map[string]int{}}
	factory := informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(config), 0, informers.WithTransform(cache.TransformStripManagedFields()))
	for _, informer := range []toolscache.SharedIndexInformer{factory.Rbac().V1().RoleBindings().Informer(), factory.Networking().V1().NetworkPolicies().Informer()} {
		_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { y.count(object.(client.Object), 1) },
			UpdateFunc: func(_, object any) { y.add(1, changesTo(object.(client.Object).GetName())) },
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

func changesTo(name string) string { return "changes to " + name }

func (y *tally) count(object client.Object, step int) {
	y.add(step, object.GetNamespace())
	if b, ok := object.(*rbacv1.RoleBinding); ok && len(b.Subjects) == 1 {
		y.add(step, b.Subjects[0].Name)
	}
}

func (y *tally) add(step int, key string) {
	y.changed.L.Lock()
	defer y.changed.L.Unlock()
	y.counts[key] += step
	y.last = time.Now()
	y.changed.Broadcast()
}

// await waits until each key has this count, and fails if nothing at all changes for a long while.
func (y *tally) await(want int, keys ...string) {
	y.add(0, "")
	y.changed.L.Lock()
	defer y.changed.L.Unlock()
	for _, key := range keys {
		for y.counts[key] != want {
			require.Less(y.t, time.Since(y.last), patience, "%s has %d, not %d", key, y.counts[key], want)
			wake := time.AfterFunc(patience, y.changed.Broadcast)
			y.changed.Wait()
			wake.Stop()
		}
	}
}
