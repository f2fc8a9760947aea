package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

const concurrentReads = 16

// news is the latest that the store knows of an object, where other sources may still bring older.
type news struct {
	uid     types.UID
	version string
	deleted bool
	// watched means that the watch brought it, so only a slow read or write can be older.
	watched bool
	at      time.Time
}

// outdates reports whether a watch event is older than the news.
func (n news) outdates(object project.Object, deleted bool) bool {
	switch {
	case n.watched:
		return false
	case object.GetUID() == n.uid && (deleted || n.deleted):
		return !deleted
	default:
		return project.Newer(n.version, object.GetResourceVersion())
	}
}

// Saw records an object as a live read returned it. The store keeps the object.
func (s *Store) Saw(object project.Object) { s.saw(object, elsewhere) }

// Wrote is Saw for the result of a write.
func (s *Store) Wrote(object project.Object) { s.saw(object, ownWrite) }

func (s *Store) saw(object project.Object, why cause) {
	ref, relevant := refOf(object)
	version := object.GetResourceVersion()
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.current(ref); !s.follows(ref, relevant) || current != nil && !project.Newer(version, current.GetResourceVersion()) {
		return
	}
	if known, ok := s.ahead[ref]; ok && (known.deleted && known.uid == object.GetUID() || !project.Newer(version, known.version)) {
		return
	}
	object.SetManagedFields(nil)
	s.ahead[ref] = news{uid: object.GetUID(), version: version, at: time.Now()}
	s.set(ref, object, time.Now(), why)
}

// SawGone records that this very object, and not a later one of its name, no longer exists.
func (s *Store) SawGone(object project.Object) { s.sawGone(object, elsewhere) }

// Deleted is SawGone for the result of a delete.
func (s *Store) Deleted(object project.Object) { s.sawGone(object, ownWrite) }

func (s *Store) sawGone(object project.Object, why cause) {
	ref, _ := refOf(object)
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.current(ref); current != nil && current.GetUID() == object.GetUID() {
		s.ahead[ref] = news{uid: current.GetUID(), version: current.GetResourceVersion(), deleted: true, at: time.Now()}
		s.set(ref, nil, time.Now(), why)
	}
}

// Refresh reads these parts of the state live.
func (s *Store) Refresh(ctx context.Context, refs ...project.Ref) error {
	if s.offline() {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	for _, ref := range refs {
		group.Go(func() error {
			if err := s.refresh(ctx, ref); err != nil {
				return fmt.Errorf("reading %s: %w", ref, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *Store) refresh(ctx context.Context, ref project.Ref) error {
	key := client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
	var object project.Object
	switch ref.Kind {
	case project.KindOutline:
		return errors.Join(s.refresh(ctx, project.SettingsRef(ref.Name)), s.refreshNamespaces(ctx, ref.Name))
	case project.KindSettings:
		object = &v1alpha1.Project{}
	case project.KindNamespace:
		key, object = client.ObjectKey{Name: ref.Namespace}, &corev1.Namespace{}
	case project.KindPolicy:
		object = &networkingv1.NetworkPolicy{}
	case project.KindCiliumPolicy:
		object = &cilium.NetworkPolicy{}
	case project.KindBinding:
		object = &rbacv1.RoleBinding{}
	default:
		return nil // from a mark that the guard did not write
	}
	s.mu.RLock()
	before := s.current(ref)
	s.mu.RUnlock()

	err := s.live.Get(ctx, key, object)
	if err == nil {
		s.Saw(object)
	} else if apierrors.IsNotFound(err) && before != nil {
		s.SawGone(before)
	}
	return client.IgnoreNotFound(err)
}

func (s *Store) refreshNamespaces(ctx context.Context, name string) error {
	unlisted := map[string]project.Ref{}
	for _, namespace := range s.State(name).Namespaces {
		if namespace.Project == name {
			unlisted[namespace.Name] = project.NamespaceRef(namespace.Name)
		}
	}
	var list corev1.NamespaceList
	if err := s.live.List(ctx, &list, client.MatchingLabels{project.Label: name}); err != nil {
		return err
	}
	for _, namespace := range list.Items {
		delete(unlisted, namespace.Name)
		s.Saw(&namespace)
	}
	for _, ref := range unlisted {
		if err := s.refresh(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

// RefreshBindings reads live all of a project's bindings in one namespace.
func (s *Store) RefreshBindings(ctx context.Context, name, namespace string) error {
	if s.offline() {
		return nil
	}
	unlisted := s.State(name).Bindings
	var list rbacv1.RoleBindingList
	if err := s.live.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the RoleBindings of %s: %w", namespace, err)
	}
	for _, binding := range list.Items {
		delete(unlisted, project.CopyName(project.BindingRef(namespace, binding.Name)))
		s.Saw(&binding)
	}
	for _, bindings := range unlisted {
		if binding := bindings[namespace]; binding != nil {
			s.SawGone(binding.Object())
		}
	}
	return nil
}

// RefreshPolicies reads live all NetworkPolicies of these namespaces.
func (s *Store) RefreshPolicies(ctx context.Context, namespaces ...string) error {
	if s.offline() {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	for _, namespace := range namespaces {
		group.Go(func() error {
			before := s.Policies(namespace)
			var list networkingv1.NetworkPolicyList
			if err := s.live.List(ctx, &list, client.InNamespace(namespace)); err != nil {
				return fmt.Errorf("listing the NetworkPolicies of %s: %w", namespace, err)
			}
			listed := sets.New[types.UID]()
			for _, policy := range list.Items {
				listed.Insert(policy.UID)
				s.Saw(&policy)
			}
			for ref, policy := range before.All() {
				if ref.Kind == project.KindPolicy && !listed.Has(policy.GetUID()) {
					s.SawGone(policy.Object)
				}
			}
			return nil
		})
	}
	return group.Wait()
}
