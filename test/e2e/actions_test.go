package e2e

import (
	"fmt"
	"strconv"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *person) create(objects ...client.Object) {
	p.t.Helper()
	for _, object := range objects {
		require.NoError(p.t, p.Create(p.ctx, object))
	}
}

func (p *person) delete(objects ...client.Object) {
	p.t.Helper()
	for _, object := range objects {
		require.NoError(p.t, p.Delete(p.ctx, object))
	}
}

func (p *person) merge(object client.Object, patch string, options ...client.PatchOption) error {
	return p.Patch(p.ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), options...)
}

// setting returns a merge patch for one label or annotation. An empty value removes it.
func setting(field, key, value string) string {
	quoted := strconv.Quote(value)
	if value == "" {
		quoted = "null"
	}
	return fmt.Sprintf(`{"metadata":{%q:{%q:%s}}}`, field, key, quoted)
}

// label sets a namespace's project as kubectl does, or removes it if project is empty.
func (p *person) label(name, project string, options ...client.PatchOption) error {
	return p.merge(namespace(name, ""), setting("labels", projectLabel, project), options...)
}

func (p *person) move(name, project string) {
	p.t.Helper()
	require.NoError(p.t, p.label(name, project))
}

// project makes a project of filled namespaces.
func (e *env) project(size int) (name string, namespaces []string) {
	e.t.Helper()
	name = unique("p")
	for i := range size {
		namespaces = append(namespaces, fmt.Sprintf("%s-%03d", name, i))
		e.create(namespace(namespaces[i], name))
	}
	e.awaitFilled(namespaces...)
	return name, namespaces
}

// plainNamespace makes a namespace in no project.
func (e *env) plainNamespace() string {
	e.t.Helper()
	name := unique("n")
	e.create(namespace(name, ""))
	return name
}

// owner adds a new owner to the project, by a grant in the first of these namespaces.
func (e *env) owner(project string, namespaces []string) *person {
	e.t.Helper()
	owner := e.as(unique("owner"))
	e.create(member(project, namespaces[0], owner.name, "admin"))
	for _, namespace := range namespaces {
		owner.awaitRight("create", rbacv1.GroupName, "rolebindings", namespace, "")
	}
	return owner
}

// adminOf returns a new user who administers these namespaces through bindings of their own.
func (e *env) adminOf(namespaces ...string) *person {
	e.t.Helper()
	admin := e.as(unique("local"))
	e.makeAdmin(admin, namespaces...)
	return admin
}

func (e *env) makeAdmin(p *person, namespaces ...string) {
	e.t.Helper()
	for _, namespace := range namespaces {
		e.create(binding(namespace, p.name, "admin", user(p.name)))
		p.awaitRight("create", rbacv1.GroupName, "rolebindings", namespace, "")
	}
}

// allow gives the person one rule, cluster-wide.
func (e *env) allow(p *person, rule rbacv1.PolicyRule, resourceNames ...string) *person {
	e.t.Helper()
	rule.ResourceNames = resourceNames
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: unique("role")}, Rules: []rbacv1.PolicyRule{rule}}
	e.create(role, clusterBinding(role.Name, role.Name, user(p.name)))
	p.awaitRight(rule.Verbs[0], rule.APIGroups[0], rule.Resources[0], "", append(resourceNames, "")[0])
	return p
}

// mayEditNamespaces gives the person all of Kubernetes' own rights on namespaces, so that only the guard stands in their way.
func (e *env) mayEditNamespaces(p *person) *person {
	e.t.Helper()
	all := rule("", "namespaces", "*")
	all.Resources = append(all.Resources, "namespaces/status", "namespaces/finalize")
	return e.allow(p, all)
}

func onProjects(verbs ...string) rbacv1.PolicyRule {
	return rule("guard.glowpod.dev", "projects", verbs...)
}

func (e *env) kubectl(stdin string, args ...string) string {
	e.t.Helper()
	out, err := e.cluster.Kubectl(e.ctx, stdin, args...)
	require.NoError(e.t, err)
	return out
}
