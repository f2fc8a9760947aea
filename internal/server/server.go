// Package server wires the guard's parts into one process.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/kubernetes"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/aggregated"
	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/config"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
	"glowpod.dev/guard/internal/sync"
)

// Options are what differs between two replicas of one install.
type Options struct {
	Host       string
	Port       int
	HealthPort int
	CertDir    string
}

// Run serves until ctx ends.
func Run(ctx context.Context, api *rest.Config, settings *config.Config, options Options, logger *zap.Logger) error {
	mgr, err := newManager(api, settings, options)
	if err != nil {
		return err
	}
	live, err := client.New(api, client.Options{
		Scheme: mgr.GetScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), FieldOwner: project.ManagedByGuard,
	})
	if err != nil {
		return err
	}
	cluster := &project.Cluster{
		Guard:               serviceaccount.MakeUsername(settings.Namespace, settings.ServiceAccount),
		Namespace:           settings.Namespace,
		ProtectedNamespaces: settings.ProtectedNamespaces,
		ShareableRoles:      settings.ShareableRoles,
		SelfServiceGroups:   settings.SelfService.Groups,
		PodSecurity:         settings.PodSecurity.Enforce,
		Network:             settings.Network,
	}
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
	checker, err := access.New(ctx, live, mgr.GetCache())
	if err != nil {
		return err
	}
	judge := &admit.Judge{Store: projects, Access: checker, AuditOnly: auditOnly}
	writer := &sync.Writer{Client: live, Store: projects, Audit: log}
	fill := &sync.Fill{Writer: writer, Judge: judge, Notices: &sync.Notices{Writer: writer, Namespace: settings.Namespace}}

	// The chart calls neither of these in audit mode, but --mode may differ from the chart.
	var barrierHandler, fillHandler admission.Handler = sync.Barrier{Writer: writer}, fill
	if auditOnly {
		barrierHandler, fillHandler = allowAll, allowAll
	}
	hooks := mgr.GetWebhookServer()
	hooks.Register("/mutate", reviews(admit.Handler{Judge: judge, Phase: admit.Mutating, Audit: log}))
	hooks.Register("/validate", reviews(admit.Handler{Judge: judge, Phase: admit.Validating, Audit: log}))
	hooks.Register("/barrier", reviews(barrierHandler))
	errs := []error{addStore(mgr, projects)}
	if settings.Fill.Enabled {
		errs = append(errs, addAggregatedAPI(ctx, mgr, reviews(fillHandler)))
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

func newManager(api *rest.Config, settings *config.Config, options Options) (manager.Manager, error) {
	notices, err := labels.Parse(project.Label)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(builtin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), cilium.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mgr, err := manager.New(api, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			ReaderFailOnMissingInformer:  true,
			DefaultTransform:             cache.TransformStripManagedFields(),
			DefaultUnsafeDisableDeepCopy: new(true),
			ByObject: map[client.Object]cache.ByObject{
				&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{settings.Namespace: {LabelSelector: notices}}},
			},
		},
		LeaderElection:                true,
		LeaderElectionID:              project.ManagedByGuard,
		LeaderElectionNamespace:       settings.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metrics.Options{BindAddress: "0"},
		HealthProbeBindAddress:        net.JoinHostPort(options.Host, strconv.Itoa(options.HealthPort)),
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: options.Host, Port: options.Port, CertDir: options.CertDir,
			// The aggregated API checks the certificate; the plain webhooks need none.
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.ClientAuth = tls.RequestClientCert }},
		}),
	})
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}

func addAggregatedAPI(ctx context.Context, mgr manager.Manager, fill http.Handler) error {
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	api, err := aggregated.New(ctx, clients, fill)
	if err != nil {
		return err
	}
	mgr.GetWebhookServer().Register(aggregated.Path, api)
	mgr.GetWebhookServer().Register(aggregated.Path+"/", api)
	return mgr.AddReadyzCheck("aggregated-api", api.Ready)
}

func addStore(mgr manager.Manager, projects *store.Store) error {
	definitions, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if err := mgr.Add(everyReplica(func(ctx context.Context) error { return projects.Run(ctx, mgr.GetCache(), definitions) })); err != nil {
		return err
	}
	return mgr.AddReadyzCheck("caches", func(r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer cancel()
		return projects.WaitUntilFull(ctx)
	})
}

// everyReplica runs whether or not this replica leads.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }
