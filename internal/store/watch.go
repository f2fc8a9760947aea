package store

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

// memory is how long removals and requests are remembered.
const memory = 2 * project.DoubtWindow

// Sources are where the store's watches come from.
type Sources struct {
	Informers   cache.Informers
	Bindings    rbacclient.RoleBindingInterface
	Definitions metadata.Interface
}

// Run feeds the store, and the index, until ctx ends. The index is full once the store is.
func (s *Store) Run(ctx context.Context, from Sources, index BindingIndex) error {
	// Namespaces and Projects say what a project is; bindings and policies are what it must hold.
	synced := []toolscache.InformerSynced{s.watchBindings(ctx, from.Bindings, index)}
	for _, kind := range []project.Object{&corev1.Namespace{}, &v1alpha1.Project{}, &networkingv1.NetworkPolicy{}} {
		registration, err := s.watch(ctx, from.Informers, kind)
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	ciliumKnown, err := s.followCilium(ctx, from.Informers, from.Definitions)
	if err != nil {
		return err
	}
	synced = append(synced, ciliumKnown)
	if toolscache.WaitForCacheSync(ctx.Done(), synced...) {
		close(s.ready)
		wait.UntilWithContext(ctx, s.tidy, project.DoubtWindow/2)
	}
	return nil
}

func (s *Store) watch(ctx context.Context, informers cache.Informers, kind project.Object) (toolscache.ResourceEventHandlerRegistration, error) {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watching %T: %w", kind, err)
	}
	return informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, listed bool) { s.watched(object.(project.Object), false, listed) },
		UpdateFunc: func(_, object any) { s.watched(object.(project.Object), false, false) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			s.watched(object.(project.Object), true, false)
		},
	})
}

// WaitUntilFull blocks until the store holds everything that the cluster had when it started.
func (s *Store) WaitUntilFull(ctx context.Context) error {
	select {
	case <-s.ready:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the guard is still starting: %w", ctx.Err())
	}
}

// refOf returns false for an object that bears on no project.
func refOf(object project.Object) (project.Ref, bool) {
	namespace, name := object.GetNamespace(), object.GetName()
	switch object.(type) {
	case *corev1.Namespace:
		return project.NamespaceRef(name), true
	case *networkingv1.NetworkPolicy:
		return project.PolicyRef(namespace, name), true
	case *cilium.NetworkPolicy:
		return project.CiliumPolicyRef(namespace, name), true
	case *v1alpha1.Project:
		return project.SettingsRef(name), true
	default:
		return project.BindingRef(namespace, name), project.Concerns(object.(*rbacv1.RoleBinding))
	}
}

// follows is also true of a binding that has only just stopped being shared.
func (s *Store) follows(ref project.Ref, relevant bool) bool {
	_, recent := s.ahead[ref]
	return relevant || recent || s.bindings[ref.Namespace][ref.Name] != nil
}

func (s *Store) watched(object project.Object, deleted, listed bool) {
	ref, relevant := refOf(object)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.follows(ref, relevant) {
		return
	}
	known, isAhead := s.ahead[ref]
	if isAhead {
		if known.outdates(object, deleted) {
			return
		}
		delete(s.ahead, ref)
	}
	why := elsewhere
	if isAhead && known.uid == object.GetUID() && known.deleted == deleted && (deleted || known.version == object.GetResourceVersion()) {
		why = confirmation
	}
	seen := time.Now()
	if listed {
		seen = time.Time{}
	}
	if deleted || !relevant {
		s.ahead[ref] = news{uid: object.GetUID(), version: object.GetResourceVersion(), deleted: deleted, watched: true, at: seen}
	}
	if deleted {
		object = nil
	}
	s.set(ref, object, seen, why)
}

// tidy forgets what has expired, and reads again what no watch has confirmed: a watch that was
// cut off never hears of an object that came and went meanwhile.
func (s *Store) tidy(ctx context.Context) {
	expired := func(t time.Time) bool { return time.Since(t) > memory }
	var unconfirmed []project.Ref

	s.mu.Lock()
	for ref, known := range s.ahead {
		if s.current(ref) == nil && expired(known.at) {
			delete(s.ahead, ref)
		} else if expired(known.at) {
			unconfirmed = append(unconfirmed, ref)
		}
	}
	for name, held := range s.projects {
		maps.DeleteFunc(held.removals.edit(), func(_ project.Ref, r project.Removal) bool { return expired(r.At) })
		maps.DeleteFunc(held.requests.edit(), func(_ project.Ref, r project.Request) bool { return expired(r.Until) })
		maps.DeleteFunc(held.doubts.edit(), func(d project.Doubt, _ sets.Empty) bool { return time.Now().After(d.Until) })
		if held.empty() {
			delete(s.projects, name)
		}
	}
	for subject, names := range s.owned {
		maps.DeleteFunc(names, func(name string, _ sets.Empty) bool {
			return s.projects[name] == nil || s.projects[name].bindings[project.BindingName(name, subject)] == nil
		})
		if len(names) == 0 {
			delete(s.owned, subject)
		}
	}
	s.mu.Unlock()

	if err := s.Refresh(ctx, unconfirmed...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "could not confirm cached objects")
	}
}
