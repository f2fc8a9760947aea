// Command kubectl-glowpod is the kubectl plugin.
package main

import (
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/cli"
)

func main() {
	if cli.New(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}).Execute() != nil {
		os.Exit(1)
	}
}
