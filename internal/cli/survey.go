package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/chart"
	"glowpod.dev/guard/internal/project"
)

// survey is what was read of some projects' bindings. A ClusterRoleBinding is one with no namespace.
type survey struct {
	cluster *project.Cluster
	// projects holds only the namespaces that could be read.
	projects []projectOutline
	bindings []*rbacv1.RoleBinding
	// unread are the other namespaces, and refusal is the cluster's answer for the first of them.
	unread  []string
	refusal error
}

// surveyProject reads the RoleBindings in each of a project's namespaces where the person may.
func (p *plugin) surveyProject(ctx context.Context, outline projectOutline) (*survey, error) {
	s, refusals := &survey{}, map[string]error{}
	var err error
	// One long answer is quicker than many short ones, if the person may ask for it.
	many := len(outline.Namespaces) > 8*parallelRequests
	if many {
		wanted := sets.New(outline.Namespaces...)
		s.bindings, err = p.roleBindings(ctx)
		s.bindings = slices.DeleteFunc(s.bindings, func(b *rbacv1.RoleBinding) bool { return !wanted.Has(b.Namespace) })
	}
	if !many || apierrors.IsForbidden(err) {
		var mu sync.Mutex
		err = inParallel(p, "Reading namespaces", outline.Namespaces, func(namespace string) error {
			bindings, err := p.roleBindings(ctx, client.InNamespace(namespace))
			mu.Lock()
			defer mu.Unlock()
			if s.bindings = append(s.bindings, bindings...); apierrors.IsForbidden(err) {
				refusals[namespace], err = err, nil
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(s.bindings, func(a, b *rbacv1.RoleBinding) int { return cmp.Compare(a.Namespace, b.Namespace) })
	if s.unread = sets.List(sets.KeySet(refusals)); len(s.unread) > 0 {
		s.refusal = fmt.Errorf("%w\nA project's owners may read its bindings; its other members may not", refusals[s.unread[0]])
	}
	outline.Namespaces = slices.DeleteFunc(slices.Clone(outline.Namespaces), func(namespace string) bool { return refusals[namespace] != nil })
	s.projects = []projectOutline{outline}
	s.cluster, err = p.clusterOf(ctx, s.bindings)
	return s, err
}

// surveyWholeProject is for a change, which must not go by a part of the project.
func (p *plugin) surveyWholeProject(ctx context.Context, outline projectOutline) (*survey, error) {
	if outline.Partial && !outline.named {
		return nil, fmt.Errorf("project %q has namespaces in which you have no role: ask one of its owners", outline.Name)
	}
	s, err := p.surveyProject(ctx, outline)
	if err != nil {
		return nil, err
	}
	return s, s.refusal
}

// surveyCluster reads every binding, or fails.
func (p *plugin) surveyCluster(ctx context.Context) (*survey, error) {
	_, stop := p.progress("Reading bindings", 1)
	defer stop()
	s := &survey{}
	var clusterWide []*rbacv1.RoleBinding
	var errs [3]error
	var reads sync.WaitGroup
	reads.Go(func() { s.bindings, errs[0] = p.roleBindings(ctx) })
	reads.Go(func() { clusterWide, errs[1] = p.clusterRoleBindings(ctx) })
	reads.Go(func() { s.projects, errs[2] = p.labelledProjects(ctx, client.HasLabels{project.Label}) })
	reads.Wait()
	err := cmp.Or(errs[:]...)
	if err == nil {
		s.cluster, err = p.clusterOf(ctx, s.bindings)
	}
	s.bindings = append(s.bindings, clusterWide...)
	return s, err
}

// surveyClusterWide reads only the ClusterRoleBindings.
func (p *plugin) surveyClusterWide(ctx context.Context) (*survey, error) {
	bindings, err := p.clusterRoleBindings(ctx)
	return &survey{cluster: &project.Cluster{}, bindings: bindings}, err
}

func (p *plugin) roleBindings(ctx context.Context, options ...client.ListOption) ([]*rbacv1.RoleBinding, error) {
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	var list rbacv1.RoleBindingList
	err = c.List(ctx, &list, options...)
	return pointersTo(list.Items), err
}

func (p *plugin) clusterRoleBindings(ctx context.Context) ([]*rbacv1.RoleBinding, error) {
	c, err := p.client()
	if err != nil {
		return nil, err
	}
	var list rbacv1.ClusterRoleBindingList
	err = c.List(ctx, &list)
	bindings := make([]*rbacv1.RoleBinding, len(list.Items))
	for i, b := range list.Items {
		bindings[i] = &rbacv1.RoleBinding{ObjectMeta: b.ObjectMeta, Subjects: b.Subjects, RoleRef: b.RoleRef}
	}
	return bindings, err
}

// clusterOf returns what reads the guard's marks on these bindings. Someone who may not read the
// cluster's ID takes it from the newest mark that the guard has vetted: it lets no other cluster's be written.
func (p *plugin) clusterOf(ctx context.Context, bindings []*rbacv1.RoleBinding) (*project.Cluster, error) {
	guard := serviceaccount.MakeUsername(p.guardNamespace, chart.Name)
	system, err := p.readNamespace(ctx, metav1.NamespaceSystem)
	if !apierrors.IsForbidden(err) {
		return &project.Cluster{ID: cmp.Or(system, &corev1.Namespace{}).UID, Guard: guard}, err
	}
	var id types.UID
	var newest string
	for _, b := range bindings {
		var mark string
		if read := new(project.Cluster).ReadBinding(b); read.Copy {
			mark = b.Annotations[project.OriginAnnotation]
		} else if read.Managed {
			mark = b.Annotations[project.StampAnnotation]
		}
		var origin project.Origin
		if (newest == "" || project.Newer(b.ResourceVersion, newest)) && json.Unmarshal([]byte(mark), &origin) == nil {
			id, newest = origin.Cluster, b.ResourceVersion
		}
	}
	return &project.Cluster{ID: id, Guard: guard}, nil
}
