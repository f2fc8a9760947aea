package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/chart"
	"glowpod.dev/guard/internal/project"
)

// projectOutline is a project as far as the person may see it.
type projectOutline struct {
	Name       string   `json:"name"`
	Namespaces []string `json:"namespaces"`
	// Members is nil where they were not counted.
	Members *int `json:"members,omitempty"`
	// Roles are the person's own, if the outline came from the guard.
	Roles []string `json:"yourRoles,omitempty"`
	// Partial means that the project has, or may have, more namespaces.
	Partial bool `json:"partial,omitempty"`
	// named means that the namespaces came from --namespace.
	named bool
}

var (
	errNoSuchProject = errors.New("there is no project")
	errProjectUnseen = errors.New("cannot see project")
)

func checkProjectName(name string) error {
	if !project.ValidName(name) {
		return fmt.Errorf("%q is no project's name: that is at most 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// projectOf reads a namespace's label as the guard does.
func projectOf(namespace *corev1.Namespace) string {
	return new(project.Cluster).ReadNamespace(namespace).Project
}

// findProjects returns all that the person may see: every project, or else their own.
func (p *plugin) findProjects(ctx context.Context) ([]projectOutline, error) {
	outlines, refusal := p.labelledProjects(ctx, client.HasLabels{project.Label})
	if apierrors.IsForbidden(refusal) {
		mine, err := p.ownProjects(ctx)
		if err != nil {
			return nil, errors.Join(refusal, err)
		}
		return mine, nil
	} else if refusal != nil {
		return nil, refusal
	}
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	var settings v1alpha1.ProjectList
	if err := c.List(ctx, &settings); !isUnreadable(err) && err != nil {
		return nil, err
	}
	for _, item := range settings.Items {
		if at, found := slices.BinarySearchFunc(outlines, item.Name, compareProjectName); !found {
			outlines = slices.Insert(outlines, at, projectOutline{Name: item.Name, Namespaces: []string{}})
		}
	}
	return outlines, nil
}

func compareProjectName(outline projectOutline, name string) int {
	return strings.Compare(outline.Name, name)
}

// findProject returns one project. The error is errNoSuchProject, or errProjectUnseen if the person cannot tell.
func (p *plugin) findProject(ctx context.Context, name string) (projectOutline, error) {
	outline := projectOutline{Name: name, Namespaces: []string{}}
	if err := checkProjectName(name); err != nil {
		return outline, err
	}
	found, refusal := p.labelledProjects(ctx, client.MatchingLabels{project.Label: name})
	switch {
	case len(found) > 0:
		return found[0], nil
	case refusal == nil:
		settings, err := p.projectSettings(ctx, name)
		if settings == nil && (err == nil || isUnreadable(err)) {
			err = fmt.Errorf("%w %q: see `kubectl glowpod project list`, or start it with `project create`", errNoSuchProject, name)
		}
		return outline, err
	case !apierrors.IsForbidden(refusal):
		return outline, refusal
	}
	mine, err := p.ownProjects(ctx)
	if at, found := slices.BinarySearchFunc(mine, name, compareProjectName); found {
		return mine[at], nil
	}
	if err == nil {
		err = errors.New("you have no role in a project of that name: see `kubectl glowpod project list`")
	}
	return outline, fmt.Errorf("%w %q: %w\n%w", errProjectUnseen, name, err, refusal)
}

// findProjectOrNamed lets someone who cannot find a project's namespaces name them.
func (p *plugin) findProjectOrNamed(ctx context.Context, name string) (projectOutline, error) {
	outline, err := p.findProject(ctx, name)
	named := slices.Compact(slices.Sorted(strings.SplitSeq(*p.connection.Namespace, ",")))
	if err == nil && *p.connection.Namespace != "" && !slices.Equal(named, outline.Namespaces) {
		return outline, fmt.Errorf("this acts on all of project %q (%s), and not on %s: leave --namespace out", name, project.List(outline.Namespaces), project.List(named))
	}
	if !errors.Is(err, errProjectUnseen) {
		return outline, err
	}
	if *p.connection.Namespace == "" {
		return outline, fmt.Errorf("%w\nIf you know its namespaces, name them all with --namespace a,b", err)
	}
	outline.Namespaces, outline.Partial, outline.named = named, true, true
	return outline, inParallel(p, "Reading namespaces", outline.Namespaces, func(namespace string) error {
		stored, err := p.readNamespace(ctx, namespace)
		if err == nil && projectOf(stored) != name {
			return fmt.Errorf("namespace %q is not in project %q", namespace, name)
		}
		return err
	})
}

// labelledProjects returns, sorted, the projects of the selected namespaces. It leaves out namespaces that are being deleted.
func (p *plugin) labelledProjects(ctx context.Context, selector client.ListOption) ([]projectOutline, error) {
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	var list corev1.NamespaceList
	if err := c.List(ctx, &list, selector); err != nil {
		return nil, err
	}
	cluster, err := p.protecting(ctx)
	if err != nil {
		return nil, err
	}
	namespaces := map[string][]string{}
	for i := range list.Items {
		if name := cluster.ReadNamespace(&list.Items[i]).Project; name != "" && list.Items[i].DeletionTimestamp == nil {
			namespaces[name] = append(namespaces[name], list.Items[i].Name)
		}
	}
	outlines := []projectOutline{}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		slices.Sort(namespaces[name])
		outlines = append(outlines, projectOutline{Name: name, Namespaces: namespaces[name]})
	}
	return outlines, nil
}

// protecting returns what tells a protected namespace that was labelled before the install, and so is in no project.
func (p *plugin) protecting(ctx context.Context) (*project.Cluster, error) {
	var stored corev1.ConfigMap
	if err := p.read(ctx, client.ObjectKey{Namespace: p.guardNamespace, Name: chart.Name}, &stored); err != nil {
		if apierrors.IsForbidden(err) {
			err = nil
		}
		return &project.Cluster{}, client.IgnoreNotFound(err)
	}
	settings, err := chart.ConfigIn(&stored)
	if err == nil {
		return settings.Cluster(), nil
	}
	p.warnOnce("going on without the list of protected namespaces: " + err.Error())
	return &project.Cluster{}, nil
}

// ownProjects asks the guard.
func (p *plugin) ownProjects(ctx context.Context) ([]projectOutline, error) {
	connection, err := p.restConfig()
	if err != nil {
		return nil, err
	}
	api, err := discovery.NewDiscoveryClientForConfig(connection)
	if err != nil {
		return nil, err
	}
	var list accessapi.MyProjectList
	result := api.RESTClient().Get().AbsPath(accessapi.Path, accessapi.MyProjects).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("the guard cannot say which projects are yours; it is down, in audit mode, or without the fill: %w", err)
	}
	body, _ := result.Raw() // the same error
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	outlines := []projectOutline{}
	for _, mine := range list.Items {
		outlines = append(outlines, projectOutline{Name: mine.Name, Namespaces: mine.NamespaceNames(), Roles: mine.Roles, Partial: mine.Partial})
	}
	return outlines, nil
}

// projectSettings returns the Project object, or nil if there is none.
func (p *plugin) projectSettings(ctx context.Context, name string) (*v1alpha1.Project, error) {
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	settings := &v1alpha1.Project{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, settings); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return settings, nil
}

// isUnreadable reports whether the person may not read a kind, or the guard has not installed it.
func isUnreadable(err error) bool { return apierrors.IsForbidden(err) || meta.IsNoMatchError(err) }
