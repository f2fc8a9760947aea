package admit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/project"
)

func TestCheckShape(t *testing.T) {
	const alice = `RoleBinding "glowpod-project-shop-5a984c390805" `
	for name, test := range map[string]struct {
		change  func(*rbacv1.RoleBinding)
		added   []string
		refusal string
	}{
		"complete": {change: func(*rbacv1.RoleBinding) {}},
		"no labels": {
			change: func(b *rbacv1.RoleBinding) { b.Labels = nil },
			added:  []string{"app.kubernetes.io/managed-by", "hub.glowpod.dev/member-role", "hub.glowpod.dev/project"},
		},
		"in a Helm release": {
			change: func(b *rbacv1.RoleBinding) {
				b.Labels[project.ManagedByLabel], b.Annotations["meta.helm.sh/release-name"] = "Helm", "release"
			},
			added: []string{"guard.glowpod.dev/managed-by"},
		},
		"from helm template": {
			change: func(b *rbacv1.RoleBinding) { b.Labels[project.ManagedByLabel] = "Helm" },
			added:  []string{"app.kubernetes.io/managed-by"},
		},
		"a role label that hides the role": {
			change:  func(b *rbacv1.RoleBinding) { b.RoleRef.Name = "admin" },
			refusal: alice + `binds User "alice" to "admin", so its label hub.glowpod.dev/member-role must be "owner", not "member". Correct it, or leave it out.`,
		},
		"an annotation that names someone else": {
			change:  func(b *rbacv1.RoleBinding) { b.Annotations[project.SubjectNameAnnotation] = "bob" },
			refusal: alice + `binds User "alice" to "edit", so its annotation hub.glowpod.dev/subject-name must be "alice", not "bob". Correct it, or leave it out.`,
		},
		"a Role of a ClusterRole's name": {
			change: func(b *rbacv1.RoleBinding) { b.RoleRef.Kind = "Role" },
			refusal: alice + `binds Role "edit", and a member's role is ClusterRole "admin", "edit" or "view". ` +
				`Bind one of those, or use a name that does not start with "glowpod-".`,
		},
		"no subject": {
			change: func(b *rbacv1.RoleBinding) { b.Subjects = nil },
			refusal: alice + `cannot name a member: it has 0 subjects, and a member is exactly one User or Group. ` +
				`Correct its subjects, or use a name that does not start with "glowpod-".`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			binding := project.NewBinding("shop", "shop-a", project.Subject{Kind: "User", Name: "alice"}, project.Editor)
			test.change(binding)
			added, refusals := checkShape(binding, "shop")
			assert.Equal(t, test.added, added)
			if test.refusal == "" {
				assert.Empty(t, refusals)
			} else {
				assert.Equal(t, []Finding{{BindingShape, test.refusal}}, refusals)
			}
		})
	}
}
