package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The guard's answer is whether it lets a person grant a project. The API server's is whether it
// lets them, impersonated, dry-run a plain binding to the same role in each of its namespaces.
func TestCouldBindAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	const people = 400
	e := private(t).install("")
	random := rand.New(rand.NewPCG(2, 7))
	project, namespaces := e.project(3)
	home, others := namespaces[0], namespaces[1:]
	// Everyone may write in the first namespace, so that the guard is what refuses.
	e.create(binding(home, "everyone", "cluster-admin", group("system:authenticated")))
	roles := e.rolesToDrawFrom(others)

	give := func(subject rbacv1.Subject) {
		for range 1 + random.IntN(3) {
			role, where := roles[random.IntN(len(roles))], random.IntN(8)
			if where < 2 && role.Kind == "ClusterRole" {
				e.create(clusterBinding(unique("b"), role.Name, subject))
				continue
			}
			for _, namespace := range others[:min(len(others), max(1, 7-where))] {
				b := binding(namespace, unique("b"), "", user("bystander"), subject)
				b.RoleRef = role
				if subject.Kind == "ServiceAccount" && subject.Namespace == namespace {
					b.Subjects[1].Namespace = ""
				}
				e.create(b)
			}
		}
	}
	groups := make([]string, 30)
	for i := range groups {
		groups[i] = unique("team")
		give(group(groups[i]))
	}
	var everyone []*person
	for i := range people {
		name := unique("person")
		var theirs []string
		for range random.IntN(2) {
			theirs = append(theirs, groups[random.IntN(len(groups))])
		}
		switch {
		case i%50 == 0:
			theirs = append(theirs, "system:masters")
		case i%10 == 1:
			give(rbacv1.Subject{Kind: "ServiceAccount", Namespace: others[0], Name: name})
			name = "system:serviceaccount:" + others[0] + ":" + name
		case i%10 == 2:
			give(group(name)) // a group with the person's name gives them nothing
		default:
			give(user(name))
		}
		everyone = append(everyone, e.as(name, theirs...))
	}
	// Once the last bindings of both kinds count, the API server has seen them all.
	e.allow(e.adminOf(others[0]), rule("", "nodes", "get"))

	verdicts := map[string]int{}
	for _, p := range everyone {
		for _, role := range []string{"view", "edit", "admin"} {
			serverAllows := !slices.ContainsFunc(others, func(namespace string) bool {
				err := p.Create(e.ctx, binding(namespace, "probe", role, user("probe")), client.DryRunAll)
				require.True(t, err == nil || apierrors.IsForbidden(err), err)
				return err != nil
			})
			err := p.Create(e.ctx, member(project, home, "probe", role), client.DryRunAll)
			if serverAllows {
				require.NoError(t, err, "%s binding %s", p.name, role)
			} else {
				refusedBy(t, err, "grant")
			}
			verdicts[fmt.Sprint(role, " ", serverAllows)]++
		}
	}
	t.Log(verdicts)
	require.Len(t, verdicts, 6)
	for verdict, count := range verdicts {
		require.Greater(t, count, people/10, "too few cases of %q to prove anything", verdict)
	}
}

// rolesToDrawFrom makes roles that reach, or just miss, each way of being allowed to bind.
func (e *env) rolesToDrawFrom(namespaces []string) []rbacv1.RoleRef {
	create := rule(rbacv1.GroupName, "rolebindings", "create")
	bind := func(names ...string) rbacv1.PolicyRule {
		r := rule(rbacv1.GroupName, "clusterroles", "bind")
		r.ResourceNames = names
		return r
	}
	createNamed := create
	createNamed.ResourceNames = []string{"probe"}
	view, edit := get(e, clusterRole("view")).Rules, get(e, clusterRole("edit")).Rules

	var refs []rbacv1.RoleRef
	add := func(kind, name string) {
		refs = append(refs, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name})
	}
	for _, name := range []string{"view", "edit", "admin", "cluster-admin", "no-such-role"} {
		add("ClusterRole", name)
	}
	for _, rules := range [][]rbacv1.PolicyRule{
		{create}, {create}, {createNamed, bind()}, {bind()}, {bind("admin")}, {create, bind("view")}, {create, bind("edit", "other")},
		{create, rule(rbacv1.GroupName, "roles", "bind")},
		{rule(rbacv1.GroupName, "*", "create", "escalate")},
		{create, rule("*", "*", "get", "list", "watch")},
		append(slices.Clone(view[1:]), create), view[:1],
		append(slices.Clone(edit), create),
	} {
		role := clusterRole(unique("role"))
		role.Rules = rules
		e.create(role)
		add("ClusterRole", role.Name)
		local := unique("role")
		for _, namespace := range namespaces {
			e.create(&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: local}, Rules: rules})
		}
		add("Role", local)
	}

	part := labelled(clusterRole(unique("part")), "example.com/part", "true")
	part.Rules = []rbacv1.PolicyRule{create}
	e.create(part)
	for _, base := range []string{"view", "edit"} {
		aggregated := clusterRole(unique("aggregated"))
		aggregated.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{
			{MatchLabels: part.Labels}, {MatchLabels: map[string]string{"rbac.authorization.k8s.io/aggregate-to-" + base: "true"}},
		}}
		e.create(aggregated)
		eventually(e.t, true, func() bool { return strings.Contains(fmt.Sprint(get(e, aggregated).Rules), "rolebindings") })
		add("ClusterRole", aggregated.Name)
	}
	return refs
}

func clusterRole(name string) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
}
