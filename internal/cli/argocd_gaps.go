package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/project"
)

// argoCDGaps is where Argo CD's permissions are wider than the projects'.
type argoCDGaps struct {
	Outsiders   []argoCDOutsider `json:"outsiders"`
	AppProjects []argoCDSpan     `json:"appProjects"`
}

type argoCDOutsider struct {
	Project    string   `json:"project"`
	Who        string   `json:"who"`
	AppProject string   `json:"appProject"`
	Can        string   `json:"can"`
	Namespaces []string `json:"namespaces"`
}

type argoCDSpan struct {
	AppProject string   `json:"appProject"`
	Projects   []string `json:"projects"`
}

func newArgoCDGaps(p *plugin) *cobra.Command {
	var prefixes []string
	var clusterName string
	command := &cobra.Command{
		Use:     "gaps",
		Short:   "List who can change a project through Argo CD without being its member",
		Long:    "List who can change a project through Argo CD without being its member, and the AppProjects that reach several projects.\nIt looks at each Argo CD in the cluster, or at the one in --namespace.",
		Example: "  kubectl glowpod argocd gaps --subject-prefix oidc:",
		Args:    cobra.NoArgs,
	}
	format := addOutput(command, formatTable, formatJSON, formatYAML, formatCSV)
	command.Flags().StringArrayVar(&prefixes, "subject-prefix", nil, "what Kubernetes puts before the names that Argo CD sees, such as oidc:; may be repeated")
	command.Flags().StringVar(&clusterName, "cluster-name", "in-cluster", "what Argo CD calls the cluster that it runs in")
	command.RunE = func(c *cobra.Command, _ []string) error {
		gaps, err := findArgoCDGaps(c.Context(), p, clusterName, prefixes)
		if err != nil {
			return err
		}
		outsiders := table{columns: []string{"PROJECT", "WHO", "APPPROJECT", "CAN", "NAMESPACES"}}
		for _, o := range gaps.Outsiders {
			namespaces := project.List(o.Namespaces)
			if *format == formatCSV {
				namespaces = strings.Join(o.Namespaces, " ")
			}
			outsiders.add(o.Project, o.Who, o.AppProject, o.Can, namespaces)
		}
		if *format == formatTable && len(gaps.Outsiders) == 0 {
			_, err = fmt.Fprintln(p.Out, "Only members can change a project through Argo CD.")
		} else {
			err = printResult(p.Out, *format, gaps, outsiders)
		}
		if err != nil || *format != formatTable || len(gaps.AppProjects) == 0 {
			return err
		}
		spans := table{columns: []string{"APPPROJECT", "REACHES THE PROJECTS"}}
		for _, span := range gaps.AppProjects {
			spans.add(span.AppProject, project.List(span.Projects))
		}
		_, _ = fmt.Fprintln(p.Out)
		return spans.print(p.Out)
	}
	return command
}

func findArgoCDGaps(ctx context.Context, p *plugin, clusterName string, prefixes []string) (*argoCDGaps, error) {
	reader, err := p.argoCDReader()
	if err != nil {
		return nil, err
	}
	reader.ClusterName = clusterName
	appProjects, err := reader.AppProjects(ctx, *p.connection.Namespace)
	if err != nil {
		return nil, err
	}
	if len(appProjects) == 0 {
		return nil, errors.New("found no AppProject. Run this against the cluster where Argo CD is installed; if you passed --namespace, check it")
	}
	homes := map[string][]argocd.AppProject{}
	for _, appProject := range appProjects {
		homes[appProject.Namespace] = append(homes[appProject.Namespace], appProject)
	}
	tenants, err := readArgoCDTenants(ctx, p, prefixes)
	if err != nil {
		return nil, err
	}
	gaps := &argoCDGaps{Outsiders: []argoCDOutsider{}, AppProjects: []argoCDSpan{}}
	for _, home := range slices.Sorted(maps.Keys(homes)) {
		if err := gaps.add(ctx, reader, homes[home], tenants); err != nil {
			return nil, fmt.Errorf("the Argo CD in namespace %s: %w", home, err)
		}
	}
	slices.SortStableFunc(gaps.Outsiders, func(a, b argoCDOutsider) int {
		return cmp.Or(strings.Compare(a.Project, b.Project), strings.Compare(a.Who, b.Who))
	})
	return gaps, ctx.Err()
}

// add looks at one Argo CD. It leaves out a route that opens no namespace beyond those before it.
func (g *argoCDGaps) add(ctx context.Context, reader argocd.Reader, appProjects []argocd.AppProject, tenants *argoCDTenants) error {
	home := appProjects[0].Namespace
	source, err := reader.Source(ctx, home)
	if err != nil {
		return err
	}
	policy, err := argocd.Load(ctx, source)
	if err != nil {
		return err
	}
	deployers, err := reader.Deployers(ctx, source.Projects)
	if err != nil {
		return err
	}
	settings, err := reader.ConfigMap(ctx, home, "argocd-cm")
	if err != nil {
		return err
	}
	namespaces := slices.Sorted(maps.Keys(tenants.projectOf))
	reach := reader.Reach(source.Projects, namespaces)
	for _, name := range slices.Sorted(maps.Keys(reach)) {
		if reached := tenants.byProject(reach[name]); len(reached) > 1 {
			g.AppProjects = append(g.AppProjects, argoCDSpan{home + "/" + name, slices.Sorted(maps.Keys(reached))})
		}
	}
	listed := sets.New[[2]string]()
	for _, route := range policy.Routes(reach, deployers, namespaces) {
		if route.Who == "admin" && settings != nil && settings.Data["admin.enabled"] == "false" {
			continue
		}
		open := slices.DeleteFunc(slices.Clone(route.Namespaces), func(namespace string) bool {
			key := [2]string{route.Who, namespace}
			defer listed.Insert(key)
			return listed.Has(key) || tenants.writers.Has([2]string{route.Who, tenants.projectOf[namespace]}) || tenants.writers.Has([2]string{route.Who, ""})
		})
		for name, inside := range tenants.byProject(open) {
			g.Outsiders = append(g.Outsiders, argoCDOutsider{name, route.Who, home + "/" + route.AppProject, route.Request.String(), inside})
		}
	}
	return nil
}

// argoCDTenants is what the cluster says of its projects.
type argoCDTenants struct {
	projectOf map[string]string
	// writers holds a name as Argo CD would see it, and a project that it may change, or "" for all.
	writers sets.Set[[2]string]
}

func (t *argoCDTenants) byProject(namespaces []string) map[string][]string {
	grouped := map[string][]string{}
	for _, namespace := range namespaces {
		grouped[t.projectOf[namespace]] = append(grouped[t.projectOf[namespace]], namespace)
	}
	return grouped
}

func readArgoCDTenants(ctx context.Context, p *plugin, prefixes []string) (*argoCDTenants, error) {
	live, err := p.client()
	if err != nil {
		return nil, err
	}
	var namespaces corev1.NamespaceList
	var bindings rbacv1.RoleBindingList
	var clusterBindings rbacv1.ClusterRoleBindingList
	if err := errors.Join(live.List(ctx, &namespaces, client.HasLabels{project.Label}), live.List(ctx, &bindings), live.List(ctx, &clusterBindings)); err != nil {
		return nil, err
	}
	t, cluster := &argoCDTenants{projectOf: map[string]string{}, writers: sets.New[[2]string]()}, &project.Cluster{}
	for i := range namespaces.Items {
		if namespace := cluster.ReadNamespace(&namespaces.Items[i]); namespace.Project != "" {
			t.projectOf[namespace.Name] = namespace.Project
		}
	}
	add := func(name string, subjects []rbacv1.Subject) {
		for _, subject := range subjects {
			for _, prefix := range append([]string{""}, prefixes...) {
				if subject.Kind != rbacv1.ServiceAccountKind {
					t.writers.Insert([2]string{strings.TrimPrefix(subject.Name, prefix), name})
				}
			}
		}
	}
	for i := range bindings.Items {
		b := cluster.ReadBinding(&bindings.Items[i])
		if name, role := t.projectOf[b.Namespace], project.RoleOf(b.RoleRef); name != "" && b.Managed && (b.Shared || b.Project == name) && (role == project.Owner || role == project.Editor) {
			add(name, b.Subjects)
		}
	}
	for _, b := range clusterBindings.Items {
		if strings.HasPrefix(b.Name, project.ClusterMemberPrefix) && b.RoleRef.Name == "cluster-admin" {
			add("", b.Subjects)
		}
	}
	return t, nil
}
