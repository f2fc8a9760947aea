// Package cli holds the commands of the kubectl plugin, which act as the person who runs them.
package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/version"
)

// Run carries out one command line, and returns its exit code.
func Run(ctx context.Context, streams genericiooptions.IOStreams, args []string) int {
	root := New(streams)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	return reportExit(streams.ErrOut, command, err)
}

// New returns the root command.
func New(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-glowpod",
		Short:         "Work with Glowpod projects",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl glowpod"},
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	p := newPlugin(streams, root.PersistentFlags())
	completeFlag(root, "namespace", p.completeNamespaces)
	completeFlag(root, "context", p.completeFrom(p.contextNames))

	root.AddCommand(
		commandGroup("project", "Work with projects", newProjectList(p), newProjectDescribe(p), newProjectCreate(p), newProjectDelete(p)),
		commandGroup("namespace", "Put namespaces into projects, and take them out", newNamespaceCreate(p), newNamespaceAdd(p), newNamespaceRemove(p)),
		commandGroup("member", "Work with members", newMemberList(p), newMemberAdd(p), newMemberRemove(p), newMemberApply(p)),
		commandGroup("network", "Decide and see who can reach a project", networkCommands(p)...),
		newAccess(p),
		newCheck(p),
		newDoctor(p),
		newAudit(p),
		newInvite(p),
		newArgoCD(p),
	)
	return root
}

func knownCommand(group *cobra.Command, args []string) error {
	err := cobra.NoArgs(group, args)
	if err != nil && len(group.SuggestionsFor(args[0])) > 0 {
		return fmt.Errorf("%w: did you mean %s?", err, strings.Join(group.SuggestionsFor(args[0]), " or "))
	}
	return err
}

// commandGroup returns a command that only holds others.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	// Without RunE, cobra answers a command that it does not know with help and success.
	group := &cobra.Command{Use: name, Short: short, Args: knownCommand, SuggestionsMinimumDistance: 2, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	group.FParseErrWhitelist.UnknownFlags = true // so that the error names the command, not its flags
	group.AddCommand(commands...)
	return group
}
