package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func newNamespaceCreate(p *plugin) *cobra.Command {
	n := &namespaceChange{plugin: p}
	command := &cobra.Command{
		Use:               "create NS... --project P",
		Short:             "Create a namespace in a project, and wait until it can be used",
		Example:           "  kubectl glowpod namespace create payments-dev --project payments && helm install app ./chart -n payments-dev",
		Args:              namespaceArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, names []string) error {
			ctx, check := command.Context(), checkProjectName(n.project)
			if check == nil && p.dryRun != dryRunClient { // a manifest needs no cluster
				check = n.requireProject(ctx)
			}
			if check != nil {
				return check
			}
			if err := inTurn(p, "Creating namespaces", names, func(name string) error { return n.create(ctx, name) }); err != nil {
				return err
			}
			return n.awaitUsable(ctx, names)
		},
	}
	n.requireProjectFlag(command)
	n.addTo(command)
	return command
}

func (n *namespaceChange) create(ctx context.Context, name string) error {
	namespace, stored := withProject(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, n.project), &corev1.Namespace{}
	switch exists, err := n.createUnlessStored(ctx, namespace, stored, fmt.Sprintf("created in project %q", n.project)); {
	case deniedByRBAC(err):
		return fmt.Errorf("%w\nAsk a platform admin to create it. An owner of the project may, if the chart's selfService.groups has one of their groups", err)
	case err != nil:
		return err
	case !exists:
		n.warnIfUnfilled(namespace)
		return nil
	case stored.DeletionTimestamp != nil:
		return n.checkCanJoin(stored, false)
	case projectOf(stored) != n.project:
		return fmt.Errorf("namespace %q already exists: to put it into project %q, use `namespace add`", name, n.project)
	}
	return n.report(stored, "unchanged")
}
