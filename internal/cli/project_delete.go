package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

type projectDelete struct {
	namespaceChange
	yes bool
}

func newProjectDelete(p *plugin) *cobra.Command {
	d := &projectDelete{namespaceChange: namespaceChange{plugin: p}}
	command := &cobra.Command{
		Use:   "delete P",
		Short: "End a project, and keep its namespaces and what runs in them",
		Long: "Take every namespace out of the project, which removes the members' access there and ends its isolation,\n" +
			"and delete its Project object if it has one. Nothing else is deleted.",
		Example:           "  kubectl glowpod project delete payments --yes",
		Args:              projectArg,
		ValidArgsFunction: firstArg(p.completeProjects),
		RunE: func(command *cobra.Command, args []string) error {
			d.project = args[0]
			return d.run(command.Context())
		},
	}
	command.Flags().BoolVarP(&d.yes, "yes", "y", false, "do not ask first")
	d.addTo(command)
	return command
}

func (d *projectDelete) run(ctx context.Context) error {
	outline, err := d.findProject(ctx, d.project)
	if err != nil {
		return err
	}
	if outline.Partial {
		return fmt.Errorf("project %q has namespaces in which you have no role: ask a platform admin", d.project)
	}
	settings, unread := d.projectSettings(ctx, d.project)
	if unread != nil && !apierrors.IsForbidden(unread) {
		return unread
	}
	names, err := d.inOrder(ctx, outline)
	if err != nil {
		return err
	}
	if err := d.rehearse(ctx, settings, names); err != nil {
		return err
	}
	if err := d.confirm(outline); err != nil {
		return err
	}

	listed := project.Environments(settings)
	if d.dryRun == dryRunServer {
		// The guard would refuse these, as the dry run leaves them listed.
		for _, name := range slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return !slices.Contains(names, name) }) {
			d.changed("namespace/"+name, fmt.Sprintf("removed from project %q", d.project))
		}
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(listed, name) })
	}
	err = d.remove(ctx, names, func(name string) error {
		if !slices.Contains(listed, name) {
			return nil
		}
		listed = nil
		return d.write(settings, "no longer lists its environments", func(c client.Client) error {
			return c.Patch(ctx, settings, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"environments":null}}`)))
		})
	})
	switch {
	case err != nil:
		return err
	case unread != nil:
		d.warn("if there is a Project object of this name, it remains: " + unread.Error())
	case settings != nil && d.dryRun != dryRunNone:
		return d.report(settings, "deleted")
	case settings != nil:
		return d.write(settings, "deleted", func(c client.Client) error { return client.IgnoreNotFound(c.Delete(ctx, settings)) })
	}
	return nil
}

// inOrder puts the namespaces that hold grants last, so that the guard need not hand each on again and again.
func (d *projectDelete) inOrder(ctx context.Context, outline projectOutline) ([]string, error) {
	s, err := d.surveyProject(ctx, outline)
	if err != nil {
		return nil, err
	}
	grants := map[string]int{}
	for _, b := range s.bindings {
		if s.cluster.ReadBinding(b).Stamp != nil {
			grants[b.Namespace]++
		}
	}
	return slices.SortedStableFunc(slices.Values(outline.Namespaces), func(a, b string) int { return cmp.Compare(grants[a], grants[b]) }), nil
}

// rehearse finds the likely refusals before anything has changed.
func (d *projectDelete) rehearse(ctx context.Context, settings *v1alpha1.Project, names []string) error {
	c, err := d.client()
	if err != nil || settings == nil || d.dryRun == dryRunClient {
		return err
	}
	if len(names) > 0 {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: names[0]}}
		if err := c.Patch(ctx, namespace, client.RawPatch(client.Merge.Type(), []byte("{}")), client.DryRunAll); err != nil {
			return err
		}
	}
	// The guard may object to a dry run for the sake of namespaces that will have left, so that only fetches a refusal's words.
	allowed, err := d.permits(ctx, authorizationv1.ResourceAttributes{Verb: "delete", Group: v1alpha1.GroupVersion.Group, Resource: "projects", Name: d.project})
	if allowed || err != nil {
		return err
	}
	return c.Delete(ctx, settings, client.DryRunAll)
}

func (d *projectDelete) confirm(outline projectOutline) error {
	if d.yes || d.dryRun != dryRunNone {
		return nil
	}
	effect := fmt.Sprintf("deleting project %q removes its members' access to %s, and ends their isolation", d.project, cmp.Or(project.List(outline.Namespaces), "no namespaces"))
	if !printers.IsTerminal(d.In) {
		return errors.New(effect + ": pass --yes to go ahead")
	}
	d.warn(effect)
	_, _ = fmt.Fprint(d.ErrOut, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(d.In).ReadString('\n') // no answer is a no
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("nothing was changed")
	}
	return nil
}
