package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	kubeconfig "sigs.k8s.io/controller-runtime/pkg/client/config"

	"glowpod.dev/guard/internal/bootstrap"
	"glowpod.dev/guard/internal/config"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/server"
)

// source says where the guard's settings and credentials come from.
type source struct {
	configPath, mode string
	renewEvery       time.Duration
}

// connect reads both. It keeps a joined kubeconfig fresh until ctx ends, and ties readiness to it.
func (s source) connect(ctx context.Context, options *server.Options, logger *zap.Logger) (*rest.Config, *config.Config, error) {
	keeper, err := s.openJoined(logger)
	if errors.Is(err, bootstrap.ErrNotJoined) {
		if s.configPath == "" {
			return nil, nil, errors.New("--config is required, unless --kubeconfig was written by `glowpod-guard join`")
		}
		settings, err := config.Load(s.configPath, config.Mode(s.mode))
		if err != nil {
			return nil, nil, err
		}
		api, err := kubeconfig.GetConfig()
		return api, settings, err
	}
	if err == nil {
		err = keeper.Prove(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	go keeper.Run(ctx)
	options.CredentialsReady = keeper.Ready
	metrics.Joined(func() time.Time { return keeper.Record().Expires }, keeper.Failures)
	settings, err := s.joinedSettings(ctx, keeper)
	if err == nil && settings.Fill.Enabled {
		err = checkServiceName(options.CertDir, settings.Namespace)
	}
	return keeper.Config(), settings, err
}

func (s source) openJoined(logger *zap.Logger) (*bootstrap.Keeper, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = flag.Lookup(kubeconfig.KubeconfigFlagName).Value.String()
	path := rules.GetDefaultFilename()
	info, err := os.Stat(path)
	if err != nil && rules.IsExplicitFile() {
		return nil, fmt.Errorf("reading --kubeconfig: %w", err)
	} else if err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return nil, bootstrap.ErrNotJoined
	}
	return bootstrap.Open(path, s.renewEvery, logger)
}

// joinedSettings reads the chart's ConfigMap, which nothing mounts outside the cluster.
func (s source) joinedSettings(ctx context.Context, keeper *bootstrap.Keeper) (*config.Config, error) {
	if s.configPath != "" {
		return config.Load(s.configPath, config.Mode(s.mode))
	}
	clients, err := kubernetes.NewForConfig(keeper.Config())
	if err != nil {
		return nil, err
	}
	namespace := keeper.Record().Namespace
	rendered, err := clients.CoreV1().ConfigMaps(namespace).Get(ctx, bootstrap.Account, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the chart's settings, as there is no --config: %w", err)
	}
	return config.Parse("ConfigMap "+namespace+"/"+rendered.Name, []byte(rendered.Data["config.yaml"]), config.Mode(s.mode))
}

// checkServiceName catches at the start what would else show only as namespaces that never finish deleting.
func checkServiceName(certDir, namespace string) error {
	chain, err := cert.CertsFromFile(filepath.Join(certDir, corev1.TLSCertKey))
	if err != nil {
		return fmt.Errorf("reading --cert-dir: %w", err)
	}
	if name := bootstrap.Account + "." + namespace + ".svc"; chain[0].VerifyHostname(name) != nil {
		return fmt.Errorf("the certificate in --cert-dir lacks the name %s, by which the API server calls the fill: add it, or set the chart's fill.enabled=false", name)
	}
	return nil
}
