package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"glowpod.dev/guard/internal/project"
)

// departure is a namespace as its leaving returned it, and the project that it left.
type departure struct {
	namespace *corev1.Namespace
	from      string
}

func newNamespaceRemove(p *plugin) *cobra.Command {
	n := &namespaceChange{plugin: p}
	command := &cobra.Command{
		Use:               "remove NS...",
		Short:             "Take a namespace out of its project, without deleting it",
		Long:              "Take a namespace out of its project. The members lose their access there, and it is no longer isolated.",
		Example:           "  kubectl glowpod namespace remove billing",
		Args:              namespaceArgs,
		ValidArgsFunction: p.completeNamespaces,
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
			for _, left := range new(project.Cluster).ReadNamespace(namespace).Left {
				departures = append(departures, departure{namespace, left})
			}
			return n.report(namespace, "unchanged: it is in no project")
		case n.project != "" && from != n.project:
			return fmt.Errorf("namespace %q is in project %q, not in %q", name, from, n.project)
		}
		if err := prepare(name); err != nil {
			return err
		}
		departures = append(departures, departure{namespace, from})
		return n.relabel(ctx, namespace, "", fmt.Sprintf("removed from project %q", from))
	})
	if err != nil {
		return err
	}
	return n.awaitCleared(ctx, departures)
}
