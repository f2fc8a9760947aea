package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"glowpod.dev/guard/internal/project"
)

// departure is a namespace, and a project that it has left.
type departure struct{ namespace, from string }

func newNamespaceRemove(p *plugin) *cobra.Command {
	n := &namespaceChange{plugin: p}
	command := &cobra.Command{
		Use:               "remove NS...",
		Short:             "Take a namespace out of its project, without deleting it",
		Long:              "Take a namespace out of its project. The members lose their access there, and it is no longer isolated.",
		Example:           "  kubectl glowpod namespace remove billing",
		Args:              namespaceArgs,
		ValidArgsFunction: p.completeFrom(p.namespacesInProjects),
		RunE: func(command *cobra.Command, names []string) error {
			return n.remove(command.Context(), names, func(string) error { return nil })
		},
	}
	p.addProjectFlag(command, &n.project, "refuse a namespace that is in another project than this")
	n.addTo(command)
	return command
}

// remove takes the namespaces out in turn, each after prepare, and waits until their members have lost access.
func (n *namespaceChange) remove(ctx context.Context, names []string, prepare func(name string) error) error {
	var departures []departure
	err := inTurn(n.plugin, "Taking namespaces out", names, func(name string) error {
		namespace, err := n.readNamespace(ctx, name)
		if err != nil {
			return err
		}
		from := namespace.Labels[project.Label]
		switch {
		case from == "":
			for _, left := range leftBy(namespace) {
				departures = append(departures, departure{name, left})
			}
			if err := n.report(namespace, "is in no project"); err != nil || len(leftBy(namespace)) > 0 {
				return err
			}
			return n.clear(ctx, namespace) // it may have lost its label while no guard ran
		case n.project != "" && from != n.project:
			return fmt.Errorf("namespace %q is in project %q, not in %q", name, from, n.project)
		}
		if err := prepare(name); err != nil {
			return err
		}
		departures = append(departures, departure{name, from})
		return n.relabel(ctx, namespace, "", fmt.Sprintf("removed from project %q", from))
	})
	if err != nil {
		return err
	}
	return n.awaitCleared(ctx, departures)
}
