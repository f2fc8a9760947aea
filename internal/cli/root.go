// Package cli holds the commands of the kubectl plugin, which act as the person who runs them.
package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/version"
)

// New returns the root command.
func New(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:               "kubectl-glowpod",
		Short:             "Work with Glowpod projects",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl glowpod"},
		Version:           version.String(),
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	connection := genericclioptions.NewConfigFlags(true)
	connection.AuthInfoName, connection.ClusterName = nil, nil // --user and --cluster speak of members here
	connection.AddFlags(root.PersistentFlags())

	// Without RunE, cobra answers a command that it does not know with help and success.
	member := &cobra.Command{Use: "member", Short: "Work with members", Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	member.FParseErrWhitelist.UnknownFlags = true // so that the error names the command, not its flags
	member.AddCommand(newMemberAdd(connection, streams))
	root.AddCommand(member)
	return root
}
