package access

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRoleBindingsAnswerAsAScanWould(t *testing.T) {
	subjects := []rbacv1.Subject{{Kind: "User", Name: "ann"}, {Kind: "Group", Name: "ann"}, {Kind: "Group", Name: "devs"}, {Kind: "ServiceAccount", Name: "ci"}}
	people := []authenticationv1.UserInfo{{Username: "ann"}, {Username: "bob", Groups: []string{"ann", "devs"}}, {Username: "system:serviceaccount:n0:ci"}}
	random, stored := rand.New(rand.NewPCG(1, 1)), map[string]*rbacv1.RoleBinding{}
	var index RoleBindings
	for step := range 2000 {
		binding := &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("n", random.IntN(3)), Name: fmt.Sprint("b", random.IntN(3))},
			RoleRef:    rbacv1.RoleRef{Name: fmt.Sprint("role", random.IntN(3))},
		}
		for range random.IntN(4) {
			binding.Subjects = append(binding.Subjects, subjects[random.IntN(len(subjects))])
		}
		switch key := binding.Namespace + binding.Name; random.IntN(5) {
		case 0:
			delete(stored, key)
			index.Replace(slices.Collect(maps.Values(stored)))
		case 1, 2:
			delete(stored, key)
			index.Drop(binding)
		default:
			stored[key] = binding
			index.Put(binding)
		}
		for _, person := range people {
			want := map[string][]rbacv1.RoleRef{}
			for _, binding := range stored {
				if names(binding.Subjects, binding.Namespace, person) {
					want[binding.Namespace] = append(want[binding.Namespace], binding.RoleRef)
				}
			}
			require.ElementsMatch(t, slices.Collect(maps.Keys(want)), index.namespacesOf(person), "step %d", step)
			require.ElementsMatch(t, want[binding.Namespace], index.rolesOf(person, binding.Namespace), "step %d", step)
		}
	}
	for _, binding := range stored {
		index.Drop(binding)
	}
	require.Empty(t, index.mentions)
	require.Empty(t, index.byNamespace)
}
