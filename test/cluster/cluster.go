// Package cluster runs a real control plane on loopback, with the guard's real binary under the
// chart's own service account, RBAC and webhooks. It never reads or writes the user's kubeconfig.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const startTimeout = 2 * time.Minute

// Options configure a cluster.
type Options struct {
	// Dir receives guard.log and guard.pid. If it is empty they go when the cluster does.
	Dir string
	// AuditPolicy, if set, makes the API server write an audit log.
	AuditPolicy string
	// AdmissionConfig, if set, configures the API server's own admission plugins.
	AdmissionConfig string
	// Controllers are run beside the usual ones of kube-controller-manager.
	Controllers []string
	// ServiceRange is where Services get their addresses. Clusters that each have a Node need their own.
	ServiceRange string
	// APIServerFlags are added to the usual ones, by name.
	APIServerFlags map[string]string
}

// Cluster is a running control plane.
type Cluster struct {
	// Admin is in system:masters, and has no client-side rate limit.
	Admin *rest.Config
	// Kubeconfig is Admin's, with its client certificate.
	Kubeconfig []byte
	// Guard is the replica that the API server calls, once Install has run.
	Guard *Guard
	Tools Tools

	client   client.Client
	scratch  string
	dir      string
	plane    *envtest.Environment
	node     *Node
	cleanups []func() error
}

// Start returns a cluster without the guard. Stop it when done.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{dir: options.Dir}
	if c.Tools, err = foundTools(); err != nil {
		return nil, err
	}
	if c.scratch, err = os.MkdirTemp("", "glowpod-guard-"); err != nil {
		return nil, err
	}
	c.cleanups = append(c.cleanups, func() error { return os.RemoveAll(c.scratch) })
	if c.dir == "" {
		c.dir = c.scratch
	}
	if err = c.startAPIServer(options); err == nil {
		err = c.startControllers(ctx, options.Controllers)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends every process of the cluster, and removes its data.
func (c *Cluster) Stop() error {
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}

// Path names a file in the cluster's own temporary folder, such as "audit.log".
func (c *Cluster) Path(name string) string { return filepath.Join(c.scratch, name) }

func (c *Cluster) startAPIServer(options Options) error {
	if err := writeCertificate(c.Path("proxy"), "front-proxy-client"); err != nil {
		return err
	}
	log, err := os.Create(c.Path("kube-apiserver.log"))
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, log.Close)

	// With a folder of its own it keeps its certificates across a restart.
	if err := os.Mkdir(c.Path("kube-apiserver"), 0o700); err != nil {
		return err
	}
	server := &envtest.APIServer{CertDir: c.Path("kube-apiserver"), Path: filepath.Join(c.Tools.ControlPlane, "kube-apiserver"), Out: log, Err: log}
	flags := server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("enable-bootstrap-token-auth", "true").
		// Without these two, a client's open watch delays the stop by a minute.
		Set("shutdown-send-retry-after", "true").
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("proxy-client-cert-file", c.Path("proxy/tls.crt")).
		Set("proxy-client-key-file", c.Path("proxy/tls.key")).
		Set("requestheader-client-ca-file", c.Path("proxy/tls.crt")).
		Set("requestheader-allowed-names", "front-proxy-client").
		Set("requestheader-username-headers", "X-Remote-User").
		Set("requestheader-group-headers", "X-Remote-Group").
		Set("requestheader-extra-headers-prefix", "X-Remote-Extra-")
	for name, value := range options.APIServerFlags {
		flags.Set(name, value)
	}
	if options.ServiceRange != "" {
		flags.Set("service-cluster-ip-range", options.ServiceRange)
	}
	if options.AuditPolicy != "" {
		if err := os.WriteFile(c.Path("audit-policy.yaml"), []byte(options.AuditPolicy), 0o600); err != nil {
			return err
		}
		flags.Set("audit-policy-file", c.Path("audit-policy.yaml")).Set("audit-log-path", c.Path("audit.log")).Set("audit-log-maxsize", "0")
	}
	if options.AdmissionConfig != "" {
		if err := os.WriteFile(c.Path("admission.yaml"), []byte(options.AdmissionConfig), 0o600); err != nil {
			return err
		}
		flags.Set("admission-control-config-file", c.Path("admission.yaml"))
	}
	c.plane = &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: startTimeout,
		ControlPlane: envtest.ControlPlane{
			APIServer:   server,
			Etcd:        &envtest.Etcd{Path: filepath.Join(c.Tools.ControlPlane, "etcd")},
			KubectlPath: filepath.Join(c.Tools.ControlPlane, "kubectl"),
		},
	}
	c.cleanups = append(c.cleanups, c.plane.Stop)
	if c.Admin, err = c.plane.Start(); err != nil {
		return fmt.Errorf("%w\n%s", err, tail(log.Name()))
	}
	c.Admin.QPS, c.Kubeconfig = -1, c.plane.KubeConfig
	if c.client, err = client.New(c.Admin, client.Options{}); err != nil {
		return err
	}
	return os.WriteFile(c.Path("kubeconfig"), c.Kubeconfig, 0o600)
}

// RestartAPIServer stops the API server and starts it again, on the same port and data.
func (c *Cluster) RestartAPIServer() error {
	_ = c.plane.ControlPlane.APIServer.Stop() // one that is slow to stop is killed, which serves as well
	return c.plane.ControlPlane.APIServer.Start()
}

// startControllers is needed for `admin`, `edit` and `view` to have rules, and for namespaces to
// finish deleting. Each controller gets its own account, as one that ran as admin would hide refusals.
func (c *Cluster) startControllers(ctx context.Context, more []string) error {
	account, err := c.plane.AddUser(envtest.User{Name: "system:kube-controller-manager"}, nil)
	if err != nil {
		return err
	}
	kubeconfig, err := account.KubeConfig()
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.Path("controllers.kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	}
	controllers, err := startProcess(c.Path("kube-controller-manager.log"), filepath.Join(c.Tools.ControlPlane, "kube-controller-manager"),
		"--kubeconfig="+c.Path("controllers.kubeconfig"), "--use-service-account-credentials",
		"--controllers="+strings.Join(append(more, "clusterrole-aggregation,namespace,garbagecollector,serviceaccount,resourcequota,deployment,replicaset,job,bootstrapsigner,tokencleaner"), ","),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, controllers.stop)
	return controllers.await(ctx, "the default roles", func(ctx context.Context) bool {
		// Rules reach `admin` from `view` by way of `edit`, so the last to arrive is one that only `view` has.
		var admin rbacv1.ClusterRole
		return c.client.Get(ctx, client.ObjectKey{Name: "admin"}, &admin) == nil &&
			slices.ContainsFunc(admin.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "namespaces") })
	})
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, done)
}
