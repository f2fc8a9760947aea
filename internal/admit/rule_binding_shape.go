package admit

// binding-shape looks at a member binding's subject, roleRef, labels and annotations. It accepts
// them when they agree, and patches in the labels and annotations that are missing. It accepts a
// shared binding whose role is shareable.

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/project"
)

// restoreFormat puts back what an update strips, which would otherwise turn the binding foreign.
func (r *review) restoreFormat(old, binding *rbacv1.RoleBinding) {
	labels := only(old.Labels, []string{project.RoleLabel, project.Label})
	labels[project.ManagedByKey(binding.ObjectMeta)] = project.ManagedByGlowpod
	r.notePatched(addMissing(&binding.ObjectMeta, labels, only(old.Annotations, formatKeys.annotations)))
}

func (r *review) completeShape(binding *rbacv1.RoleBinding) {
	added, refusals := checkShape(binding, r.Project)
	r.notePatched(added)
	r.refuse(refusals...)
}

func (r *review) notePatched(added []string) {
	if len(added) > 0 {
		r.Patched = append(r.Patched, BindingShape.says("Added %s.", project.List(added)))
	}
}

// checkShape adds what is missing to the binding, and returns those keys and what disagrees.
func checkShape(binding *rbacv1.RoleBinding, home string) (added []string, refusals []Finding) {
	subject, err := project.SubjectOf(binding.Subjects)
	if err != nil {
		refusals = append(refusals, BindingShape.says("%s cannot name a member: %v. Correct its subjects, or %s", describe(binding), err, orRename))
	}
	role := project.RoleOf(binding.RoleRef)
	if binding.Namespace == "" {
		// A custom member may have any role, the two fixed ones included.
		if role = project.ClusterMemberRoleOf(binding.RoleRef); binding.Labels[project.RoleLabel] == string(project.Custom) {
			role = project.Custom
		}
	} else if role == "" {
		refusals = append(refusals, BindingShape.says(`%s binds %s %q, and a member's role is ClusterRole "admin", "edit" or "view". Bind one of those, or %s`,
			describe(binding), binding.RoleRef.Kind, binding.RoleRef.Name, orRename))
	}
	if len(refusals) > 0 {
		return nil, refusals
	}

	labels, annotations := project.Format(cmp.Or(home, project.OfBindingName(binding.Name)), subject, role)
	delete(labels, project.ManagedByLabel)
	labels[project.ManagedByKey(binding.ObjectMeta)] = project.ManagedByGlowpod
	added = addMissing(&binding.ObjectMeta, labels, annotations)
	disagree := func(what string, has, wants map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(wants)) {
			if has[key] != wants[key] {
				refusals = append(refusals, BindingShape.says("%s binds %s to %q, so its %s %s must be %q, not %q. Correct it, or leave it out.",
					describe(binding), subject, binding.RoleRef.Name, what, key, wants[key], has[key]))
			}
		}
	}
	disagree("label", binding.Labels, labels)
	disagree("annotation", binding.Annotations, annotations)
	return added, refusals
}

func (r *review) checkShareable(binding *rbacv1.RoleBinding) []Finding {
	if r.Store.Cluster.Shares(binding.RoleRef) {
		return nil
	}
	return []Finding{BindingShape.says("%s binds %s %q, and only the ClusterRoles %q can be shared. Bind one of those, remove the label %s, or add the role to the chart's shareableRoles.",
		describe(binding), binding.RoleRef.Kind, binding.RoleRef.Name, r.Store.Cluster.ShareableRoles, project.ShareLabel)}
}

// addMissing also replaces another managed-by, which tools put on everything.
func addMissing(meta *metav1.ObjectMeta, labels, annotations map[string]string) (added []string) {
	for key, value := range labels {
		if has := meta.Labels[key]; has != value && (has == "" || key == project.ManagedByKey(*meta)) {
			metav1.SetMetaDataLabel(meta, key, value)
			added = append(added, key)
		}
	}
	for key, value := range annotations {
		if has := meta.Annotations[key]; has != value && has == "" {
			metav1.SetMetaDataAnnotation(meta, key, value)
			added = append(added, key)
		}
	}
	slices.Sort(added)
	return added
}

func only(values map[string]string, keys []string) map[string]string {
	kept := maps.Clone(values)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return kept
}
