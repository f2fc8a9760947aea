package cli

import (
	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/chart"
)

// addRelease adds the flags that say how the guard is, or would be, installed.
func addRelease(command *cobra.Command) *chart.Release {
	release, flags := &chart.Release{}, command.Flags()
	flags.StringArrayVar(&release.ValueFiles, "values", nil, "a file of values for the guard's chart, as for Helm")
	flags.StringArrayVar(&release.Set, "set", nil, "values for the guard's chart, as for Helm")
	flags.StringVar(&release.Namespace, "guard-namespace", chart.DefaultNamespace, "the guard's own namespace")
	return release
}
