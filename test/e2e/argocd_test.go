package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/component-helpers/auth/rbac/reconciliation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"glowpod.dev/guard/test/cluster"
)

const argoCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---`

var argoCRDs = struct {
	sync.Mutex
	in map[*cluster.Cluster]bool
}{in: map[*cluster.Cluster]bool{}}

// argoCD stands in for an Argo CD that is installed after the guard: its objects, and its controller's requests.
type argoCD struct {
	*env
	home       string
	controller *person
}

func (e *env) argoCD() *argoCD {
	e.t.Helper()
	argoCRDs.Lock()
	defer argoCRDs.Unlock()
	if !argoCRDs.in[e.cluster] {
		crds := fmt.Sprintf(argoCRD, "Application", "application") + fmt.Sprintf(argoCRD, "AppProject", "appproject")
		e.kubectl(crds, "create", "-f-")
		e.kubectl(crds, "wait", "--for=condition=Established", "-f-")
		argoCRDs.in[e.cluster] = true
	}
	home := e.plainNamespace()
	return &argoCD{e, home, e.clusterAdmin("system:serviceaccount:" + home + ":argocd-application-controller")}
}

// clusterAdmin returns someone whose rights come from RBAC, as a controller's do.
func (e *env) clusterAdmin(name string) *person {
	p := e.as(name)
	e.create(clusterBinding(unique("argo"), "cluster-admin", user(name)))
	p.awaitRight("create", rbacv1.GroupName, "rolebindings", "", "")
	return p
}

// put applies an Application or an AppProject, whose other fields are given as YAML. The name may be NAMESPACE_NAME.
func (a *argoCD) put(kind, name, fields string) error {
	namespace := a.home
	if other, rest, elsewhere := strings.Cut(name, "_"); elsewhere {
		namespace, name = other, rest
	}
	core, err := corev1client.NewForConfig(a.config)
	require.NoError(a.t, err)
	body := fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: %s}, %s}", kind, name, fields)
	return core.RESTClient().Patch(types.ApplyPatchType).AbsPath("/apis/argoproj.io/v1alpha1").Namespace(namespace).Resource(strings.ToLower(kind)+"s").Name(name).
		Param("fieldManager", "test").Body([]byte(body)).Do(a.ctx).Error()
}

// appProject reaches these namespaces. more is the rest of its spec.
func (a *argoCD) appProject(name, more string, namespaces ...string) {
	a.t.Helper()
	var destinations []string
	for _, namespace := range namespaces {
		destinations = append(destinations, fmt.Sprintf(`{server: "https://kubernetes.default.svc", namespace: %q}`, namespace))
	}
	require.NoError(a.t, a.put("AppProject", name, fmt.Sprintf("spec: {destinations: [%s], %s}", strings.Join(destinations, ", "), more)))
}

// application deploys to a namespace. spec and more are the rest of its spec, and of the object.
func (a *argoCD) application(name, appProject, namespace, spec, more string) {
	a.t.Helper()
	require.NoError(a.t, a.put("Application", name,
		fmt.Sprintf(`spec: {project: %s, destination: {server: "https://kubernetes.default.svc", namespace: %s}, %s}, %s`, appProject, namespace, spec, more)))
}

func syncedBy(person string) string {
	return fmt.Sprintf("status: {operationState: {phase: Running, operation: {initiatedBy: {username: %s}}}}", person)
}

func (a *argoCD) marked(app string, object client.Object) client.Object {
	object = object.DeepCopyObject().(client.Object)
	kind, err := apiutil.GVKForObject(object, scheme.Scheme)
	require.NoError(a.t, err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	return annotated(object, argoMark, fmt.Sprintf("%s:%s/%s:%s/%s", app, kind.Group, kind.Kind, cmp.Or(object.GetNamespace(), "dest"), object.GetName()))
}

// sync is Argo CD's client-side sync of one object, by kubectl's own code, which Argo CD calls too.
func (a *argoCD) sync(app string, object client.Object) error {
	object = a.marked(app, object)
	manifest := a.render([]client.Object{object})
	if sent, isBinding := object.(*rbacv1.RoleBinding); isBinding {
		// This is what `kubectl auth reconcile` runs. The command itself panics at a refusal in 1.37.
		clients := kubernetes.NewForConfigOrDie(a.controller.config)
		reconcile := reconciliation.ReconcileRoleBindingOptions{
			Confirm:     true,
			RoleBinding: reconciliation.RoleBindingAdapter{RoleBinding: sent.DeepCopy()},
			Client:      reconciliation.RoleBindingClientAdapter{Client: clients.RbacV1(), NamespaceClient: clients.CoreV1().Namespaces()},
		}
		if _, err := reconcile.Run(); err != nil {
			return err
		}
	}
	_, err := a.cluster.Kubectl(a.ctx, manifest, "apply", "--field-manager=argocd-controller", "--validate=false", "-f-", "--as", a.controller.name)
	return err
}

// apply is its server-side sync.
func (a *argoCD) apply(app string, object client.Object) error {
	return a.applyUnmarked(a.marked(app, object))
}

func (a *argoCD) applyUnmarked(object client.Object) error {
	text, err := json.Marshal(object)
	require.NoError(a.t, err)
	return a.controller.Patch(a.ctx, object, client.RawPatch(types.ApplyPatchType, text), client.FieldOwner("argocd-controller"), client.ForceOwnership)
}

// createNamespace sends what CreateNamespace=true does.
func (a *argoCD) createNamespace(object *corev1.Namespace) error {
	object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}
	return a.applyUnmarked(annotated(object, "argocd.argoproj.io/sync-options", "ServerSideApply=true"))
}

func (a *argoCD) configMap(name string, data ...string) *corev1.ConfigMap {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.home, Name: name}}
	for i := 0; i < len(data); i += 2 {
		object.Data = with(object.Data, data[i], data[i+1])
	}
	return object
}

func (a *argoCD) policy(csv string, more ...string) *corev1.ConfigMap {
	return a.configMap("argocd-rbac-cm", append(more, "policy.csv", csv)...)
}

func (a *argoCD) expectations(rows string) *corev1.ConfigMap {
	return labelled(a.configMap("expected", "ci.csv", "subject,groups,action,resource,object,expect\n"+rows), "guard.glowpod.dev/argocd-expectations", "true")
}
