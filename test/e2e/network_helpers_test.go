package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/api/v1alpha1"
)

const opens = "guard.glowpod.dev/opens"

// teamPolicy takes its spec as YAML.
func teamPolicy(t testing.TB, namespace, name, spec string) *networkingv1.NetworkPolicy {
	t.Helper()
	object := policy(namespace, name)
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &object.Spec))
	return object
}

// networkSettings takes spec.network as YAML.
func networkSettings(t testing.TB, project, network string) *v1alpha1.Project {
	t.Helper()
	object := settings(project)
	require.NoError(t, yaml.UnmarshalStrict([]byte(network), &object.Spec.Network))
	return object
}

// tryNetwork replaces a Project's network settings, or creates it with them.
func (p *person) tryNetwork(project, network string) error {
	p.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("[{op: add, path: /spec, value: {network: " + network + "}}]"))
	require.NoError(p.t, err)
	if err = p.Patch(p.ctx, settings(project), client.RawPatch(types.JSONPatchType, patch)); !apierrors.IsNotFound(err) {
		return err
	}
	return p.Create(p.ctx, networkSettings(p.t, project, network))
}

func (p *person) setNetwork(project, network string) {
	p.t.Helper()
	require.NoError(p.t, p.tryNetwork(project, network))
}

// admitted describes whom a namespace's isolation policy lets in beside its project and the default
// platform, or says "nobody" or "everyone".
func (e *env) admitted(namespace string) string {
	e.t.Helper()
	stored := policy(namespace, isolation)
	if !e.exists(stored) {
		return "everyone"
	}
	if len(stored.Spec.Ingress) == 0 {
		return "nobody"
	}
	var names []string
	for _, peer := range stored.Spec.Ingress[0].From[1:] {
		if peer.IPBlock != nil {
			names = append(names, peer.IPBlock.CIDR)
		} else {
			names = append(names, peer.NamespaceSelector.MatchExpressions[0].Values...)
		}
	}
	return strings.Join(slices.DeleteFunc(names, func(name string) bool {
		return strings.Contains(defaultIsolation, " "+name) || strings.Contains(defaultIsolation, "["+name)
	}), " ")
}

func (e *env) awaitAdmitted(namespace, want string) {
	e.t.Helper()
	eventually(e.t, want, func() string { return e.admitted(namespace) })
}

// egress lists, sorted, the selectors of the guard's policies that give pods egress in a namespace.
func (e *env) egress(namespace string) []string {
	e.t.Helper()
	var list networkingv1.NetworkPolicyList
	require.NoError(e.t, e.List(e.ctx, &list, client.InNamespace(namespace), client.MatchingLabels{managedBy: "glowpod-guard"}))
	var selectors []string
	for _, stored := range list.Items {
		if len(stored.Spec.Egress) > 0 {
			selectors = append(selectors, metav1.FormatLabelSelector(&stored.Spec.PodSelector))
		}
	}
	slices.Sort(selectors)
	return selectors
}

const allPods = "<none>"

func (e *env) awaitEgress(namespace string, want ...string) {
	e.t.Helper()
	eventually(e.t, want, func() []string { return e.egress(namespace) })
}
