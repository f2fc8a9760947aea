package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

func newProjectList(p *plugin) *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List every project, or your own if you may not list namespaces",
		Args:  cobra.NoArgs,
	}
	format := addOutput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		outlines, err := p.findProjects(command.Context())
		if err != nil {
			return err
		}
		if err := p.countMembers(command.Context(), outlines); err != nil {
			return err
		}
		view := table{columns: []string{"NAME", "MEMBERS", "ROLES", "NAMESPACES"}}
		for _, outline := range outlines {
			members, namespaces := "", strings.Join(outline.Namespaces, " ")
			if outline.Members != nil {
				members = strconv.Itoa(*outline.Members)
			}
			if *format == formatTable {
				namespaces = project.List(outline.Namespaces)
			}
			view.add(outline.Name, members, strings.Join(outline.Roles, ", "), namespaces)
		}
		switch {
		case *format != formatTable:
			return printResult(p.Out, *format, outlines, view)
		case len(outlines) == 0:
			p.printLine(p.ErrOut, "No projects found.")
			return nil
		}
		return view.withoutEmptyColumns().print(p.Out)
	}
	return command
}

// countMembers leaves the counts out for someone who may not list all bindings.
func (p *plugin) countMembers(ctx context.Context, outlines []projectOutline) error {
	originals, err := labels.Parse("!" + project.CopyLabel)
	if err != nil {
		return err
	}
	bindings, err := p.roleBindings(ctx, client.MatchingLabelsSelector{Selector: originals})
	if apierrors.IsForbidden(err) {
		return nil
	} else if err != nil {
		return err
	}
	bindings = slices.DeleteFunc(bindings, func(b *rbacv1.RoleBinding) bool { return project.OfBindingName(b.Name) == "" })
	s := &survey{projects: outlines, bindings: bindings}
	if s.cluster, err = p.clusterOf(ctx, bindings); err != nil {
		return err
	}
	members, counts := sets.New[string](), map[string]int{}
	for _, h := range s.holdings(everyone) {
		if h.Source == asMember && len(h.GrantedIn) > 0 && !members.Has(h.Binding) {
			members.Insert(h.Binding)
			counts[h.Project]++
		}
	}
	for i := range outlines {
		outlines[i].Members = new(counts[outlines[i].Name])
	}
	return nil
}
