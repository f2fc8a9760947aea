package e2e

import (
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"glowpod.dev/guard/api/v1alpha1"
)

// The public format is spelled out here, and not imported, so that a change to it fails a test.
const (
	projectLabel = "hub.glowpod.dev/project"
	roleLabel    = "hub.glowpod.dev/member-role"
	managedBy    = "app.kubernetes.io/managed-by"
	copyLabel    = "guard.glowpod.dev/copy"
	shareLabel   = "guard.glowpod.dev/share"
	fillingLabel = "guard.glowpod.dev/filling"
	stamp        = "guard.glowpod.dev/granted-by"
	origin       = "guard.glowpod.dev/copy-of"
	argoMark     = "argocd.argoproj.io/tracking-id"
	enforce      = "pod-security.kubernetes.io/enforce"
	isolation    = "glowpod-project-isolation"
	metadata     = "glowpod-block-cloud-metadata"
	guardUser    = "system:serviceaccount:glowpod-system:glowpod-guard"
)

var (
	kinds = func() meta.RESTMapper {
		utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme))
		mapper := meta.NewDefaultRESTMapper(nil)
		mapper.Add(v1alpha1.GroupVersion.WithKind("Project"), meta.RESTScopeRoot)
		return meta.FirstHitRESTMapper{MultiRESTMapper: meta.MultiRESTMapper{mapper, testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}}
	}()
	bothPolicies = []string{metadata, isolation}
	names        atomic.Int64
)

// unique returns a name that no other test uses.
func unique(prefix string) string { return fmt.Sprintf("%s%d", prefix, names.Add(1)) }

func hash(kind, name string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(kind+"\x00"+name)))[:12]
}

func memberName(project, user string) string {
	return "glowpod-project-" + project + "-" + hash("User", user)
}

func namespace(name, project string) *corev1.Namespace {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if project != "" {
		object.Labels = map[string]string{projectLabel: project}
	}
	return object
}

func user(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: "User", Name: name}
}

func group(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: "Group", Name: name}
}

func binding(namespace, name, clusterRole string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterRole},
		Subjects:   subjects,
	}
}

func clusterBinding(name, clusterRole string, subjects ...rbacv1.Subject) *rbacv1.ClusterRoleBinding {
	b := binding("", name, clusterRole, subjects...)
	return &rbacv1.ClusterRoleBinding{ObjectMeta: b.ObjectMeta, RoleRef: b.RoleRef, Subjects: b.Subjects}
}

// member returns a user's binding with the right name and nothing else: the guard adds the labels.
func member(project, namespace, name, clusterRole string) *rbacv1.RoleBinding {
	return binding(namespace, memberName(project, name), clusterRole, user(name))
}

func sharedBinding(namespace, name, clusterRole string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
	return labelled(binding(namespace, name, clusterRole, subjects...), shareLabel, "project")
}

// copyOf names the copy of a shared binding in another namespace.
func copyOf(source *rbacv1.RoleBinding, namespace string) *rbacv1.RoleBinding {
	return binding(namespace, "glowpod-shared-"+hash(source.Namespace, source.Name), "")
}

func settings(project string, environments ...string) *v1alpha1.Project {
	return &v1alpha1.Project{ObjectMeta: metav1.ObjectMeta{Name: project}, Spec: v1alpha1.ProjectSpec{Environments: environments}}
}

func labelled[T metav1.Object](object T, key, value string) T {
	object.SetLabels(with(object.GetLabels(), key, value))
	return object
}

func annotated[T metav1.Object](object T, key, value string) T {
	object.SetAnnotations(with(object.GetAnnotations(), key, value))
	return object
}

func with(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}

func rule(apiGroup, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{apiGroup}, Resources: []string{resource}, Verbs: verbs}
}

func policy(namespace, name string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func pod(namespace string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "app-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}
