package store

// RoleBindings are most of what a cluster has. An informer would keep each of them whole, and index
// it again, so they come straight from a reflector.

import (
	"context"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"glowpod.dev/guard/internal/project"
)

// pageSize is large because etcd counts all remaining keys for each page.
const pageSize = 4000

// BindingIndex hears of every RoleBinding, whether or not it bears on a project.
type BindingIndex interface {
	Put(*rbacv1.RoleBinding)
	Drop(*rbacv1.RoleBinding)
	Replace([]*rbacv1.RoleBinding)
}

// bindingFeed takes a reflector's news to the store and the index.
type bindingFeed struct {
	store  *Store
	index  BindingIndex
	listed atomic.Bool
}

func (s *Store) watchBindings(ctx context.Context, client rbacclient.RoleBindingInterface, index BindingIndex) toolscache.InformerSynced {
	feed := &bindingFeed{store: s, index: index}
	source := &toolscache.ListWatch{
		WatchFuncWithContext: client.Watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// With a version, the API server sends all at once, which takes more memory than anything else here.
			options.ResourceVersion = ""
			page, err := client.List(ctx, options)
			for i := range page.Items {
				page.Items[i] = *s.compactBinding(&page.Items[i])
			}
			return page, err
		},
	}
	reflector := toolscache.NewReflector(source, &rbacv1.RoleBinding{}, feed, 0)
	reflector.WatchListPageSize = pageSize
	go reflector.RunWithContext(ctx)
	return feed.listed.Load
}

func (f *bindingFeed) Transformer() toolscache.TransformFunc {
	return func(item any) (any, error) { return f.store.compactBinding(item.(*rbacv1.RoleBinding)), nil }
}

func (f *bindingFeed) Add(item any) error {
	object := f.store.compactBinding(item.(*rbacv1.RoleBinding))
	f.index.Put(object)
	f.store.watched(object, false, false)
	return nil
}

func (f *bindingFeed) Update(item any) error { return f.Add(item) }

func (f *bindingFeed) Delete(item any) error {
	f.index.Drop(item.(*rbacv1.RoleBinding))
	f.store.watched(item.(*rbacv1.RoleBinding), true, false)
	return nil
}

// Replace takes a listing: the first, or one after a watch was cut off for too long to go on.
func (f *bindingFeed) Replace(items []any, version string) error {
	objects := make([]*rbacv1.RoleBinding, len(items))
	for i, item := range items {
		objects[i] = item.(*rbacv1.RoleBinding)
	}
	f.index.Replace(objects)
	initial := !f.listed.Load()
	// Before the deletions, so that a grant and its successor are never both missing.
	for _, object := range objects {
		f.store.watched(object, false, initial)
	}
	if initial {
		f.listed.Store(true)
		return nil // nothing is read or written before this, so nothing can be missing
	}
	for _, gone := range f.store.missingFrom(objects, version) {
		f.store.watched(gone.Object(), true, false)
	}
	return nil
}

func (f *bindingFeed) Resync() error { return nil }

// missingFrom leaves out what the guard has written or read since the listing was made.
func (s *Store) missingFrom(listing []*rbacv1.RoleBinding, version string) (missing []*project.Binding) {
	listed := make(sets.Set[types.UID], len(listing))
	for _, object := range listing {
		listed.Insert(object.UID)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, bindings := range s.bindings {
		for _, binding := range bindings {
			if !listed.Has(binding.UID) && !project.Newer(binding.ResourceVersion, version) {
				missing = append(missing, binding)
			}
		}
	}
	return missing
}
