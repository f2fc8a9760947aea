package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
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
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{project.Label: n.project}}}
	refusal := n.write(namespace, fmt.Sprintf("created in project %q", n.project), func(c client.Client) error { return c.Create(ctx, namespace) })
	if !apierrors.IsAlreadyExists(refusal) {
		return refusal
	}
	stored, err := n.readNamespace(ctx, name)
	switch {
	case err != nil || stored.DeletionTimestamp != nil:
		return refusal
	case projectOf(stored) != n.project:
		return fmt.Errorf("%w\nTo put it into project %q, use `namespace add`", refusal, n.project)
	}
	return n.report(stored, "unchanged")
}
