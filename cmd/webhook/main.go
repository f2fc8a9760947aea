// Command glowpod-guard is the admission webhook and the syncer.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	kubeconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
	"glowpod.dev/guard/internal/server"
	"glowpod.dev/guard/internal/version"
)

const description = `Glowpod Guard makes a project, a labelled group of namespaces, something that the
cluster enforces. This program serves its admission webhooks and runs its syncer.

The Helm chart installs it, and renders the file that --config names. It logs JSON
lines to standard output. To work with projects, use "kubectl glowpod".`

func main() {
	if err := newRoot().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", clusterinfo.Redact(err.Error())) // it may quote the command line
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	var options server.Options
	var from source
	var memoryLimit int64
	root := &cobra.Command{
		Use:               "glowpod-guard --config FILE --cert-dir FOLDER",
		Long:              description,
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(*cobra.Command, []string) error {
			if options.CertDir == "" {
				return errors.New("--config and --cert-dir are required, or after a join only --cert-dir; see --help")
			}
			if err := options.Callers.Validate(); err != nil {
				return err
			}
			if options.StallLimit <= 0 {
				return errors.New("--stall-limit must be above zero, such as 5m")
			}
			tuneMemory(memoryLimit, options.ProfilePort != 0)
			logger := newLogger()
			if err := serve(from, options, logger); err != nil {
				logger.Fatal("stopped", zap.Error(err))
			}
			return nil
		},
	}
	flags := root.Flags()
	flags.SortFlags = false
	flags.StringVar(&from.configPath, "config", "", "the settings `file` that the chart renders (required, unless --kubeconfig is from join)")
	flags.StringVar(&options.CertDir, "cert-dir", "", "the `folder` with tls.crt and tls.key, read again when they change (required)")
	flags.StringVar(&from.mode, "mode", "", "the `mode`: enforce, or audit to only warn and log (default: as in --config)")
	api := flag.Lookup(kubeconfig.KubeconfigFlagName)
	api.Usage = "the kubeconfig `file` (default: $KUBECONFIG, or in a pod its service account)"
	flags.AddGoFlag(api)
	flags.StringVar(&options.Host, "host", "127.0.0.1", "the `address` to listen on")
	flags.IntVar(&options.Port, "port", 9443, "the HTTPS `port` of the webhooks and the aggregated API")
	flags.IntVar(&options.HealthPort, "health-port", 8081, "the HTTP `port` of /healthz and /readyz")
	flags.IntVar(&options.MetricsPort, "metrics-port", 0, "the HTTP `port` of /metrics (default: none)")
	flags.IntVar(&options.ProfilePort, "profile-port", 0, "the HTTP `port` of Go's /debug/pprof, on 127.0.0.1 only (default: none)")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "how long to keep serving after SIGTERM, while the Service drops this replica")
	flags.DurationVar(&options.StallLimit, "stall-limit", 5*time.Minute, "fail /healthz once one pass of the syncer has run this long")
	flags.Int64Var(&memoryLimit, "memory-limit", 0, "the container's limit in `bytes`, near which garbage is collected sooner")
	flags.StringVar(&options.Callers.CAFile, "client-ca-file", "", "answer only webhook calls with a certificate from a CA in this `file` (default: any call)")
	flags.StringArrayVar(&options.Callers.Names, "client-name", nil, "the common `name` that such a certificate must have; may be repeated")
	flags.DurationVar(&from.renewEvery, "token-renew-interval", time.Hour, "how often to renew the token of a kubeconfig from join")
	root.AddCommand(newJoin())
	return root
}

func tuneMemory(limit int64, profiled bool) {
	if limit > 0 {
		debug.SetMemoryLimit(limit / 100 * 85) // Go does not count the binary itself
	}
	// The heap is mostly caches, which Go's default would pay for twice.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	if !profiled {
		runtime.MemProfileRate = 0
	}
}

// newLogger builds it by hand because zap's production preset samples, which would drop audit lines.
func newLogger() *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	logger := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stdout), zap.InfoLevel))
	log.SetLogger(zapr.NewLogger(logger))
	klog.SetLogger(zapr.NewLogger(logger))
	zap.RedirectStdLog(logger) // net/http reports failed handshakes there
	return logger
}

func serve(from source, options server.Options, logger *zap.Logger) error {
	ctx := signals.SetupSignalHandler()
	api, settings, err := from.connect(ctx, &options, logger)
	if err != nil {
		return err
	}
	logger.Info("starting", zap.String("version", version.String()), zap.String("mode", string(settings.Mode)))
	return server.Run(ctx, api, settings, options, logger)
}
