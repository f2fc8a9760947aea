package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	podsecurity "k8s.io/pod-security-admission/api"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

// maxAsks keeps a request from making its line long.
const maxAsks = 1000

// asks says what a request would do, as in "add User:bob as cluster owner". It is empty where the
// operation and the name say all that is known.
func asks(request *admissionv1.AdmissionRequest) string {
	var text string
	switch request.Kind.Kind {
	case "RoleBinding", "ClusterRoleBinding":
		text = asksOf(request, asksOfMember)
	case "Namespace":
		text = asksOf(request, asksOfNamespace)
	case "Project":
		text = asksOf(request, asksOfSettings)
	}
	if len(text) > maxAsks {
		return strings.ToValidUTF8(text[:maxAsks], "") + "…"
	}
	return text
}

// asksOf passes an empty object for one that the request does not have.
func asksOf[T rbacv1.RoleBinding | corev1.Namespace | v1alpha1.Project](request *admissionv1.AdmissionRequest, say func(admissionv1.Operation, *T, *T) string) string {
	var old, object T
	if request.Operation != admissionv1.Create && json.Unmarshal(request.OldObject.Raw, &old) != nil ||
		request.Operation != admissionv1.Delete && json.Unmarshal(request.Object.Raw, &object) != nil {
		return ""
	}
	return say(request.Operation, &old, &object)
}

func asksOfMember(_ admissionv1.Operation, old, object *rbacv1.RoleBinding) string {
	verb, binding := "add", object
	if len(object.Subjects) == 0 {
		verb, binding = "remove", old
	}
	if len(binding.Subjects) == 0 || slices.Equal(old.Subjects, object.Subjects) {
		return ""
	}
	var role string
	switch {
	case binding.Namespace == "" && strings.HasPrefix(binding.Name, project.ClusterMemberPrefix):
		if role = "cluster " + string(project.ClusterMemberRoleOf(binding.RoleRef)); project.ClusterMemberRoleOf(binding.RoleRef) == project.Custom {
			role += " (" + binding.RoleRef.Name + ")"
		}
	case binding.Namespace != "" && project.OfBindingName(binding.Name) != "":
		role = cmp.Or(string(project.RoleOf(binding.RoleRef)), binding.RoleRef.Name) + " in " + binding.Namespace
	default:
		return ""
	}
	return fmt.Sprintf("%s %s as %s", verb, describe(binding.Subjects), role)
}

func asksOfNamespace(operation admissionv1.Operation, old, object *corev1.Namespace) string {
	from, to := old.Labels[project.Label], object.Labels[project.Label]
	switch level := object.Labels[podsecurity.EnforceLevelLabel]; {
	case operation != admissionv1.Update:
		return ""
	case from == to && level != old.Labels[podsecurity.EnforceLevelLabel]:
		return fmt.Sprintf("set the Pod Security level of namespace %s to %s", object.Name, cmp.Or(level, "none"))
	case from == to:
		return ""
	case from == "":
		return fmt.Sprintf("put namespace %s into project %s", object.Name, to)
	case to == "":
		return fmt.Sprintf("take namespace %s out of project %s", object.Name, from)
	}
	return fmt.Sprintf("move namespace %s from project %s to %s", object.Name, from, to)
}

func asksOfSettings(operation admissionv1.Operation, old, object *v1alpha1.Project) string {
	var changes []string
	value := func(field, before, after string) {
		if before != after {
			changes = append(changes, fmt.Sprintf("%s %s -> %s", field, before, after))
		}
	}
	list := func(field string, before, after []string) {
		for i, items := range [][]string{missingFrom(before, after), missingFrom(after, before)} {
			if len(items) > 0 {
				changes = append(changes, fmt.Sprintf("%s %c%s", field, "+-"[i], strings.Join(items, ",")))
			}
		}
	}
	before, after := old.Spec, object.Spec
	list("environments", before.Environments, after.Environments)
	value("claimPrefix", strconv.FormatBool(before.ClaimPrefix), strconv.FormatBool(after.ClaimPrefix))
	value("isolation", string(cmp.Or(before.Network.Isolation, v1alpha1.IsolationProject)), string(cmp.Or(after.Network.Isolation, v1alpha1.IsolationProject)))
	list("allowFromProjects", before.Network.AllowFromProjects, after.Network.AllowFromProjects)
	list("allowFromNamespaces", before.Network.AllowFromNamespaces, after.Network.AllowFromNamespaces)
	list("allowFromCIDRs", before.Network.AllowFromCIDRs, after.Network.AllowFromCIDRs)
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf("%s Project %s: %s", strings.ToLower(string(operation)), cmp.Or(object.Name, old.Name), strings.Join(changes, "; "))
}

func missingFrom(list, items []string) []string {
	return slices.DeleteFunc(slices.Clone(items), sets.New(list...).Has)
}
