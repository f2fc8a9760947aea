package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/project"
)

func newProjectCreate(p *plugin) *cobra.Command {
	n := &namespaceChange{plugin: p}
	command := &cobra.Command{
		Use:     "create P NS...",
		Short:   "Start a project from new or existing namespaces",
		Long:    "Start a project. Namespaces that exist join it, and the others are created. It has no members yet: add an owner next.",
		Example: "  kubectl glowpod project create payments payments-prod payments-staging",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("name the project, and then at least one namespace")
			}
			return errors.Join(checkProjectName(args[0]), namespaceArgs(command, args[1:]))
		},
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return cobra.NoFileCompletions(command, args, typed)
			}
			return p.completeNamespaces(command, args, typed)
		},
		RunE: func(command *cobra.Command, args []string) error {
			n.project = args[0]
			return n.found(command.Context(), args[1:])
		},
	}
	n.addTo(command)
	return command
}

// checkUnused accepts what an earlier run may have left: all of these namespaces, or some and no members.
func (n *namespaceChange) checkUnused(ctx context.Context, outline projectOutline, names []string) error {
	has, wanted := sets.New(outline.Namespaces...), sets.New(names...)
	inUse := !wanted.IsSuperset(has)
	if !inUse && len(has) > 0 && len(has) < len(wanted) {
		s, err := n.surveyProject(ctx, outline)
		if err != nil {
			return err
		}
		inUse = slices.ContainsFunc(s.holdings(everyone), func(h *holding) bool { return len(h.GrantedIn) > 0 })
	}
	if inUse {
		return fmt.Errorf("project %q exists, with %s: choose another name, or join it with `namespace add`", n.project, project.List(outline.Namespaces))
	}
	return nil
}

func (n *namespaceChange) found(ctx context.Context, names []string) error {
	outline, err := n.findProject(ctx, n.project)
	if err != nil && !errors.Is(err, errNoSuchProject) && !errors.Is(err, errProjectUnseen) {
		return err
	}
	if err := n.checkUnused(ctx, outline, names); err != nil {
		return err
	}
	var existing sync.Map
	err = inParallel(n.plugin, "Reading namespaces", names, func(name string) error {
		namespace, err := n.readNamespace(ctx, name)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return nil
		} else if err != nil {
			return err
		}
		existing.Store(name, true)
		return n.checkCanJoin(namespace, false)
	})
	if err != nil {
		return err
	}
	err = inTurn(n.plugin, "Adding namespaces", names, func(name string) error {
		if _, exists := existing.Load(name); !exists {
			return n.create(ctx, name)
		}
		namespace, err := n.readNamespace(ctx, name)
		if err != nil {
			return err
		}
		if err := n.checkCanJoin(namespace, false); err != nil {
			return err
		}
		return n.add(ctx, namespace)
	})
	if err != nil {
		return err
	}
	return n.awaitUsable(ctx, names)
}
