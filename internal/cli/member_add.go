package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"

	"glowpod.dev/guard/internal/project"
)

type memberAdd struct {
	*plugin
	printing *genericclioptions.PrintFlags

	users, groups              []string
	project, role, clusterRole string
	cluster                    bool
}

func newMemberAdd(p *plugin) *cobra.Command {
	m := &memberAdd{plugin: p, printing: genericclioptions.NewPrintFlags("created").WithTypeSetter(scheme.Scheme)}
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
	flags := command.Flags()
	flags.StringVar(&m.project, "project", "", "the project to join")
	flags.BoolVar(&m.cluster, "cluster", false, "join the whole cluster")
	flags.StringArrayVar(&m.users, "user", nil, "the user to add, as Kubernetes sees them")
	flags.StringArrayVar(&m.groups, "group", nil, "the group to add, as Kubernetes sees it")
	flags.StringVar(&m.role, "role", "", "owner, member or read-only; with --cluster: owner, read-only or custom")
	flags.StringVar(&m.clusterRole, "cluster-role", "", "the ClusterRole for --cluster --role custom")
	p.addDryRun(command)
	m.printing.AddFlags(command)
	for _, pair := range [][]string{{"project", "cluster"}, {"user", "group"}} {
		command.MarkFlagsOneRequired(pair...)
		command.MarkFlagsMutuallyExclusive(pair...)
	}
	command.MarkFlagsMutuallyExclusive("project", "cluster-role")
	return command
}

func (m *memberAdd) run(ctx context.Context) error {
	kind, names := rbacv1.UserKind, m.users
	if len(m.groups) > 0 {
		kind, names = rbacv1.GroupKind, m.groups
	}
	if len(names) != 1 {
		return fmt.Errorf("a member is one user or group, so run this once for each of %q", names)
	}
	subject := project.Subject{Kind: kind, Name: names[0]}
	if err := subject.Validate(); err != nil {
		return err
	}
	if m.dryRun != "none" {
		m.printing.NamePrintFlags.Operation += " (dry run)"
	}
	printer, err := m.printing.ToPrinter()
	if err != nil {
		return err
	}
	add := m.addToProject
	if m.cluster {
		add = m.addToCluster
	}
	binding, err := add(ctx, subject, project.Role(m.role))
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%s is a member already; to change their role, first delete their binding in each namespace: %w", subject, err)
	} else if err != nil {
		return err
	}
	return printer.PrintObj(binding, m.Out)
}

func (m *memberAdd) addToProject(ctx context.Context, subject project.Subject, role project.Role) (project.Object, error) {
	if !project.ValidName(m.project) {
		return nil, fmt.Errorf("%q is no project's name: that is at most 63 lower-case letters, digits and inner hyphens", m.project)
	}
	if role.ClusterRole() == "" {
		return nil, fmt.Errorf("--role must be owner, member or read-only, not %q", role)
	}
	binding := project.NewBinding(m.project, *m.connection.Namespace, subject, role)
	if m.dryRun == "client" && binding.Namespace != "" {
		return binding, nil
	}
	clients, err := m.connect()
	if err != nil {
		return nil, err
	}
	if binding.Namespace == "" {
		if binding.Namespace, err = m.firstNamespace(ctx, clients); err != nil || m.dryRun == "client" {
			return binding, err
		}
	}
	return clients.RbacV1().RoleBindings(binding.Namespace).Create(ctx, binding, m.createOptions())
}

func (m *memberAdd) firstNamespace(ctx context.Context, clients kubernetes.Interface) (string, error) {
	list, err := clients.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: project.Label + "=" + m.project})
	if err != nil {
		return "", fmt.Errorf("could not find the project's namespaces, so name one with --namespace: %w", err)
	}
	for _, namespace := range list.Items {
		if namespace.DeletionTimestamp == nil {
			return namespace.Name, nil
		}
	}
	return "", fmt.Errorf("project %q has no namespace: check the name, or label one %s=%s", m.project, project.Label, m.project)
}

func (m *memberAdd) addToCluster(ctx context.Context, subject project.Subject, role project.Role) (project.Object, error) {
	clusterRole := role.ClusterWideRole()
	if role == project.Custom {
		clusterRole = m.clusterRole
	}
	if clusterRole == "" || (role != project.Custom && m.clusterRole != "") {
		return nil, errors.New("--cluster takes --role owner, --role read-only, or --role custom with --cluster-role")
	}
	binding := project.NewClusterBinding(subject, role, clusterRole)
	if m.dryRun == "client" {
		return binding, nil
	}
	clients, err := m.connect()
	if err != nil {
		return nil, err
	}
	return clients.RbacV1().ClusterRoleBindings().Create(ctx, binding, m.createOptions())
}

func (m *memberAdd) connect() (kubernetes.Interface, error) {
	config, err := m.restConfig()
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

func (m *memberAdd) createOptions() metav1.CreateOptions {
	options := metav1.CreateOptions{FieldManager: project.ManagedByGlowpod}
	if m.dryRun == "server" {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}
