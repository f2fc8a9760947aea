package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/project"
)

// policyWait is how long a change of settings waits for the guard to write the policies.
const policyWait = 10 * time.Second

// networkEdit is a change to one Project's network settings.
type networkEdit struct {
	*plugin
	name string
	// guests must be projects.
	guests []string
	change func(*v1alpha1.Network)
}

func networkCommands(p *plugin) []*cobra.Command {
	return []*cobra.Command{
		newNetworkEdit(p, "allow PROJECT OTHER...", "Let other projects' pods connect to a project", cobra.MinimumNArgs(2), (*networkEdit).allow),
		newNetworkEdit(p, "disallow PROJECT OTHER...", "Take projects off a project's allow list", cobra.MinimumNArgs(2), (*networkEdit).disallow),
		newNetworkEdit(p, "open PROJECT", "Let everyone connect to a project, and clear its allow list", cobra.ExactArgs(1), (*networkEdit).open),
		newNetworkEdit(p, "close PROJECT", "Isolate a project again", cobra.ExactArgs(1), (*networkEdit).close),
		newNetworkReach(p),
		newNetworkMap(p),
	}
}

func newNetworkEdit(p *plugin, use, short string, args cobra.PositionalArgs, prepare func(*networkEdit, []string)) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: p.completeProjects}
	command.RunE = func(command *cobra.Command, args []string) error {
		for _, name := range args {
			if err := checkProjectName(name); err != nil {
				return err
			}
		}
		edit := &networkEdit{plugin: p, name: args[0]}
		prepare(edit, args[1:])
		return edit.run(command.Context())
	}
	p.addWriteFlags(command)
	return command
}

func (e *networkEdit) allow(others []string) {
	e.guests, e.change = others, func(n *v1alpha1.Network) {
		for _, other := range others {
			if other != e.name && !slices.Contains(n.AllowFromProjects, other) {
				n.AllowFromProjects = append(n.AllowFromProjects, other)
			}
		}
	}
}

func (e *networkEdit) disallow(others []string) {
	e.change = func(n *v1alpha1.Network) {
		if n.Isolation == v1alpha1.IsolationNone {
			e.warn(fmt.Sprintf("project %s is open to everyone; to keep anyone out, run `kubectl glowpod network close %[1]s`", e.name))
		}
		for _, other := range others {
			if !slices.Contains(n.AllowFromProjects, other) {
				e.warn(fmt.Sprintf("%s is not on the allow list of %s", other, e.name))
			}
		}
		n.AllowFromProjects = slices.DeleteFunc(n.AllowFromProjects, func(name string) bool { return slices.Contains(others, name) })
	}
}

func (e *networkEdit) open([]string) {
	e.change = func(n *v1alpha1.Network) {
		if len(n.AllowFromProjects) > 0 {
			e.warn("this clears the allow list, which holds " + strings.Join(n.AllowFromProjects, ", "))
		}
		n.Isolation, n.AllowFromProjects = v1alpha1.IsolationNone, nil
	}
}

func (e *networkEdit) close([]string) {
	e.change = func(n *v1alpha1.Network) {
		if n.Isolation == v1alpha1.IsolationNone {
			n.Isolation = v1alpha1.IsolationProject
		}
	}
}

func (e *networkEdit) run(ctx context.Context) error {
	c, err := e.client()
	if err != nil {
		return err
	}
	var unconfirmed []string
	for _, name := range append([]string{e.name}, e.guests...) {
		if _, err := e.findProject(ctx, name); errors.Is(err, errProjectUnseen) {
			unconfirmed = append(unconfirmed, name)
		} else if err != nil {
			return err
		}
	}
	var before, after *v1alpha1.Project
	overtaken := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 5}, overtaken, func() error {
		before = &v1alpha1.Project{ObjectMeta: metav1.ObjectMeta{Name: e.name}}
		if err := c.Get(ctx, client.ObjectKeyFromObject(before), before); meta.IsNoMatchError(err) {
			return fmt.Errorf("the guard is not installed in this cluster: %w", err)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
		after = before.DeepCopy()
		if e.change(&after.Spec.Network); equality.Semantic.DeepEqual(before.Spec, after.Spec) || e.dryRun == dryRunClient {
			return nil
		}
		if err := e.askGuardOf(ctx, unconfirmed, before, after); err != nil {
			return err
		}
		return storeSettings(ctx, c, before, after)
	})
	if err != nil {
		return err
	}
	return e.finish(ctx, c, before, after)
}

// askGuardOf learns from a dry run's warnings whether names that the person cannot look up are projects.
func (e *networkEdit) askGuardOf(ctx context.Context, names []string, before, after *v1alpha1.Project) error {
	if len(names) == 0 || len(e.guests) == 0 {
		return nil
	}
	config, err := e.restConfig()
	if err != nil {
		return err
	}
	var warnings strings.Builder
	config.WarningHandlerWithContext, config.WarningHandler = nil, rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	c, err := client.New(config, client.Options{Scheme: e.scheme, FieldOwner: project.ManagedByGlowpod, DryRun: new(true)})
	if err != nil {
		return err
	}
	if err := storeSettings(ctx, c, before, after.DeepCopy()); err != nil {
		return err
	}
	for _, name := range names {
		if strings.Contains(warnings.String(), admit.IdleName(name)) {
			return fmt.Errorf("%w %q: check the name with its owners", errNoSuchProject, name)
		}
	}
	return nil
}

// storeSettings fails if the Project is no longer as it was before.
func storeSettings(ctx context.Context, c client.Client, before, after *v1alpha1.Project) error {
	if before.ResourceVersion != "" {
		return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	err := c.Create(ctx, after)
	if !apierrors.IsForbidden(err) || strings.Contains(err.Error(), "denied the request") {
		return err
	}
	// RBAC matches no name on a create, so rights on this one Project count only for an apply.
	after.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Project"))
	manifest, _ := client.MergeFrom(&v1alpha1.Project{}).Data(after) // plain fields cannot fail
	return c.Patch(ctx, after, client.RawPatch(types.ApplyPatchType, manifest))
}

func (e *networkEdit) finish(ctx context.Context, c client.Client, before, after *v1alpha1.Project) error {
	how := "configured"
	switch {
	case equality.Semantic.DeepEqual(before.Spec, after.Spec):
		how = "unchanged"
	case before.ResourceVersion == "":
		how = "created"
	}
	if how != "unchanged" && e.dryRun == dryRunNone {
		if project.IsTracked(before.ObjectMeta) {
			e.warn(fmt.Sprintf("Argo CD, Flux or Helm tracks Project %s, and will undo this; make the same change in Git", e.name))
		}
		e.awaitPolicies(ctx, c, after)
	}
	if e.dryRun == dryRunClient { // it is for Git, which wants nothing that the server has added
		delete(after.Annotations, corev1.LastAppliedConfigAnnotation)
		delete(after.Annotations, project.ListingAnnotation)
		after = &v1alpha1.Project{ObjectMeta: metav1.ObjectMeta{Name: after.Name, Labels: after.Labels, Annotations: after.Annotations}, Spec: after.Spec}
	}
	return e.report(after, how)
}

// awaitPolicies relies on the guard's writing a Project's status only after its policies.
func (e *networkEdit) awaitPolicies(ctx context.Context, c client.Client, written *v1alpha1.Project) {
	var ready *metav1.Condition
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, policyWait, true, func(ctx context.Context) (bool, error) {
		var now v1alpha1.Project
		err := c.Get(ctx, client.ObjectKeyFromObject(written), &now)
		ready = meta.FindStatusCondition(now.Status.Conditions, "Ready")
		return ready != nil && ready.ObservedGeneration >= written.Generation, err
	})
	if err != nil {
		e.warn("the settings are stored, but the guard has not yet written the policies; `kubectl glowpod doctor` says whether it is down or in audit mode")
	} else if ready.Status != metav1.ConditionTrue {
		e.warn(ready.Message)
	}
}
