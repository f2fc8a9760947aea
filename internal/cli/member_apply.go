package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

type memberApply struct {
	*plugin
	scope    scopeFlags
	subjects subjectFlags
}

func newMemberApply(p *plugin) *cobra.Command {
	m := &memberApply{plugin: p}
	command := &cobra.Command{
		Use:   "apply --project P [--user U] [--group G]",
		Short: `Fill the gaps that member list shows as "Not in"`,
		Long: "Stamp the members' and shared bindings that are missing from some namespaces, so that the guard copies\n" +
			"them. That gives access in your name: look first with --dry-run, or pick members with --user and --group.",
		Example:           "  kubectl glowpod member apply --project payments --dry-run=server\n  kubectl glowpod member apply --project payments --user ldap:bob",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return m.run(command.Context()) },
	}
	m.scope.addTo(command, p)
	m.subjects.addTo(command)
	p.completeMembers(command, &m.scope)
	p.addWriteFlags(command)
	return command
}

func (m *memberApply) run(ctx context.Context) error {
	keep, err := m.subjects.filter()
	if err != nil {
		return err
	}
	if m.scope.cluster {
		m.changed("the cluster", "has no gaps: a cluster member's one binding holds everywhere")
		return nil
	}
	outline, err := m.findProjectOrNamed(ctx, m.scope.project)
	if err != nil {
		return err
	}
	s, err := m.surveyWholeProject(ctx, outline)
	if err != nil {
		return err
	}
	holdings := s.holdings(keep)
	if picked, _ := m.subjects.all(); len(picked) > 0 && len(holdings) == 0 { // filter has checked them
		return fmt.Errorf("%s has no binding in %s: see `member list`", project.List(picked), m.scope.describe())
	}
	gaps := withGaps(holdings)
	if len(gaps) == 0 {
		m.changed(m.scope.describe(), "has no gaps to fill")
		return nil
	}

	var obstacles []error
	coming := sets.New[string]()
	for _, h := range gaps {
		switch grant, err := grantToSpread(h, keep); {
		case err != nil:
			obstacles = append(obstacles, fmt.Errorf("%s is not in %s: %w", h.who(), project.List(h.NotIn), err))
			continue
		case grant != nil:
			if err := m.spread(ctx, grant); err != nil {
				return err
			}
		}
		m.changed(h.who(), "gets "+h.role()+" in "+project.List(h.NotIn))
		coming.Insert(h.Binding)
	}
	if m.dryRun == dryRunNone {
		obstacles = append(obstacles, m.awaitCopies(ctx, outline, coming))
	}
	return errors.Join(obstacles...)
}

// withGaps keeps, of a member with several roles, the one that copies take.
func withGaps(holdings []*holding) []*holding {
	var gaps []*holding
	for _, h := range holdings {
		last := len(gaps) - 1
		switch {
		case len(h.NotIn) == 0:
		case last < 0 || h.Source != asMember || gaps[last].Binding != h.Binding:
			gaps = append(gaps, h)
		case h.spreadsBefore(gaps[last]):
			gaps[last] = h
		}
	}
	return gaps
}

// spreadsBefore prefers a grant to an unstamped binding, that to a copy, and then the weaker role.
func (h *holding) spreadsBefore(other *holding) bool {
	standing := func(h *holding) int { return min(len(h.GrantedIn), 1) + min(len(h.originals()), 1) }
	return standing(h) > standing(other) || standing(h) == standing(other) && other.Role.Exceeds(h.Role)
}

// grantToSpread returns the binding that needs a stamp, or nil if one has it.
func grantToSpread(h *holding, keep func(rbacv1.Subject) bool) (*project.Binding, error) {
	originals := slices.DeleteFunc(h.originals(), func(b *project.Binding) bool { return b.DeletionTimestamp != nil })
	switch {
	case len(originals) == 0:
		return nil, errors.New("only copies are left, with no grant to spread")
	case slices.ContainsFunc(originals, func(b *project.Binding) bool { return b.Stamp != nil }):
		return nil, nil
	case slices.ContainsFunc(subjectsOf(originals[0].Object()), func(subject rbacv1.Subject) bool { return !keep(subject) }):
		return nil, fmt.Errorf("%s names others too, so apply it without --user and --group", h.from())
	}
	// Git must stay able to revoke a member whom it tracks.
	return originals[max(0, slices.IndexFunc(originals, func(b *project.Binding) bool { return b.Tracked }))], nil
}

// spread updates a binding without changing it, for which the guard stamps it if the person passes the grant rule.
func (p *plugin) spread(ctx context.Context, b *project.Binding) error {
	object := b.Object().DeepCopy()
	err := p.write(object, "stamped in "+b.Namespace, func(c client.Client) error {
		if err := c.Patch(ctx, object, client.MergeFromWithOptions(b.Object(), client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		if stamp := object.Annotations[project.StampAnnotation]; stamp == "" || stamp == b.Annotations[project.StampAnnotation] {
			return fmt.Errorf("the guard did not stamp RoleBinding %q in %s: you could not bind %q in every namespace of the project, "+
				"the role is not shareable, or the guard is down or in audit mode", b.Name, b.Namespace, b.RoleRef.Name)
		}
		return nil
	})
	if err == nil {
		b.Stamp = &project.Stamp{} // a shared binding comes up once for each of its subjects
	}
	return err
}

// awaitCopies waits for the guard, except where a foreign binding is in its way.
func (m *memberApply) awaitCopies(ctx context.Context, outline projectOutline, coming sets.Set[string]) error {
	_, stop := m.progress("Waiting for the copies", 1)
	defer stop()
	var obstacles []error
	err := wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 10}, func(ctx context.Context) (bool, error) {
		s, err := m.surveyWholeProject(ctx, outline)
		if err != nil {
			return false, err
		}
		taken := sets.New[project.Ref]()
		for _, b := range s.bindings {
			taken.Insert(project.BindingRef(b.Namespace, b.Name))
		}
		obstacles = nil
		waiting := false
		for _, h := range withGaps(s.holdings(everyone)) {
			if !coming.Has(h.Binding) {
				continue
			}
			name := project.CopyName(h.bindings[0].Ref())
			if slices.ContainsFunc(h.NotIn, func(namespace string) bool { return !taken.Has(project.BindingRef(namespace, name)) }) {
				waiting = true
				obstacles = append(obstacles, fmt.Errorf("%s is not yet in %s: see the Events there, and whether the guard runs", h.who(), project.List(h.NotIn)))
			} else {
				obstacles = append(obstacles, fmt.Errorf("%s is not in %s: RoleBinding %s there is not Glowpod's; delete it to let them in", h.who(), project.List(h.NotIn), name))
			}
		}
		return !waiting, nil
	})
	if err != nil && !wait.Interrupted(err) {
		return err
	}
	return errors.Join(obstacles...)
}
