package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/check"
)

// verdictOf runs a command whose exit code is an answer.
func (e *env) verdictOf(stdin, arguments string) (out string, code int) {
	e.t.Helper()
	out, err := e.cluster.Kubectl(e.ctx, stdin, strings.Fields("glowpod "+arguments)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return out, exit.ExitCode()
	}
	require.NoError(e.t, err)
	return out, 0
}

func admittingAll(object *networkingv1.NetworkPolicy) *networkingv1.NetworkPolicy {
	object.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{}}
	return object
}

func TestCheckAgreesWithTheCluster(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project := unique("p")
	home, plain := project+"-a", unique("n")
	withNetwork := func(network v1alpha1.Network) client.Object {
		object := settings(unique("p"))
		object.Spec.Network = network
		return object
	}
	objects := []client.Object{
		namespace(home, project), namespace(plain, ""), namespace("kube-"+project, project), namespace(unique("n"), "Bad_Name"),
		labelled(namespace(unique("n"), project), enforce, "privileged"),
		withNetwork(v1alpha1.Network{Isolation: "Open"}), withNetwork(v1alpha1.Network{AllowFromCIDRs: []string{"10.0.0.1/8"}}),
		withNetwork(v1alpha1.Network{AllowFromProjects: strings.Fields(strings.Repeat("a ", 21))}), settings("cnpg", "system"),
		member(project, home, "bob", "edit"), member(project, plain, "bob", "edit"), member(project, home, "ann", "cluster-admin"),
		binding(home, memberName(project, "eve"), "view", user("Eve")), labelled(member(project, home, "joe", "view"), roleLabel, "owner"),
		sharedBinding(home, "ci", "edit", user("ci")), sharedBinding(home, "root", "cluster-admin", user("ci")), binding(home, "plain", "view", user("ci")),
		clusterBinding("glowpod-member-"+hash("User", project), "view", user(project)), clusterBinding("glowpod-member-"+project, "view", user("bob")),
		admittingAll(policy(home, "all")), admittingAll(policy(plain, "all")), annotated(admittingAll(policy(home, "reasoned")), "guard.glowpod.dev/opens", "why"),
	}
	var input strings.Builder
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, e.Scheme())
		require.NoError(t, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		require.NoError(t, json.NewEncoder(&input).Encode(object))
	}
	out, code := e.verdictOf(input.String(), "check -f- -ojson --kubeconfig=/none")
	require.Equal(t, 1, code, out)
	var report check.Report
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.Equal(t, 13, report.Refused)

	for i, object := range objects {
		findings := map[check.Verdict][]check.Finding{}
		for _, finding := range report.Findings {
			if finding.Line == i+1 {
				findings[finding.Verdict] = append(findings[finding.Verdict], finding)
			}
		}
		marks := func() int {
			// Those that the API server adds, and the guard's own records, go unreported.
			delete(object.GetLabels(), "kubernetes.io/metadata.name")
			delete(object.GetLabels(), fillingLabel)
			delete(object.GetAnnotations(), "guard.glowpod.dev/moved-by")
			delete(object.GetAnnotations(), stamp)
			return len(object.GetLabels()) + len(object.GetAnnotations())
		}
		sent, err := marks(), e.Create(e.ctx, object)
		require.Equal(t, err != nil, len(findings[check.Refused]) > 0, "%s: %v", object.GetName(), err)
		require.Equal(t, marks() > sent, len(findings[check.Patched]) > 0, object.GetName())
		for _, refusal := range findings[check.Refused] {
			require.ErrorContains(t, err, refusal.Message)
		}
	}
}
