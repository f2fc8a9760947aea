package store

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/project"
)

var bob = project.Subject{Kind: rbacv1.UserKind, Name: "bob"}

func bobsBinding(namespace, version string) *rbacv1.RoleBinding {
	object := project.NewBinding("shop", namespace, bob, project.Editor)
	object.UID, object.ResourceVersion = types.UID("uid-"+version), version
	return object
}

func TestAListingReplacesWhatAWatchMissed(t *testing.T) {
	s := New(&project.Cluster{}, nil)
	feed := &bindingFeed{store: s, index: &access.RoleBindings{}}
	require.NoError(t, feed.Replace([]any{bobsBinding("kept", "1"), bobsBinding("deleted", "2"), bobsBinding("replaced", "3")}, "3"))
	s.Wrote(bobsBinding("came-and-went", "4"))
	s.Wrote(bobsBinding("written-since", "11"))

	require.NoError(t, feed.Replace([]any{bobsBinding("kept", "1"), bobsBinding("replaced", "7"), bobsBinding("new", "8")}, "10"))
	state := s.State("shop")
	stored := state.Bindings[project.BindingName("shop", bob)]
	require.Equal(t, []string{"kept", "new", "replaced", "written-since"}, slices.Sorted(maps.Keys(stored)))
	require.Equal(t, types.UID("uid-7"), stored["replaced"].UID)
	require.Zero(t, stored["kept"].Seen)
	require.NotZero(t, stored["new"].Seen)
	require.Contains(t, state.Removals, project.BindingRef("deleted", stored["kept"].Name))
}

func TestBindingsShareOnlyEqualContents(t *testing.T) {
	for name, change := range map[string]func(*rbacv1.RoleBinding){
		"nothing":     func(*rbacv1.RoleBinding) {},
		"labels":      func(b *rbacv1.RoleBinding) { b.Labels[project.CopyLabel] = project.True },
		"annotations": func(b *rbacv1.RoleBinding) { b.Annotations["a"] = "b" },
		"role":        func(b *rbacv1.RoleBinding) { b.RoleRef.Name = "admin" },
		"subjects":    func(b *rbacv1.RoleBinding) { b.Subjects = nil },
		"finalizers":  func(b *rbacv1.RoleBinding) { b.Finalizers = []string{"example.com/keep"} },
		"deletion":    func(b *rbacv1.RoleBinding) { b.DeletionTimestamp = new(metav1.Now()) },
		"owners":      func(b *rbacv1.RoleBinding) { b.OwnerReferences = []metav1.OwnerReference{{UID: "owner"}} },
	} {
		plain, changed := bobsBinding("a", "1"), bobsBinding("b", "2")
		change(changed)
		for _, pair := range [][2]*rbacv1.RoleBinding{{plain, changed}, {changed, plain}} {
			s := New(&project.Cluster{}, nil)
			first, second := s.readBinding(pair[0]), s.readBinding(pair[1])
			require.Equal(t, pair[1], second.Object(), name)
			require.Equal(t, name == "nothing", first.Contents == second.Contents, name)
		}
	}
}

func TestSharedBindingsOfOneNameStayApart(t *testing.T) {
	s := New(&project.Cluster{}, nil)
	for _, namespace := range []string{"a", "b"} {
		object := bobsBinding(namespace, "1")
		object.Name, object.Labels = "ci", map[string]string{project.ShareLabel: project.ShareWithProject}
		require.Equal(t, namespace+"/ci", s.readBinding(object).Subject.Name)
	}
}
