// Command glowpod-guard is the admission webhook and the syncer.
package main

import (
	"errors"
	"flag"
	"os"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	kubeconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"glowpod.dev/guard/internal/config"
	"glowpod.dev/guard/internal/server"
)

func main() {
	var options server.Options
	configPath := flag.String("config", "", "the settings `file` that the chart renders (required)")
	mode := flag.String("mode", "", "enforce, or audit to only warn and log (default: as in --config)")
	flag.StringVar(&options.CertDir, "cert-dir", "", "the `folder` with the serving certificate, tls.crt and tls.key (required)")
	flag.StringVar(&options.Host, "host", "127.0.0.1", "the `address` to listen on")
	flag.IntVar(&options.Port, "port", 9443, "the HTTPS `port` of the webhooks and the aggregated API")
	flag.IntVar(&options.HealthPort, "health-port", 8081, "the HTTP `port` of /healthz and /readyz")
	flag.Parse()

	// Built by hand because zap's production preset samples, which would drop audit lines.
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	logger := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stdout), zap.InfoLevel))
	log.SetLogger(zapr.NewLogger(logger))
	klog.SetLogger(zapr.NewLogger(logger))
	zap.RedirectStdLog(logger) // net/http reports failed handshakes there

	if err := run(*configPath, config.Mode(*mode), options, logger); err != nil {
		logger.Fatal("stopped", zap.Error(err))
	}
}

func run(configPath string, mode config.Mode, options server.Options, logger *zap.Logger) error {
	if configPath == "" || options.CertDir == "" {
		return errors.New("--config and --cert-dir are required; see --help")
	}
	settings, err := config.Load(configPath, mode)
	if err != nil {
		return err
	}
	api, err := kubeconfig.GetConfig()
	if err != nil {
		return err
	}
	return server.Run(signals.SetupSignalHandler(), api, settings, options, logger)
}
