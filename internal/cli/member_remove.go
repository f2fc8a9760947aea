package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

type memberRemove struct {
	*plugin
	scope          scopeFlags
	subjects       subjectFlags
	ignoreNotFound bool
	subject        project.Subject
	// unchecked says where the person could not look for other access.
	unchecked string
}

func newMemberRemove(p *plugin) *cobra.Command {
	m := &memberRemove{plugin: p}
	command := &cobra.Command{
		Use:   "remove (--project P | --cluster) (--user U | --group G)",
		Short: "Remove a member, and say what access they keep",
		Long: "Delete the member's binding in every namespace of the project. This works while the guard is down;\n" +
			"someone who may not list namespaces then names them all with --namespace a,b.",
		Example:           "  kubectl glowpod member remove --project payments --user ldap:bob",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return m.run(command.Context()) },
	}
	m.scope.addTo(command, p)
	m.subjects.addTo(command)
	command.Flags().BoolVar(&m.ignoreNotFound, "ignore-not-found", false, "succeed if they are no member")
	p.completeMembers(command, &m.scope)
	p.addWriteFlags(command)
	return command
}

func (m *memberRemove) run(ctx context.Context) (err error) {
	if m.subject, err = m.subjects.one(); err != nil {
		return err
	}
	s, outline, err := m.survey(ctx)
	if err != nil {
		return err
	}
	theirs := m.bindingsIn(s)
	switch {
	case len(theirs) == 0 && !m.ignoreNotFound:
		m.warnOfOtherAccess(s)
		return m.errNoMember(s)
	case len(theirs) > 0 && m.scope.cluster:
		err = m.removeFromCluster(ctx, theirs[0])
	case len(theirs) > 0:
		err = m.removeFromProject(ctx, outline, theirs)
	}
	if err == nil {
		m.warnOfOtherAccess(s)
		m.warnOfLastOwner(s)
	}
	return err
}

// errNoMember looks for whom the person may have meant.
func (m *memberRemove) errNoMember(s *survey) error {
	advice := "see `member list`"
	namesakes, _ := (&subjectFlags{users: []string{m.subject.Name}, groups: []string{m.subject.Name}}).filter() // the name is not empty
	for _, h := range s.holdings(namesakes) {
		if h.Source == bySharedBinding {
			advice = "take them out of the " + h.from()
		} else if h.Role != "" && h.Kind != m.subject.Kind {
			advice = fmt.Sprintf("for the %s of that name, use --%s", h.Kind, strings.ToLower(h.Kind))
		}
	}
	return fmt.Errorf("%s is no member of %s: %s", m.subject, m.scope.describe(), advice)
}

func (m *memberRemove) warnOfLastOwner(s *survey) {
	owners := slices.DeleteFunc(s.holdings(everyone), func(h *holding) bool { return h.Source != asMember || h.Role != project.Owner })
	if !m.scope.cluster && len(owners) == 1 && isSubject(m.subject)(owners[0].subject) {
		m.warn("that was the only owner of " + m.scope.describe() + "; a cluster admin can add another")
	}
}

// survey reads the bindings to delete, and as many as the person may of those that could leave access.
func (m *memberRemove) survey(ctx context.Context) (s *survey, outline projectOutline, err error) {
	if m.scope.cluster {
		if s, err = m.surveyCluster(ctx); apierrors.IsForbidden(err) {
			m.unchecked = "access that they keep in namespaces is not checked, as you may not list all RoleBindings"
			s, err = m.surveyClusterWide(ctx)
		}
		return s, outline, err
	}
	if outline, err = m.findProjectOrNamed(ctx, m.scope.project); err != nil {
		return nil, outline, err
	}
	if s, err = m.surveyWholeProject(ctx, outline); err != nil {
		return nil, outline, err
	}
	clusterWide, err := m.clusterRoleBindings(ctx)
	if s.bindings = append(s.bindings, clusterWide...); apierrors.IsForbidden(err) {
		m.unchecked, err = "cluster-wide access that they keep is not checked, as you may not list ClusterRoleBindings", nil
	}
	return s, outline, err
}

// bindingsIn returns those that exist because the subject is a member. A foreign one is not ours to delete.
func (m *memberRemove) bindingsIn(s *survey) (theirs []*project.Binding) {
	for _, object := range s.bindings {
		if m.takesAway(object) {
			theirs = append(theirs, s.cluster.ReadBinding(object))
		}
	}
	return theirs
}

func (m *memberRemove) takesAway(b *rbacv1.RoleBinding) bool {
	if (b.Namespace == "") != m.scope.cluster {
		return false
	}
	if b.Name == project.OwnersPrefix+m.scope.project && b.Labels[project.ManagedByLabel] == project.ManagedByGuard {
		return slices.ContainsFunc(b.Subjects, isSubject(m.subject))
	}
	emptied := b.DeletionTimestamp != nil && len(b.Subjects) == 0
	return b.Name == project.BindingName(m.scope.project, m.subject) && project.IsGlowpods(b.ObjectMeta) && !emptied
}

func (m *memberRemove) removeFromCluster(ctx context.Context, b *project.Binding) error {
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: b.Object().ObjectMeta, Subjects: b.Subjects, RoleRef: b.RoleRef}
	return m.write(binding, "deleted", func(c client.Client) error { return revokeBinding(ctx, c, binding) })
}

func (m *memberRemove) removeFromProject(ctx context.Context, outline projectOutline, theirs []*project.Binding) error {
	// Grants go first, so that a refusal leaves the copies alone, and the strongest first, so that no copy rises.
	for _, role := range slices.Backward(append([]project.Role{""}, project.Roles...)) {
		grants := slices.DeleteFunc(slices.Clone(theirs), func(b *project.Binding) bool { return b.Copy || b.Role != role })
		if err := m.delete(ctx, grants); err != nil {
			return err
		}
	}
	if m.dryRun == dryRunNone {
		if err := m.sweep(ctx, outline); err != nil {
			return err
		}
	}
	if !outline.named {
		m.changed(m.subject.String(), "removed from "+m.scope.describe())
		return nil
	}
	for _, b := range theirs {
		if b.Origin != nil && b.Origin.Namespace != "" && !slices.Contains(outline.Namespaces, b.Origin.Namespace) {
			return fmt.Errorf("%s stays a member through their grant in %s: add that to --namespace", m.subject, b.Origin.Namespace)
		}
	}
	m.changed(m.subject.String(), "removed from "+project.List(outline.Namespaces))
	m.warn("they keep any binding in another namespace of the project; a grant there brings them back everywhere")
	return nil
}

// sweep deletes what the guard has left or put back, until a fresh look finds nothing. A namespace that
// can no longer be read is one in which the person has just removed themselves.
func (m *memberRemove) sweep(ctx context.Context, outline projectOutline) error {
	var obstacle error
	err := wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 9}, func(ctx context.Context) (bool, error) {
		s, err := m.surveyProject(ctx, outline)
		if err != nil {
			return false, err
		}
		left := m.bindingsIn(s)
		obstacle = m.delete(ctx, left) // the guard may be changing them too, so try again
		return len(left) == 0, nil
	})
	if wait.Interrupted(err) {
		return cmp.Or(obstacle, fmt.Errorf("something keeps writing the binding of %s back: see `kubectl glowpod audit`", m.subject))
	}
	return err
}

func (m *memberRemove) delete(ctx context.Context, bindings []*project.Binding) error {
	ctx = withoutWarnings(ctx)
	return inParallel(m.plugin, "Deleting bindings", bindings, func(b *project.Binding) error {
		object := b.Object().DeepCopy()
		if !b.Shared {
			return client.IgnoreNotFound(m.write(object, "deleted from "+b.Namespace, func(c client.Client) error { return revokeBinding(ctx, c, object) }))
		}
		object.Subjects = slices.DeleteFunc(object.Subjects, isSubject(m.subject))
		return m.write(object, "patched in "+b.Namespace, func(c client.Client) error {
			return c.Patch(ctx, object, client.MergeFromWithOptions(b.Object(), client.MergeFromWithOptimisticLock{}))
		})
	})
}

// revokeBinding deletes a binding. One that a finalizer keeps would still give access, so it loses its subjects.
func revokeBinding(ctx context.Context, c client.Client, binding client.Object) error {
	if err := c.Delete(ctx, binding); err != nil || len(binding.GetFinalizers()) == 0 {
		return err
	}
	return client.IgnoreNotFound(c.Patch(ctx, binding, client.RawPatch(client.Merge.Type(), []byte(`{"subjects":null}`))))
}

// warnOfOtherAccess goes by the survey from before the removal.
func (m *memberRemove) warnOfOtherAccess(s *survey) {
	if m.unchecked != "" {
		m.warn(m.unchecked)
	}
	for _, h := range s.holdings(isSubject(m.subject)) {
		if !m.takesAway(h.bindings[0].Object()) {
			m.warn(fmt.Sprintf("%s keeps %s through %s (namespaces: %s)", m.subject, h.role(), h.from(), h.where()))
		} else if h.Git {
			m.warn(fmt.Sprintf("%s comes back at the next sync or upgrade, as Argo CD, Flux or Helm tracks the binding %s: remove it from Git too", m.subject, h.Binding))
		}
	}
}
