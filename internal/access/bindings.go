package access

import (
	"slices"
	"sync"
	"unique"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// RoleBindings holds who has which role in each namespace, and nothing else of them. The zero value
// is empty, and it is safe for concurrent use.
type RoleBindings struct {
	mu sync.RWMutex
	// byNamespace holds them by namespace, then by name.
	byNamespace map[string]map[string]*assignment
	// mentions counts, by a subject's key and then by namespace, the bindings that name it.
	mentions map[string]map[string]int
}

type assignment struct {
	subjects []rbacv1.Subject
	role     unique.Handle[rbacv1.RoleRef]
}

// Put stores a binding, in the place of any of its name.
func (r *RoleBindings) Put(binding *rbacv1.RoleBinding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(binding)
	r.put(binding)
}

// Drop forgets the binding of this name.
func (r *RoleBindings) Drop(binding *rbacv1.RoleBinding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(binding)
}

// Replace makes these the only ones.
func (r *RoleBindings) Replace(bindings []*rbacv1.RoleBinding) {
	var fresh RoleBindings
	for _, binding := range bindings {
		fresh.put(binding)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byNamespace, r.mentions = fresh.byNamespace, fresh.mentions
}

func (r *RoleBindings) put(binding *rbacv1.RoleBinding) {
	inner(&r.byNamespace, binding.Namespace)[binding.Name] = &assignment{binding.Subjects, unique.Make(binding.RoleRef)}
	for _, key := range subjectKeys(binding.Subjects, binding.Namespace) {
		inner(&r.mentions, key)[binding.Namespace]++
	}
}

func (r *RoleBindings) drop(binding *rbacv1.RoleBinding) {
	stored := r.byNamespace[binding.Namespace][binding.Name]
	if stored == nil {
		return
	}
	remove(r.byNamespace, binding.Namespace, binding.Name)
	for _, key := range subjectKeys(stored.subjects, binding.Namespace) {
		if r.mentions[key][binding.Namespace]--; r.mentions[key][binding.Namespace] == 0 {
			remove(r.mentions, key, binding.Namespace)
		}
	}
}

func inner[V int | *assignment](outer *map[string]map[string]V, key string) map[string]V {
	if *outer == nil {
		*outer = map[string]map[string]V{}
	}
	if (*outer)[key] == nil {
		(*outer)[key] = map[string]V{}
	}
	return (*outer)[key]
}

func remove[V int | *assignment](outer map[string]map[string]V, key, innerKey string) {
	if delete(outer[key], innerKey); len(outer[key]) == 0 {
		delete(outer, key)
	}
}

func (r *RoleBindings) rolesOf(person authenticationv1.UserInfo, namespace string) (roles []rbacv1.RoleRef) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, assigned := range r.byNamespace[namespace] {
		if names(assigned.subjects, namespace, person) {
			roles = append(roles, assigned.role.Value())
		}
	}
	return roles
}

// namespacesOf lists those in which a binding names the person.
func (r *RoleBindings) namespacesOf(person authenticationv1.UserInfo) (namespaces []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, key := range keysOf(person) {
		for namespace := range r.mentions[key] {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
