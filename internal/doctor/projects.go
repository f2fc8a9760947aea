package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// projects is the cluster as a guard that had just started would see it.
type projects struct {
	store      *store.Store
	namespaces []corev1.Namespace
	// states, writes and problems are sorted by project. The last two cover the stores too.
	states       []*project.State
	writes       []Write
	problems     []project.Problem
	teamPolicies map[string][]*networkingv1.NetworkPolicy
}

func readProjects(ctx context.Context, clients kubernetes.Interface, cluster *project.Cluster) (*projects, error) {
	var (
		namespaces     *corev1.NamespaceList
		bindings       *rbacv1.RoleBindingList
		policies       *networkingv1.NetworkPolicyList
		settings       v1alpha1.ProjectList
		ciliumPolicies cilium.NetworkPolicyList
		hasCilium      bool
		reads          errgroup.Group
	)
	ifServed := func(err error) error {
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
	reads.Go(func() (err error) { namespaces, err = clients.CoreV1().Namespaces().List(ctx, all); return err })
	reads.Go(func() (err error) { bindings, err = clients.RbacV1().RoleBindings("").List(ctx, all); return err })
	reads.Go(func() (err error) {
		policies, err = clients.NetworkingV1().NetworkPolicies("").List(ctx, all)
		return err
	})
	reads.Go(func() error {
		return ifServed(getJSON(ctx, clients, "/apis/"+v1alpha1.GroupVersion.String()+"/projects", &settings))
	})
	reads.Go(func() error {
		err := getJSON(ctx, clients, "/apis/"+cilium.Group+"/v2/"+cilium.Resource, &ciliumPolicies)
		hasCilium = err == nil
		return ifServed(err)
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}

	for _, namespace := range namespaces.Items {
		if namespace.Name == metav1.NamespaceSystem {
			cluster.ID = namespace.UID
		}
	}
	p := &projects{store: store.Offline(cluster, hasCilium), namespaces: namespaces.Items, writes: []Write{}, teamPolicies: map[string][]*networkingv1.NetworkPolicy{}}
	for _, list := range []runtime.Object{namespaces, &settings, bindings, policies, &ciliumPolicies} {
		if err := meta.EachListItem(list, func(item runtime.Object) error { p.store.Put(item.(project.Object)); return nil }); err != nil {
			return nil, err
		}
	}
	for i, policy := range policies.Items {
		if !network.IsGuardName(policy.Name) {
			p.teamPolicies[policy.Namespace] = append(p.teamPolicies[policy.Namespace], &policies.Items[i])
		}
	}
	p.plan()
	return p, nil
}

const changed project.Change = "changed"

func (p *projects) plan() {
	var names []string
	p.store.Subscribe(func(name string, _ bool) { names = append(names, name) })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		state := p.store.State(name)
		if state.Exists() {
			p.states = append(p.states, state)
		}
		for _, problem := range state.Problems() {
			if problem.Message = name + ": " + problem.Message; problem.Reason == project.NotSpread {
				problem.Message += " See `kubectl glowpod member apply --project " + name + "`."
			}
			p.problems = append(p.problems, problem)
		}
		for _, write := range state.Plan() {
			if write.Change == project.Repaired {
				write.Change = changed // other settings, and not only damage, lead to that
			}
			if write.Change != project.Settled { // that comes in its own time, and changes no access
				p.writes = append(p.writes, Write{name, write.Ref, write.Change})
			}
		}
	}
}

func (e *exam) checkWrites(_ context.Context, n *notes) error {
	counts, touched := map[string]int{}, []string{}
	for _, write := range e.writes {
		counts[fmt.Sprintf("%s %s", write.Kind, write.Change)]++
		touched = append(touched, write.Project)
	}
	var summary []string
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, fmt.Sprintf("%s: %d", what, counts[what]))
	}
	where, what := project.List(slices.Compact(touched)), strings.Join(summary, ", ")
	switch {
	case len(e.writes) == 0:
		n.add(OK, "The guard has nothing to write.")
	case e.enforces():
		n.add(Warning, "The guard has yet to write, for %s: %s. If these stay, its log says why.", where, what)
	case slices.ContainsFunc(e.writes, func(write Write) bool { return write.Change == project.Removed }):
		n.add(Warning, "The guard would remove access or isolation. It would write, for %s: %s.", where, what)
	default:
		n.add(OK, "The guard would write, for %s: %s.", where, what)
	}
	return nil
}

func isNetworkProblem(problem project.Problem) bool {
	return problem.Reason == project.Widened || problem.Reason == project.TooManySelectors
}

// checkProjects reports gaps and clashes, and labels that put a namespace into no project.
func (e *exam) checkProjects(_ context.Context, n *notes) error {
	for _, problem := range e.problems {
		if problem.Reason == project.NotSpread {
			n.add(Warning, "%s", problem.Message) // nobody loses access by it
		} else if !isNetworkProblem(problem) {
			n.add(Problem, "%s", problem.Message)
		}
	}
	for _, state := range e.states {
		if state.Settings == nil {
			continue
		}
		// Only the running guard knows of these.
		for _, condition := range state.Settings.Status.Conditions {
			if condition.Reason == string(project.WriteRefused) && e.installed {
				n.add(Problem, "%s: %s", state.Project, condition.Message)
			}
		}
		for _, guest := range network.Of(state.Settings).AllowFromProjects {
			if !e.store.Exists(guest) {
				n.add(Warning, "%s: its allow list names %s, which is no project. Correct the name, or run `kubectl glowpod network disallow %[1]s %[2]s`.", state.Project, guest)
			}
		}
	}
	for _, namespace := range e.namespaces {
		if label := namespace.Labels[project.Label]; label != e.store.Namespace(namespace.Name).Project {
			why := "that is no DNS-1123 label"
			if e.store.Cluster.Protects(namespace.Name) {
				why = "the namespace is protected"
			}
			n.add(Warning, "Namespace %s is in no project, though it has %s=%s: %s. Correct or remove the label.", namespace.Name, project.Label, label, why)
		}
	}
	n.otherwise("Projects: %d, with no gap or clash.", len(e.states))
	return nil
}

func (e *exam) checkWidening(_ context.Context, n *notes) error {
	for _, problem := range e.problems {
		if isNetworkProblem(problem) {
			n.add(Problem, "%s", problem.Message)
		}
	}
	var reasoned []string
	for _, state := range e.states {
		for _, namespace := range state.NamespaceNames() {
			for _, widening := range state.Policies[namespace].Widenings(state.Boundary()) {
				if widening.Reason != "" {
					reasoned = append(reasoned, namespace+"/"+widening.Ref.Name)
				}
			}
		}
	}
	if len(reasoned) > 0 {
		n.add(OK, "Open on purpose, by the annotation %s: %s.", network.OpensAnnotation, project.List(reasoned))
	}
	n.otherwise("No policy opens what its project keeps closed.")
	return nil
}
