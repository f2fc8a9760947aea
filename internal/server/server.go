// Package server wires the guard's parts into one process.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/aggregated"
	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/config"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
	"glowpod.dev/guard/internal/sync"
)

// Options are what differs between two replicas of one install.
type Options struct {
	Host       string
	Port       int
	HealthPort int
	// MetricsPort is 0 for no metrics.
	MetricsPort int
	// ProfilePort is 0 for no profiles. It is on loopback, whatever Host is.
	ProfilePort int
	CertDir     string
	// ShutdownDelay is how long the guard keeps serving once it has been told to stop.
	ShutdownDelay time.Duration
	// StallLimit is how long one pass of the syncer may run before the guard counts as dead.
	StallLimit time.Duration
	Callers    Callers
	// CredentialsReady, if set, is one more readiness check.
	CredentialsReady func(*http.Request) error
}

func (o Options) address(port int) string { return net.JoinHostPort(o.Host, strconv.Itoa(port)) }

// Run serves until ctx ends, and the calls under way have been answered.
func Run(ctx context.Context, api *rest.Config, settings *config.Config, options Options, logger *zap.Logger) error {
	metrics.Start(string(settings.Mode))
	hooks, certificate, err := newWebhookServer(options)
	if err != nil {
		return err
	}
	mgr, err := newManager(api, settings, options, hooks)
	if err != nil {
		return err
	}
	live, err := client.New(api, client.Options{
		Scheme: mgr.GetScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), FieldOwner: project.ManagedByGuard,
	})
	if err != nil {
		return err
	}
	clients, err := kubernetes.NewForConfigAndClient(api, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	cluster := settings.Cluster()
	if err := checkOwnRights(ctx, live, settings.Namespace, cluster); err != nil {
		return err
	}
	var system corev1.Namespace
	if err := live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return fmt.Errorf("reading kube-system, whose UID names the cluster: %w", err)
	}
	cluster.ID = system.UID

	auditOnly := settings.Mode == config.Audit
	log := audit.Log{Logger: logger.With(zap.String("mode", string(settings.Mode)))}
	projects := store.New(cluster, live)
	projects.OnGrant = log.Grant
	roleBindings := &access.RoleBindings{}
	checker, err := access.New(ctx, live, mgr.GetCache(), roleBindings)
	if err != nil {
		return err
	}
	judge := &admit.Judge{Store: projects, Access: checker, AuditOnly: auditOnly}
	judge.ArgoCD.Settings = settings.ArgoCD
	judge.ArgoCD.Core = clients.CoreV1()
	writer := &sync.Writer{Client: live, Store: projects, Audit: log}
	fill := &sync.Fill{Writer: writer, Judge: judge, Notices: &sync.Notices{Writer: writer, Namespace: settings.Namespace}}

	// The chart calls neither of these in audit mode, but --mode may differ from the chart.
	var barrierHandler, fillHandler admission.Handler = sync.Barrier{Writer: writer}, fill
	if auditOnly {
		barrierHandler, fillHandler = allowAll, allowAll
	}
	ctx = hooks.outlast(ctx, options.ShutdownDelay)
	mgr.GetWebhookServer() // the manager starts it only if it has been asked for
	gate, err := options.Callers.gate(ctx, logger)
	if err != nil {
		return err
	}
	for stage, phase := range map[string]admit.Phase{"mutate": admit.Mutating, "validate": admit.Validating} {
		handler := admit.Handler{Judge: judge, Phase: phase, Audit: log}
		hooks.Register("/"+stage, gate(reviews(stage, handler)))
		hooks.Register("/"+stage+selfServicePath, gate(selfServiceReviews(stage, settings, handler)))
	}
	hooks.Register("/barrier", gate(reviews("barrier", barrierHandler)))
	errs := []error{addStore(mgr, clients, projects, roleBindings), mgr.Add(everyReplica(certificate.Start)), addProbes(mgr, hooks, projects, options.StallLimit)}
	if options.CredentialsReady != nil {
		errs = append(errs, addReadiness(mgr, "credentials", options.CredentialsReady))
	}
	if settings.Fill.Enabled {
		errs = append(errs, addAggregatedAPI(ctx, mgr, clients, judge, reviews("fill", fillHandler)))
	}
	if auditOnly {
		errs = append(errs, sync.AddAuditor(mgr, projects, log))
	} else {
		errs = append(errs, sync.AddSyncer(mgr, writer), fill.Notices.Read(ctx, mgr.GetCache()))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newWebhookServer(options Options) (*draining, *certwatcher.CertWatcher, error) {
	certificate, err := certwatcher.New(filepath.Join(options.CertDir, corev1.TLSCertKey), filepath.Join(options.CertDir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, nil, fmt.Errorf("reading --cert-dir: %w", err)
	}
	certificate.RegisterCallback(metrics.Serving)
	return &draining{Server: webhook.NewServer(webhook.Options{
		Host: options.Host, Port: options.Port,
		TLSOpts: []func(*tls.Config){func(c *tls.Config) {
			c.GetCertificate = certificate.GetCertificate
			c.ClientAuth = tls.RequestClientCert // the aggregated API checks it, and so may the gate
			// Retiring an HTTP/2 connection loses the calls on their way, and the API server's proxy does not send a fill again.
			c.NextProtos = []string{"http/1.1"}
		}},
	})}, certificate, nil
}

func newManager(api *rest.Config, settings *config.Config, options Options, hooks webhook.Server) (manager.Manager, error) {
	notices, err := labels.Parse(project.Label)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(builtin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), cilium.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	metricsAddress := "0"
	if options.MetricsPort != 0 {
		metricsAddress = options.address(options.MetricsPort)
	}
	profileAddress := "0"
	if options.ProfilePort != 0 {
		profileAddress = Options{Host: "127.0.0.1"}.address(options.ProfilePort)
	}
	return manager.New(api, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			ReaderFailOnMissingInformer:  true,
			DefaultTransform:             store.Compacting(),
			DefaultUnsafeDisableDeepCopy: new(true),
			ByObject: map[client.Object]cache.ByObject{
				&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{settings.Namespace: {LabelSelector: notices}}},
			},
		},
		LeaderElection:                true,
		LeaderElectionID:              project.ManagedByGuard,
		LeaderElectionNamespace:       settings.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metricsserver.Options{BindAddress: metricsAddress},
		HealthProbeBindAddress:        options.address(options.HealthPort),
		PprofBindAddress:              profileAddress,
		WebhookServer:                 hooks,
	})
}

func addReadiness(mgr manager.Manager, name string, check func(*http.Request) error) error {
	return mgr.AddReadyzCheck(name, metrics.Readiness(name, check))
}

func addProbes(mgr manager.Manager, hooks *draining, projects *store.Store, stallLimit time.Duration) error {
	return errors.Join(
		addReadiness(mgr, "serving", hooks.ready),
		mgr.AddHealthzCheck("syncer", func(*http.Request) error { return metrics.Syncer.Stalled(stallLimit) }),
		mgr.AddHealthzCheck("store", func(*http.Request) error {
			projects.Exists("") // a store that is locked for good makes the probe time out
			return nil
		}),
	)
}

func addAggregatedAPI(ctx context.Context, mgr manager.Manager, clients kubernetes.Interface, judge *admit.Judge, fill http.Handler) error {
	api, err := aggregated.New(ctx, clients, judge.Store, judge.Access, fill)
	if err != nil {
		return err
	}
	mgr.GetWebhookServer().Register(aggregated.Path, api)
	mgr.GetWebhookServer().Register(aggregated.Path+"/", api)
	return addReadiness(mgr, "aggregated-api", api.Ready)
}

func addStore(mgr manager.Manager, clients kubernetes.Interface, projects *store.Store, index store.BindingIndex) error {
	definitions, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	sources := store.Sources{Informers: mgr.GetCache(), Bindings: clients.RbacV1().RoleBindings(metav1.NamespaceAll), Definitions: definitions}
	if err := mgr.Add(everyReplica(func(ctx context.Context) error { return projects.Run(ctx, sources, index) })); err != nil {
		return err
	}
	return addReadiness(mgr, "caches", func(r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer cancel()
		return projects.WaitUntilFull(ctx)
	})
}

// everyReplica runs whether or not this replica leads.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }
