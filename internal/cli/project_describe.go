package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/api/v1alpha1"
)

// projectDescription holds as much of a project as the person may read.
type projectDescription struct {
	Name       string                `json:"name"`
	Namespaces []string              `json:"namespaces"`
	Roles      []string              `json:"yourRoles,omitempty"`
	Settings   *v1alpha1.ProjectSpec `json:"settings,omitempty"`
	Conditions []metav1.Condition    `json:"conditions,omitempty"`
	memberListing
}

func newProjectDescribe(p *plugin) *cobra.Command {
	command := &cobra.Command{
		Use:               "describe P",
		Short:             "Show a project's namespaces, settings and members",
		Args:              projectArg,
		ValidArgsFunction: firstArg(p.completeProjects),
	}
	format := addOutput(command, formatTable, formatJSON, formatYAML, formatName)
	command.RunE = func(command *cobra.Command, args []string) error {
		description, err := p.describeProject(command.Context(), args[0])
		switch {
		case err != nil:
			return err
		case *format == formatTable:
			return description.print(p.Out)
		}
		return printResult(p.Out, *format, description, table{rows: [][]string{{description.Name}}})
	}
	return command
}

func projectArg(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one project, not %d", len(args))
	}
	return checkProjectName(args[0])
}

func (p *plugin) describeProject(ctx context.Context, name string) (*projectDescription, error) {
	outline, err := p.findProjectOrNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	d := &projectDescription{Name: name, Namespaces: outline.Namespaces, Roles: outline.Roles}
	switch listing, err := (&memberList{plugin: p}).listProject(ctx, outline); {
	case apierrors.IsForbidden(err):
		d.Incomplete = append(d.Incomplete, "the members are left out, as you may not list RoleBindings")
		if outline.Partial {
			d.Incomplete = append(d.Incomplete, "the namespaces in which you have no role are left out")
		}
	case err != nil:
		return nil, err
	default:
		d.memberListing = *listing
	}
	switch settings, err := p.projectSettings(ctx, name); {
	case apierrors.IsForbidden(err):
		d.Incomplete = append(d.Incomplete, "the settings are left out, as you may not get Projects")
	case err != nil:
		return nil, err
	case settings != nil:
		d.Settings, d.Conditions = &settings.Spec, settings.Status.Conditions
	}
	return d, nil
}

func (d *projectDescription) print(out io.Writer) error {
	var text strings.Builder
	field := func(title string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%-13s%s\n", title, terminalText(line))
			title = ""
		}
	}
	field("Name:", d.Name)
	field("Your roles:", d.Roles...)
	if field("Namespaces:", d.Namespaces...); len(d.Namespaces) == 0 {
		field("Namespaces:", "none")
	}
	if d.Settings != nil {
		settings, err := yaml.Marshal(d.Settings)
		if err != nil {
			return err
		}
		field("Settings:", strings.Split(strings.TrimSpace(string(settings)), "\n")...)
	}
	var conditions []string
	for _, condition := range d.Conditions {
		conditions = append(conditions, fmt.Sprintf("%s=%s: %s", condition.Type, condition.Status, condition.Message))
	}
	field("Conditions:", conditions...)
	field("Note:", d.Incomplete...)
	if d.Members == nil {
		_, err := io.WriteString(out, text.String())
		return err
	}
	if _, err := io.WriteString(out, text.String()+"\nMembers:\n"); err != nil {
		return err
	}
	return d.memberListing.print(out)
}
