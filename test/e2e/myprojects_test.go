package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
)

const myProjectsPath = "/apis/access.guard.glowpod.dev/v1alpha1/myprojects"

func (p *person) askGuard(path string) ([]byte, error) {
	return discovery.NewDiscoveryClientForConfigOrDie(p.config).RESTClient().Get().RequestURI(path).DoRaw(p.ctx)
}

func (p *person) ownNamespaces() string {
	p.t.Helper()
	body, err := p.askGuard(myProjectsPath)
	require.NoError(p.t, err)
	var list struct {
		Items []struct{ Namespaces []struct{ Name string } }
	}
	require.NoError(p.t, json.Unmarshal(body, &list))
	var names []string
	for _, item := range list.Items {
		for _, namespace := range item.Namespaces {
			names = append(names, namespace.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestMyProjects(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	other, elsewhere := c.env.project(1)
	kubectlGet := func(args string) string {
		return columnGap.ReplaceAllString(c.kubectl("", strings.Fields(c.say("get "+args))...), " | ")
	}
	require.Equal(t, c.say("NAME | ROLES | NAMESPACES\nPROJECT | owner | NS0,NS1\n"), kubectlGet("myprojects --as OWNER"))
	require.Equal(t, c.say("PROJECT | read-only | NS0,NS1\n"), kubectlGet("myproject PROJECT --no-headers --as READER"))
	require.Equal(t, "No resources found\n", kubectlGet("myprojects --as STRANGER"))
	require.Contains(t, kubectlGet("myprojects"), c.say("\nPROJECT | owner | NS0,NS1\n"))

	stranger, reader := c.as(c.say("STRANGER")), c.as(c.say("READER"))
	for _, name := range []string{c.project, "nowhere"} {
		_, err := stranger.askGuard(myProjectsPath + "/" + name)
		require.True(t, apierrors.IsNotFound(err), err)
	}
	for query, lists := range map[string]bool{
		"fieldSelector=metadata.name%3DPROJECT": true, "fieldSelector=metadata.name%3Dother": false, "labelSelector=a": false, "limit=500": true,
	} {
		body, err := reader.askGuard(myProjectsPath + "?" + c.say(query))
		require.NoError(t, err)
		require.Equal(t, lists, strings.Contains(string(body), c.project), query)
	}
	_, err := c.as("system:anonymous").askGuard(myProjectsPath)
	require.True(t, apierrors.IsForbidden(err), err)
	_, err = c.askGuard(myProjectsPath + "?watch=true")
	require.True(t, apierrors.IsMethodNotSupported(err), err)

	// Any binding counts, but only for its own namespace, and only in a project.
	team := unique("team")
	deployer := binding(c.namespaces[1], "deployer", "deployer", group(team), rbacv1.Subject{Kind: "ServiceAccount", Name: "ci"})
	deployer.RoleRef.Kind = "Role"
	c.create(binding(c.plainNamespace(), "outside", "edit", group(team)), deployer, member(other, elsewhere[0], team, "admin"))
	eventually(t, elsewhere[0], c.as(team).ownNamespaces)
	require.Equal(t, c.namespaces[1], c.as(c.say("system:serviceaccount:NS1:ci")).ownNamespaces())
	require.Empty(t, c.as(c.say("system:serviceaccount:NS0:ci")).ownNamespaces())
	require.JSONEq(t, c.say(`{"apiVersion":"access.guard.glowpod.dev/v1alpha1","kind":"MyProject","metadata":{"name":"PROJECT"},
		"roles":["Role/deployer"],"partial":true,"namespaces":[{"name":"NS1","roles":["Role/deployer"]}]}`),
		c.kubectl("", "get", "myproject", c.project, "-ojson", "--as=someone", "--as-group="+team))

	c.delete(member(c.project, c.namespaces[0], reader.name, ""))
	eventually(t, "", reader.ownNamespaces)
}
