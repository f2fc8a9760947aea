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
	utilrand "k8s.io/apimachinery/pkg/util/rand"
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
	// create vouches for a name that the person cannot look up.
	create bool
}

func networkCommands(p *plugin) []*cobra.Command {
	return []*cobra.Command{
		newNetworkEdit(p, "allow PROJECT OTHER...", "Let other projects' pods connect to a project", (*networkEdit).allow),
		newNetworkEdit(p, "disallow PROJECT OTHER...", "Take projects off a project's allow list", (*networkEdit).disallow),
		newNetworkEdit(p, "open PROJECT", "Let everyone connect to a project, and clear its allow list", (*networkEdit).open),
		newNetworkEdit(p, "close PROJECT", "Isolate a project again", (*networkEdit).close),
		newNetworkReach(p),
		newNetworkMap(p),
	}
}

func newNetworkEdit(p *plugin, use, short string, prepare func(*networkEdit, []string)) *cobra.Command {
	edit := &networkEdit{plugin: p}
	command := &cobra.Command{Use: use, Short: short, Args: projectArg, ValidArgsFunction: firstArg(p.completeProjects)}
	if strings.HasSuffix(use, "...") {
		command.Args, command.ValidArgsFunction = projectAndOthers, p.completeProjects
	}
	command.Flags().BoolVar(&edit.create, "create", false, "create the Project even if you may not see whether its project exists")
	command.RunE = func(command *cobra.Command, args []string) error {
		edit.name = args[0]
		prepare(edit, args[1:])
		return edit.run(command.Context())
	}
	p.addWriteFlags(command)
	return command
}

func projectAndOthers(_ *cobra.Command, names []string) (err error) {
	if len(names) < 2 {
		return errors.New("name the project that is connected to, and then each project that connects")
	}
	for _, name := range names {
		err = errors.Join(err, checkProjectName(name))
	}
	return err
}

func (e *networkEdit) allow(others []string) {
	if slices.Contains(others, e.name) {
		e.warn("a project lets its own pods in already")
	}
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
			return e.mistakenForProject(ctx, name, err)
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
		if e.change(&after.Spec.Network); equality.Semantic.DeepEqual(before.Spec, after.Spec) {
			return nil
		}
		if before.ResourceVersion == "" && slices.Contains(unconfirmed, e.name) && !e.create {
			return fmt.Errorf("%q has no Project yet, and you may not see whether it has namespaces, so a typo would start a new project; if the name is right, pass --create", e.name)
		}
		if err := e.confirmGuests(ctx, unconfirmed, before, after); err != nil || e.dryRun == dryRunClient {
			return err
		}
		return storeSettings(ctx, c, before, after)
	})
	if err != nil {
		return err
	}
	return e.finish(ctx, c, before, after)
}

// mistakenForProject improves the error for a namespace's name.
func (p *plugin) mistakenForProject(ctx context.Context, name string, err error) error {
	var namespace corev1.Namespace
	if errors.Is(err, errNoSuchProject) && p.read(ctx, client.ObjectKey{Name: name}, &namespace) == nil && projectOf(&namespace) != "" {
		return fmt.Errorf("%w %q: that is a namespace of project %q", errNoSuchProject, name, projectOf(&namespace))
	}
	return err
}

// confirmGuests asks the guard whether new guests that the person cannot look up are projects.
func (e *networkEdit) confirmGuests(ctx context.Context, unconfirmed []string, before, after *v1alpha1.Project) error {
	guests := slices.DeleteFunc(slices.Clone(unconfirmed), func(name string) bool {
		return name == e.name || slices.Contains(before.Spec.Network.AllowFromProjects, name)
	})
	if len(guests) == 0 {
		return nil
	}
	// The guard warns of each name that is no project, if the project is isolated. A made-up one shows that it has looked.
	madeUp, rehearsal := utilrand.String(20), after.DeepCopy()
	rehearsal.Spec.Network.Isolation = v1alpha1.IsolationProject
	rehearsal.Spec.Network.AllowFromProjects = append(rehearsal.Spec.Network.AllowFromProjects, madeUp)
	warnings, err := e.warningsFor(ctx, before, rehearsal)
	if err != nil {
		return err
	}
	for _, name := range guests {
		if strings.Contains(warnings, admit.IdleName(name)) {
			return fmt.Errorf("%w %q: check the name with its owners", errNoSuchProject, name)
		}
	}
	if !strings.Contains(warnings, admit.IdleName(madeUp)) {
		e.warn("could not confirm that these are projects, so check their names: " + strings.Join(guests, ", "))
	}
	return nil
}

// warningsFor returns those of a dry run on the server, unless the person has asked for none.
func (e *networkEdit) warningsFor(ctx context.Context, before, after *v1alpha1.Project) (string, error) {
	config, err := e.restConfig()
	if err != nil || e.dryRun == dryRunClient {
		return "", err
	}
	var warnings strings.Builder
	config.WarningHandlerWithContext, config.WarningHandler = nil, rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	c, err := client.New(config, client.Options{Scheme: e.scheme, FieldOwner: project.ManagedByGlowpod, DryRun: new(true)})
	if err != nil {
		return "", err
	}
	_ = storeSettings(ctx, c, before, after) // the real write reports any refusal that holds for it too
	return warnings.String(), nil
}

// storeSettings fails if the Project is no longer as it was before.
func storeSettings(ctx context.Context, c client.Client, before, after *v1alpha1.Project) error {
	if before.ResourceVersion != "" {
		return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	err := c.Create(ctx, after)
	if !deniedByRBAC(err) {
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
	if how == "unchanged" && before.ResourceVersion == "" {
		e.changed("project "+e.name, "unchanged: it has no Project, so it is isolated and allows no other")
		if e.printer == nil || e.dryRun != dryRunClient {
			return nil
		}
	}
	if e.dryRun == dryRunNone {
		if how != "unchanged" && project.IsTracked(before.ObjectMeta) {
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
	switch {
	case wait.Interrupted(err):
		e.warn("the settings are stored, but the guard has not yet written the policies; `kubectl glowpod doctor` says whether it is down or in audit mode")
	case err != nil:
		e.warn("the settings are stored; could not see whether the policies are written: " + err.Error())
	case ready.Status != metav1.ConditionTrue:
		e.warn(ready.Message)
	}
}
