package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where the chart is installed, and the name of most things in it.
const (
	Namespace = "glowpod-system"
	Name      = "glowpod-guard"
	// ServerName is the name in the guard's serving certificate.
	ServerName = Name + "." + Namespace + ".svc"
)

var installed = metav1.ObjectMeta{Namespace: Namespace, Name: Name}

// Install applies the chart and starts the guard. set is passed to Helm's --set.
func (c *Cluster) Install(ctx context.Context, set string) error {
	guard, err := c.newGuard(filepath.Join(c.dir, "guard.log"))
	if err != nil {
		return err
	}
	guard.pidFile = filepath.Join(c.dir, "guard.pid")
	return c.install(ctx, set, guard.Port, guard)
}

// InstallPair is Install with two replicas, which share the calls as they would behind a Service.
func (c *Cluster) InstallPair(ctx context.Context, set string) (pair [2]*Guard, err error) {
	for i := range pair {
		if pair[i], err = c.newGuard(c.Path(fmt.Sprintf("guard-%d.log", i))); err != nil {
			return pair, err
		}
	}
	port, err := c.balance(pair[:]...)
	if err != nil {
		return pair, err
	}
	if err := c.install(ctx, set, port, pair[0]); err != nil {
		return pair, err
	}
	return pair, pair[1].Start(ctx)
}

func (c *Cluster) install(ctx context.Context, set string, port int, guard *Guard) error {
	if err := writeCertificate(c.Path("serving"), ServerName); err != nil {
		return err
	}
	manifests, err := output(ctx, c.Tools.Helm, "template", Name, filepath.Join(c.Tools.Root, "charts", Name), "--namespace", Namespace,
		"--set", set, "--set", "service.port="+strconv.Itoa(port), "--set-file", "tls.caBundle="+c.Path("serving/tls.crt"))
	if err != nil {
		return err
	}
	if err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}); err != nil {
		return err
	}
	// The webhooks come last, so that they do not judge the install itself.
	if _, err := c.Kubectl(ctx, manifests, "create", "--filename=-"); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd/projects.guard.glowpod.dev"); err != nil {
		return err
	}
	// No node could run the Deployment's pods: a process stands in for them.
	if err := errors.Join(c.client.Delete(ctx, &appsv1.Deployment{ObjectMeta: installed}), c.pointServiceAtLoopback(ctx), c.writeConfig(ctx), c.writeKubeconfig(ctx)); err != nil {
		return err
	}
	c.Guard = guard
	if err := guard.Start(ctx); err != nil {
		return err
	}
	return c.AwaitAdmission(ctx)
}

// pointServiceAtLoopback stands in for a pod network.
func (c *Cluster) pointServiceAtLoopback(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: installed}
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		return err
	}
	service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost", Ports: service.Spec.Ports}
	return c.client.Update(ctx, service)
}

func (c *Cluster) writeConfig(ctx context.Context) error {
	config := &corev1.ConfigMap{ObjectMeta: installed}
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(config), config); err != nil {
		return err
	}
	return os.WriteFile(c.Path("config.yaml"), []byte(config.Data["config.yaml"]), 0o600)
}

func (c *Cluster) token(ctx context.Context, account metav1.ObjectMeta) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 60 * 60))}}
	err := c.client.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: account}, request)
	return request.Status.Token, err
}

func (c *Cluster) writeKubeconfig(ctx context.Context) error {
	token, err := c.token(ctx, installed)
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{Name: {Server: c.Admin.Host, CertificateAuthorityData: c.Admin.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{Name: {Token: token}},
		Contexts:       map[string]*api.Context{Name: {Cluster: Name, AuthInfo: Name}},
		CurrentContext: Name,
	}, c.Path("guard.kubeconfig"))
}

// AwaitAdmission waits until a replica leads, and the API server reaches the webhooks and any aggregated API.
func (c *Cluster) AwaitAdmission(ctx context.Context) error {
	services, err := c.Kubectl(ctx, "", "get", "apiservices", "--selector=app.kubernetes.io/name="+Name, "--output=name")
	if err != nil {
		return err
	}
	await := func(ctx context.Context, what string, done func(context.Context) bool) error {
		if c.Guard == nil { // it runs in pods
			return c.node.await(ctx, what, done)
		}
		return c.Guard.process.await(ctx, what, done)
	}
	for service := range strings.FieldsSeq(services) {
		err := await(ctx, "the aggregated API", func(ctx context.Context) bool {
			// A change makes the API server look again at once, and not after its back-off.
			_, err := c.Kubectl(ctx, "", "annotate", "--overwrite", service, "probed="+time.Now().Format(time.RFC3339Nano))
			if err == nil {
				_, err = c.Kubectl(ctx, "", "get", "--raw=/apis/access.guard.glowpod.dev/v1alpha1")
			}
			return err == nil
		})
		if err != nil {
			return err
		}
	}
	if err := c.AwaitLeader(ctx); err != nil {
		return fmt.Errorf("waiting for a leader: %w", err)
	}
	return await(ctx, "the webhooks", func(ctx context.Context) bool {
		// Only the mutating webhook strips a stamp, and only the validating one knows a generated name.
		stamped := &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "probe", Annotations: map[string]string{"guard.glowpod.dev/granted-by": "probe"}},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		}
		if c.client.Create(ctx, stamped, client.DryRunAll) != nil || len(stamped.Annotations) > 0 {
			return false
		}
		out, _ := c.Kubectl(ctx, protectedNamespace, "create", "--dry-run=server", "--filename=-") // refused, or in audit mode warned of
		return strings.Contains(out, "[protected]")
	})
}

const protectedNamespace = `{"apiVersion":"v1","kind":"Namespace","metadata":{"generateName":"kube-","labels":{"hub.glowpod.dev/project":"probe"}}}`
