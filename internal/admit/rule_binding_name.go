package admit

// binding-name looks at the name of a new binding. It accepts any name outside `glowpod-*`, a
// member's name that fits the subject and the namespace's project, and other `glowpod-*` names
// from someone with platform rights.

import (
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"glowpod.dev/guard/internal/project"
)

const orRename = `use a name that does not start with "glowpod-".`

func hasMemberName(binding *rbacv1.RoleBinding) bool {
	if binding.Namespace == "" {
		return strings.HasPrefix(binding.Name, project.ClusterMemberPrefix)
	}
	return strings.HasPrefix(binding.Name, project.MemberPrefix)
}

// otherName judges the name of a binding that is no member's.
func (r *review) otherName(ctx context.Context, binding *rbacv1.RoleBinding) error {
	if binding.Namespace != "" && project.HasGuardName(binding.Name) && (r.creates() || binding.Labels[project.ManagedByLabel] == project.ManagedByGuard) {
		r.refuse(BindingName.says("%s has a name that is kept for the guard's copies. To give the whole project a binding, label it %s=%s and %s",
			describe(binding), project.ShareLabel, project.ShareWithProject, orRename))
		return nil
	}
	if !r.creates() || !strings.HasPrefix(binding.Name, project.Prefix) {
		return nil
	}
	reserved := false
	for _, prefix := range []string{project.MemberPrefix, project.ClusterMemberPrefix, project.SharedPrefix} {
		reserved = reserved || strings.HasPrefix(binding.Name, prefix)
	}
	if !reserved {
		if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", ""); allowed || err != nil {
			return err
		}
	}
	home, err := r.homeOf(ctx, binding)
	if r.refuse(checkMemberName(binding, home)...); !r.Denied() {
		r.refuse(BindingName.says("%s has a name that is kept for members, and names none. Bind one User or Group, or %s", describe(binding), orRename))
	}
	return err
}

// checkMemberName accepts the one right name. Without a valid subject there is none to compare
// with, and binding-shape says why.
func checkMemberName(binding *rbacv1.RoleBinding, home string) []Finding {
	if binding.Namespace != "" && home == "" {
		return []Finding{BindingName.says("%s cannot name a member, because namespace %q is in no project. Label the namespace %s=<project> first, or %s",
			describe(binding), binding.Namespace, project.Label, orRename)}
	}
	subject, err := project.SubjectOf(binding.Subjects)
	if right := project.BindingName(home, subject); err == nil && binding.Name != right {
		return []Finding{BindingName.says("%s must be named %q for %s. Rename it, or %s", describe(binding), right, subject, orRename)}
	}
	return nil
}

func describe(binding *rbacv1.RoleBinding) string {
	if binding.Namespace == "" {
		return fmt.Sprintf("ClusterRoleBinding %q", binding.Name)
	}
	return fmt.Sprintf("RoleBinding %q", binding.Name)
}
