package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
)

func newNamespaceAdd(p *plugin) *cobra.Command {
	n := &namespaceChange{plugin: p}
	var move bool
	command := &cobra.Command{
		Use:               "add NS... --project P",
		Short:             "Put an existing namespace into a project",
		Example:           "  kubectl glowpod namespace add billing --project payments",
		Args:              namespaceArgs,
		ValidArgsFunction: p.completeNamespaces,
		RunE: func(command *cobra.Command, names []string) error {
			ctx := command.Context()
			if err := n.requireProject(ctx); err != nil {
				return err
			}
			var leaving []departure
			err := inTurn(p, "Adding namespaces", names, func(name string) error {
				namespace, err := p.readNamespace(ctx, name)
				if err != nil {
					return err
				}
				if err := n.checkCanJoin(namespace, move); err != nil {
					return err
				}
				if from := projectOf(namespace); from != "" && from != n.project {
					leaving = append(leaving, departure{name, from})
				}
				return n.add(ctx, namespace)
			})
			if err != nil {
				return err
			}
			if err := n.awaitCleared(ctx, leaving); err != nil {
				return err
			}
			return n.awaitUsable(ctx, names)
		},
	}
	n.requireProjectFlag(command)
	command.Flags().BoolVar(&move, "move", false, "take it out of another project, whose members lose their access there")
	n.addTo(command)
	return command
}

func (n *namespaceChange) checkCanJoin(namespace *corev1.Namespace, move bool) error {
	switch from := projectOf(namespace); {
	case namespace.DeletionTimestamp != nil:
		return fmt.Errorf("namespace %q is being deleted: wait until it is gone, then create it", namespace.Name)
	case from != "" && from != n.project && !move:
		return fmt.Errorf("namespace %q is in project %q: to take it from there, use `namespace add --move`", namespace.Name, from)
	}
	return nil
}

func (n *namespaceChange) add(ctx context.Context, namespace *corev1.Namespace) error {
	if projectOf(namespace) == n.project {
		return n.report(namespace, "unchanged")
	}
	err := n.relabel(ctx, namespace, n.project, fmt.Sprintf("added to project %q", n.project))
	if err == nil {
		n.warnIfUnfilled(namespace)
	}
	return err
}
