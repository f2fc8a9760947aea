package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const ciliumModule = "github.com/cilium/cilium@v1.20.6"

// ciliumDefinition returns the path of Cilium's own CRD.
func ciliumDefinition(t *testing.T) string {
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", ciliumModule)
	download.Dir = t.TempDir() // outside this module, whose go.sum it would change
	out, err := download.Output()
	require.NoError(t, err, "%s", out)
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(out, &module))
	return filepath.Join(module.Dir, "pkg/k8s/apis/cilium.io/client/crds/v2/ciliumnetworkpolicies.yaml")
}

func testCilium(t *testing.T, e *env) {
	const (
		ours     = "ciliumnetworkpolicy/glowpod-allow-cluster-entities"
		entities = `[{"egress":[{"toEntities":["kube-apiserver","host","remote-node"]}],"endpointSelector":`
		notWeb   = entities + `{"matchExpressions":[{"key":"app","operator":"NotIn","values":["web"]}]}}]`
		theirs   = `{"apiVersion":"cilium.io/v2","kind":"CiliumNetworkPolicy","metadata":{"name":"fqdn"},
			"spec":{"endpointSelector":{"matchLabels":{"app":"web"}},"egress":[{"toFQDNs":[{"matchName":"example.com"}]}]}}`
	)
	rules := func(namespace string) func() string {
		return func() string {
			out, _ := e.cluster.Kubectl(e.ctx, "", "get", ours, "-n", namespace, "--ignore-not-found", "-o=jsonpath={.spec}{.specs}") // an error shows in out
			return out
		}
	}
	project, namespaces := e.project(1)
	home, definition := namespaces[0], ciliumDefinition(t)
	e.kubectl("", "create", "-f", definition)
	eventually(t, entities+"{}}]", rules(home))

	joining := e.plainNamespace()
	e.move(joining, project)
	require.JSONEq(t, entities+"{}}]", rules(joining)())
	e.awaitFilled(joining)
	e.move(joining, "")
	eventually(t, "", rules(joining))

	e.kubectl(theirs, "create", "-n", home, "-f-")
	eventually(t, notWeb, rules(home))
	e.awaitEgress(home, "app notin (web)")
	e.kubectl("", "patch", ours, "-n", home, "--type=merge", `-p={"spec":{"endpointSelector":{},"ingress":[{"fromEntities":["all"]}]}}`)
	eventually(t, notWeb, rules(home))

	// A guard that planned before it had read the team's policy would open it.
	before := get(e, policy(home, metadata)).ResourceVersion
	require.NoError(t, e.cluster.Guard.Stop())
	e.kubectl("", "delete", ours, "-n", home)
	require.NoError(t, e.cluster.Guard.Start(e.ctx))
	require.NoError(t, e.cluster.AwaitAdmission(e.ctx))
	eventually(t, notWeb, rules(home))
	require.Equal(t, before, get(e, policy(home, metadata)).ResourceVersion)

	e.kubectl("", "delete", "-f", definition)
	e.awaitEgress(home, allPods)
	e.project(1)
	e.kubectl("", "create", "-f", definition)
	eventually(t, entities+"{}}]", rules(home))
}
