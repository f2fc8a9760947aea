package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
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
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return m.run(command.Context()) },
	}
	m.scope.addTo(command, p)
	m.subjects.addTo(command)
	command.Flags().StringVar(&m.role, "role", "", "owner, member or read-only; with --cluster: owner, read-only or custom")
	command.Flags().StringVar(&m.clusterRole, "cluster-role", "", "the ClusterRole for --cluster --role custom")
	for _, flag := range []string{"user", "group", "cluster-role"} {
		completeFlag(command, flag, cobra.NoFileCompletions)
	}
	completeFlag(command, "role", m.scope.completeRoles)
	p.addWriteFlags(command)
	return command
}

func (m *memberAdd) run(ctx context.Context) error {
	subject, err := m.subjects.one()
	if err != nil {
		return err
	}
	if strings.HasPrefix(subject.Name, serviceaccount.ServiceAccountUsernamePrefix) {
		return fmt.Errorf("a service account cannot be a member: give it a RoleBinding, and label that %s=%s", project.ShareLabel, project.ShareWithProject)
	}
	if m.role == "" {
		return errors.New("give the member a --role")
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
	if role == project.Custom || m.clusterRole != "" {
		return fmt.Errorf("--role custom and --cluster-role are for --cluster: in a project, write a RoleBinding and label it %s=%s", project.ShareLabel, project.ShareWithProject)
	}
	if role.ClusterRole() == "" {
		return fmt.Errorf("--role must be owner, member or read-only, not %q", role)
	}
	binding, stored := project.NewBinding(m.scope.project, *m.connection.Namespace, subject, role), &rbacv1.RoleBinding{}
	if binding.Namespace == "" {
		binding.Namespace, err = m.firstNamespace(ctx)
	} else {
		err = m.checkHome(ctx, binding.Namespace)
	}
	if err != nil {
		return err
	}
	if exists, err := m.createUnlessStored(ctx, binding, stored, "created"); !exists || err != nil {
		if err == nil && m.dryRun != dryRunClient && binding.Annotations[project.StampAnnotation] == "" {
			m.warn(noGuard + "nothing copies this binding from " + binding.Namespace + " to the other namespaces: see `kubectl glowpod doctor`")
		}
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
	outline, err := m.findProject(ctx, m.scope.project)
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

// checkHome leaves a namespace that the person may not read to the guard.
func (m *memberAdd) checkHome(ctx context.Context, name string) error {
	if err := namespaceArgs(nil, []string{name}); err != nil || m.dryRun == dryRunClient {
		return err
	}
	if namespace, err := m.readNamespace(ctx, name); err == nil && projectOf(namespace) != m.scope.project {
		return fmt.Errorf("namespace %q is not in project %q: name one that is, or leave --namespace out", name, m.scope.project)
	}
	return nil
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
	if exists, err := m.createUnlessStored(ctx, binding, stored, "created"); !exists || err != nil {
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

func errAnotherRole(subject project.Subject, role string) error {
	return fmt.Errorf("%s is a member already, with the role %q: to change that, first run `member remove`", subject, role)
}
