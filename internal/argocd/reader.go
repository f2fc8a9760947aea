package argocd

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	apiPath  = "/apis/argoproj.io/v1alpha1"
	pageSize = "500"
)

// Reader reads Argo CD's objects live. It needs no discovery, so Argo CD can be installed at any
// time; until then there are no such objects.
type Reader struct {
	Settings
	Core corev1client.CoreV1Interface
}

func (r Reader) request(namespace, resource string) *rest.Request {
	return r.Core.RESTClient().Get().AbsPath(apiPath).NamespaceIfScoped(namespace, namespace != "").Resource(resource).SetHeader("Accept", "application/json")
}

// get returns nil if there is no such object.
func get[T Application | AppProject](ctx context.Context, r Reader, resource, namespace, name string) (*T, error) {
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil
	}
	object := new(T)
	if err := decode(r.request(namespace, resource).Name(name).Do(ctx), object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %s/%s: %w", resource, namespace, name, err)
	}
	return object, nil
}

func list[T Application | AppProject](ctx context.Context, r Reader, resource, namespace string) ([]T, error) {
	var all []T
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}
		if err := decode(r.request(namespace, resource).Param("limit", pageSize).Param("continue", next).Do(ctx), &page); apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource, err)
		}
		if all, next = append(all, page.Items...), page.Metadata.Continue; next == "" {
			return all, nil
		}
	}
}

func decode[T any](result rest.Result, into *T) error {
	body, err := result.Raw()
	if err != nil {
		return result.Error() // this one has the server's message
	}
	return json.Unmarshal(body, into)
}

// AppProjects lists those of one namespace, or of all.
func (r Reader) AppProjects(ctx context.Context, namespace string) ([]AppProject, error) {
	return list[AppProject](ctx, r, "appprojects", namespace)
}

// ConfigMap returns nil if there is none.
func (r Reader) ConfigMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	configMap, err := r.Core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return configMap, err
}

// Source reads the policy of the Argo CD in this namespace. Data is nil if it has no ConfigMap.
func (r Reader) Source(ctx context.Context, namespace string) (source Source, err error) {
	configMap, err := r.ConfigMap(ctx, namespace, PolicyConfigMap)
	if err != nil {
		return source, err
	}
	if configMap != nil {
		if source.Data = configMap.Data; source.Data == nil {
			source.Data = map[string]string{}
		}
	}
	source.Projects, err = r.AppProjects(ctx, namespace)
	return source, err
}

// Tables lists the ConfigMaps that hold the expectations of the Argo CD in this namespace.
func (r Reader) Tables(ctx context.Context, namespace string) ([]corev1.ConfigMap, error) {
	tables, err := r.Core.ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: ExpectationsLabel})
	if err != nil {
		return nil, fmt.Errorf("listing the expectation tables: %w", err)
	}
	return tables.Items, nil
}

// Deployer is an Application that can write to this cluster, with the AppProject that bounds it.
type Deployer struct {
	*Application
	Project     *AppProject
	clusterName string
}

// Reaches reports whether the AppProject lets the Application write in this namespace.
func (d Deployer) Reaches(namespace string) bool {
	return d.Project.Reaches(d.clusterName, namespace)
}

// Deployers lists those of the AppProjects, which are all of one Argo CD.
func (r Reader) Deployers(ctx context.Context, appProjects []AppProject) ([]Deployer, error) {
	if len(appProjects) == 0 {
		return nil, nil
	}
	namespace, byName := appProjects[0].Namespace, map[string]*AppProject{}
	for i, project := range appProjects {
		if byName[project.Name] = &appProjects[i]; len(project.Spec.SourceNamespaces) > 0 {
			namespace = metav1.NamespaceAll
		}
	}
	apps, err := list[Application](ctx, r, applications, namespace)
	var deployers []Deployer
	for i := range apps {
		if d := (Deployer{&apps[i], byName[apps[i].projectName()], r.ClusterName}); d.fault() == "" {
			deployers = append(deployers, d)
		}
	}
	return deployers, err
}

// fault says why the Application cannot be writing to this cluster.
func (d Deployer) fault() string {
	switch {
	case d.Application == nil:
		return "does not exist"
	case d.Project == nil:
		return fmt.Sprintf("names the AppProject %q, which is not in the controller's namespace. Create that, or name another", d.projectName())
	case !d.Project.admits(d.Application):
		return fmt.Sprintf("is in a namespace that the sourceNamespaces of AppProject %q leave out. Add it there", d.Project.Name)
	case !d.deploysTo(d.clusterName):
		return "deploys to another cluster. If that is this one, give it by name, and set the chart's argocd.clusterName to that"
	}
	return ""
}
