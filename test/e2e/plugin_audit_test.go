package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podWithTheGuardsLog stands in for a kubelet, and returns the namespace of a pod whose log is the guard's.
func (e *env) podWithTheGuardsLog() string {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		log, err := os.ReadFile(e.cluster.Guard.Log)
		assert.NoError(e.t, err)
		_, _ = w.Write(log)
	}))
	e.t.Cleanup(kubelet.Close)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: unique("node")}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}
	guard := labelled(pod(e.plainNamespace()), "app.kubernetes.io/name", "glowpod-guard")
	guard.Spec.NodeName = node.Name
	e.create(node, guard)
	e.t.Cleanup(func() { e.delete(node) })
	return guard.Namespace
}

func TestPluginAudit(t *testing.T) {
	t.Parallel()
	c := newCast(shared(t), 2)
	local := c.adminOf(c.namespaces[0])
	c.fails("member add --project PROJECT --user bob --role member -n NS0 --as "+local.name, "[grant]")
	c.succeeds("member add --project PROJECT --user bob --role member --as OWNER")
	eventually(t, 2, func() int {
		return len(c.logged(func(l line) bool { return l.Project == c.project && l.Subject == "User:bob" }))
	})

	c.fails("member add --project PROJECT --user bob --role owner", "is a member already")
	boss, plain := unique("boss"), c.plainNamespace()
	for _, line := range []string{
		"member add --cluster --role owner --user " + boss, "member remove --cluster --user " + boss,
		"namespace add --project PROJECT " + plain, "namespace remove " + plain, "network open PROJECT",
	} {
		c.succeeds(line)
	}
	told := c.succeeds("audit --by admin -f " + c.cluster.Guard.Log).out
	for _, want := range []string{
		"asked to add User:" + boss + " as cluster owner", "asked to remove User:" + boss + " as cluster owner",
		"asked to put namespace " + plain + " into project PROJECT", "asked to take namespace " + plain + " out of project PROJECT",
		"asked to create Project PROJECT: isolation Project -> None",
	} {
		require.Contains(t, told, c.say(" | "+want+"\n"))
	}

	pods := c.podWithTheGuardsLog()
	for _, source := range []string{"-f " + c.cluster.Guard.Log, "--guard-namespace " + pods} {
		history := c.succeeds("audit --project PROJECT --user bob " + source).out
		require.Contains(t, history, c.say(local.name+" | PROJECT | denied: asked to add User:bob as member in NS0: [grant] "))
		// A slow machine may tell it as two changes.
		require.Contains(t, history, c.say("OWNER | PROJECT | added User:bob as member in NS"))
		require.NotContains(t, history, c.say("READER"))
		require.NotContains(t, history, "as owner")
		require.NotContains(t, c.succeeds("audit --by OWNER "+source).out, "denied")
	}
	c.fails("audit --guard-namespace NS0", `the guard has no pods in namespace "NS0"`)
	for _, who := range []string{"OWNER", "READER", "STRANGER"} {
		c.fails("audit --as "+who, `cannot list resource "pods"`)
	}
}
