// Command kubectl-glowpod is the kubectl plugin.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/cli"
)

func main() {
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running this name, which can be a link to the plugin.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(cli.Run(context.Background(), genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}, args))
}
