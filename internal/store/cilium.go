package store

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/internal/project"
)

var definitionResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// followCilium watches Cilium's policies for as long as their type is defined. The store is not
// full without them: a plan that missed a team's would open what it had closed.
func (s *Store) followCilium(ctx context.Context, informers cache.Informers, client metadata.Interface) (toolscache.InformerSynced, error) {
	definitions := metadatainformer.NewFilteredMetadataInformer(client, definitionResource, "", 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "metadata.name=" + cilium.Definition
	}).Informer()
	changed := make(chan struct{}, 1)
	wake := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	if _, err := definitions.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake}); err != nil {
		return nil, err
	}
	defined := func() bool { return len(definitions.GetStore().ListKeys()) > 0 }

	var known atomic.Bool
	go definitions.RunWithContext(ctx)
	go func() {
		for toolscache.WaitForCacheSync(ctx.Done(), definitions.HasSynced) {
			s.setCilium(s.watchCilium(ctx, informers, defined))
			known.Store(true)
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	return known.Load, nil
}

// watchCilium starts or ends the watch, and reports whether the type is served.
func (s *Store) watchCilium(ctx context.Context, informers cache.Informers, defined func() bool) (served bool) {
	var registration toolscache.ResourceEventHandlerRegistration
	failures := rate.Sometimes{Interval: 10 * time.Second}
	// A definition is served a moment after it is stored.
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) { // it ends only with the guard
		if !defined() {
			return true, nil
		}
		if served = s.hasCilium() || registration != nil && registration.HasSynced(); !served && registration == nil {
			var err error
			if registration, err = s.watch(ctx, informers, &cilium.NetworkPolicy{}); err != nil {
				failures.Do(func() { log.FromContext(ctx).Error(err, "could not watch Cilium's policies; will try again") })
			}
		}
		return served, nil
	})
	if !served && (registration != nil || s.hasCilium()) {
		if err := informers.RemoveInformer(ctx, &cilium.NetworkPolicy{}); err != nil {
			log.FromContext(ctx).Error(err, "could not stop watching Cilium's policies")
		}
	}
	return served
}

func (s *Store) hasCilium() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.cilium
}

func (s *Store) setCilium(served bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cilium = served
	for _, policies := range s.policies {
		for ref := range policies.All() {
			if ref.Kind == project.KindCiliumPolicy && !served {
				s.setPolicy(ref, nil)
			}
		}
	}
	for name := range s.projects {
		s.onChange(name)
	}
}
