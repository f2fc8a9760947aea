package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/project"
)

type memberAdd struct {
	*plugin
	scope             scopeFlags
	subjects          subjectFlags
	role, clusterRole string
}

func newMemberAdd(p *plugin) *cobra.Command {
	m := &memberAdd{plugin: p}
	command := &cobra.Command{
		Use:   "add (--project P | --cluster) (--user U | --group G) --role R",
		Short: "Make a user or group a member of a project, or of the cluster",
		Long: "Write one binding with the right name and labels. For a project it goes into --namespace, or else\n" +
			"into the project's first namespace, and the guard copies it to the others.",
		Example: "  kubectl glowpod member add --project payments --user ldap:bob --role member\n" +
			"  kubectl glowpod member add --project payments -n payments-prod --group oidc:sre --role owner --dry-run=client -o yaml",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return m.run(command.Context()) },
	}
	m.scope.addTo(command, p)
	m.subjects.requireOne(command)
	command.Flags().StringVar(&m.role, "role", "", "owner, member or read-only; with --cluster: owner, read-only or custom")
	command.Flags().StringVar(&m.clusterRole, "cluster-role", "", "the ClusterRole for --cluster --role custom")
	command.MarkFlagsMutuallyExclusive("project", "cluster-role")
	completeFlag(command, "role", m.scope.completeRoles)
	p.addWriteFlags(command)
	return command
}

func (m *memberAdd) run(ctx context.Context) error {
	subject, err := m.subjects.one()
	if err != nil {
		return err
	}
	if err := subject.Validate(); err != nil {
		return err
	}
	if m.scope.cluster {
		return m.addToCluster(ctx, subject, project.Role(m.role))
	}
	return m.addToProject(ctx, subject, project.Role(m.role))
}

func (m *memberAdd) addToProject(ctx context.Context, subject project.Subject, role project.Role) (err error) {
	if err := checkProjectName(m.scope.project); err != nil {
		return err
	}
	if role.ClusterRole() == "" {
		return fmt.Errorf("--role must be owner, member or read-only, not %q", role)
	}
	binding, stored := project.NewBinding(m.scope.project, *m.connection.Namespace, subject, role), &rbacv1.RoleBinding{}
	if binding.Namespace == "" {
		if binding.Namespace, err = m.firstNamespace(ctx); err != nil {
			return err
		}
	}
	if exists, err := m.create(ctx, binding, stored); !exists || err != nil {
		return err
	}
	cluster, err := m.clusterOf(ctx, []*rbacv1.RoleBinding{stored})
	if err != nil {
		return err
	}
	switch b := cluster.ReadBinding(stored); {
	case !b.Managed:
		return fmt.Errorf("RoleBinding %q in %s is not Glowpod's, and has the name that %s needs: delete it, or choose another --namespace", b.Name, b.Namespace, subject)
	case !b.Standing() || b.Copy && b.Origin == nil:
		return fmt.Errorf("RoleBinding %q in %s makes nobody a member: clear it away with `member remove`, then run this again", b.Name, b.Namespace)
	case b.Role != role:
		return errAnotherRole(subject, string(b.Role))
	case b.Copy || b.IsGrant():
		return m.report(stored, "unchanged")
	default:
		return m.spreadUnlessMember(ctx, b)
	}
}

// spreadUnlessMember stamps a binding from before the install, unless that would change a member's role.
func (m *memberAdd) spreadUnlessMember(ctx context.Context, b *project.Binding) error {
	outline, err := m.findProjectOrNamed(ctx, m.scope.project)
	if err != nil {
		return err
	}
	s, err := m.surveyProject(ctx, outline)
	if err != nil {
		return err
	}
	for _, h := range s.holdings(isSubject(b.Subject)) {
		if h.Source == asMember && len(h.GrantedIn) > 0 && h.Role != b.Role {
			return errAnotherRole(b.Subject, string(h.Role))
		}
	}
	return m.spread(ctx, b)
}

func (m *memberAdd) firstNamespace(ctx context.Context) (string, error) {
	outline, err := m.findProject(ctx, m.scope.project)
	switch {
	case errors.Is(err, errNoSuchProject):
		return "", err
	case err != nil:
		return "", fmt.Errorf("%w\nIf you know its namespaces, name one with --namespace", err)
	case len(outline.Namespaces) == 0:
		return "", fmt.Errorf("project %q has no namespace: give it one with `namespace create`", outline.Name)
	}
	return outline.Namespaces[0], nil
}

func (m *memberAdd) addToCluster(ctx context.Context, subject project.Subject, role project.Role) error {
	clusterRole := role.ClusterWideRole()
	if role == project.Custom {
		clusterRole = m.clusterRole
	}
	if clusterRole == "" || (role != project.Custom && m.clusterRole != "") {
		return errors.New("--cluster takes --role owner, --role read-only, or --role custom with --cluster-role")
	}
	binding, stored := project.NewClusterBinding(subject, role, clusterRole), &rbacv1.ClusterRoleBinding{}
	if m.dryRun != dryRunClient && apierrors.IsNotFound(m.read(ctx, client.ObjectKey{Name: clusterRole}, &rbacv1.ClusterRole{})) {
		m.warn(fmt.Sprintf("there is no ClusterRole %q, so this gives nothing until there is", clusterRole))
	}
	if exists, err := m.create(ctx, binding, stored); !exists || err != nil {
		return err
	}
	switch named, err := project.SubjectOf(stored.Subjects); {
	case !project.IsGlowpods(stored.ObjectMeta):
		return fmt.Errorf("ClusterRoleBinding %q is not Glowpod's, and has the name that %s needs: delete it first", stored.Name, subject)
	case err != nil || named != subject || stored.DeletionTimestamp != nil:
		return fmt.Errorf("ClusterRoleBinding %q makes nobody a member: clear it away with `member remove`, then run this again", stored.Name)
	case stored.RoleRef != binding.RoleRef:
		return errAnotherRole(subject, stored.RoleRef.Name)
	}
	return m.report(stored, "unchanged")
}

// create reads the binding into stored if one of its name exists.
func (m *memberAdd) create(ctx context.Context, binding, stored client.Object) (exists bool, err error) {
	err = m.write(binding, "created", func(c client.Client) error { return c.Create(ctx, binding) })
	if !apierrors.IsAlreadyExists(err) {
		return false, err
	}
	return true, m.read(ctx, client.ObjectKeyFromObject(binding), stored)
}

func errAnotherRole(subject project.Subject, role string) error {
	return fmt.Errorf("%s is a member already, with the role %q: to change that, first run `member remove`", subject, role)
}
