package project

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"glowpod.dev/guard/internal/network"
)

const shop = "shop"

// world holds one project's objects, and nothing that a process would remember: every plan made
// from it is the plan of a guard that has just restarted.
type world struct {
	*State
	revision int
	// elsewhere is the project that a leaving namespace moves to, if any.
	elsewhere string
}

func newWorld() *world {
	return &world{State: &State{
		Cluster: &Cluster{ID: "cluster", Guard: "guard", ShareableRoles: []string{"admin", "edit", "view"}, Network: network.Settings{
			Isolation: network.Isolation{Enabled: true}, Metadata: network.Metadata{Enabled: true},
		}},
		Project: shop, Now: time.Unix(1e9, 0).UTC(),
		Namespaces: map[string]*Namespace{}, Bindings: map[string]map[string]*Binding{}, Policies: map[string]*Policies{},
	}}
}

func (w *world) store(object Object) {
	w.revision++
	object.SetResourceVersion(strconv.Itoa(w.revision))
	if object.GetUID() == "" {
		object.SetUID(types.UID(object.GetResourceVersion()))
		object.SetCreationTimestamp(metav1.NewTime(w.Now))
	}
	switch o := object.(type) {
	case *corev1.Namespace:
		w.Namespaces[o.Name] = w.ReadNamespace(o)
	case *networkingv1.NetworkPolicy:
		w.Policies[o.Namespace] = w.Policies[o.Namespace].With(PolicyRef(o.Namespace, o.Name), ReadPolicy(o))
	case *rbacv1.RoleBinding:
		name := CopyName(BindingRef(o.Namespace, o.Name))
		w.Bindings[name] = with(w.Bindings[name], o.Namespace, w.ReadBinding(o))
	}
}

func (w *world) drop(ref Ref) {
	w.Policies[ref.Namespace] = w.Policies[ref.Namespace].With(ref, nil)
	delete(w.Bindings[CopyName(ref)], ref.Namespace)
}

func (w *world) apply(writes ...Write) {
	for _, write := range writes {
		if write.New == nil {
			w.drop(write.Ref)
		} else {
			w.store(write.New)
		}
	}
}

// settle carries out plans until one is empty, and reports whether that came about.
func (w *world) settle() bool {
	for range 10 {
		plan := w.Plan()
		if len(plan) == 0 {
			return true
		}
		for _, write := range plan {
			if write.NotBefore.After(w.Now) {
				w.Now = write.NotBefore
			}
		}
		w.apply(w.Plan()...)
	}
	return false
}

// moved returns the namespace as the mutating webhook would pass it on.
func (w *world) moved(name string, joins bool) *Namespace {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if old := w.Namespaces[name]; old != nil {
		object.UID = old.UID
	}
	if joins {
		object.Labels = map[string]string{Label: shop, FillingLabel: True}
	} else {
		object.Annotations = map[string]string{LeftAnnotation: shop}
		object.Labels = map[string]string{Label: w.elsewhere}
	}
	return w.ReadNamespace(object)
}

func (w *world) join(names ...string) *world {
	for _, name := range names {
		w.store(w.moved(name, true).Namespace)
	}
	return w
}

func (w *world) deleteNamespace(name string) {
	delete(w.Namespaces, name)
	for _, bindings := range w.Bindings {
		delete(bindings, name)
	}
	delete(w.Policies, name)
}

func (w *world) grant(namespace, user string, role Role) *rbacv1.RoleBinding {
	grant := NewBinding(shop, namespace, Subject{"User", user}, role)
	grant.Annotations[StampAnnotation] = w.Stamp("granter", shop, false).String()
	return grant
}

func nameOf(user string) string { return BindingName(shop, Subject{"User", user}) }

// due describes the writes to bindings that may be made now.
func (w *world) due() (described []string) {
	for _, write := range w.Plan() {
		if write.Ref.Kind == KindBinding && !write.NotBefore.After(w.Now) {
			described = append(described, fmt.Sprint(write.Change, " ", write.Ref.Namespace))
		}
	}
	return described
}
