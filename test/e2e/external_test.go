package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/sys/atomicwriter"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/test/cluster"
	"glowpod.dev/guard/test/pki"
)

// outside is a split cluster whose API server has a client certificate, and whose guard is outside it.
type outside struct {
	*env
	kubeconfig string
	// tunnel carries the guard's connections to the API server.
	tunnel            *tunnel
	guardCA, clientCA pki.Pair
	clusterCA         []byte
}

func TestTheGuardRunsFromOutside(t *testing.T) {
	o := newOutside(t)
	for _, step := range []struct {
		name string
		run  func(*outside)
	}{
		{"install", (*outside).installChart},
		{"an invite through a proxy", (*outside).leavesNothingBehind},
		{"join", (*outside).joinSplitCluster},
		{"the main job", (*outside).startAndWork},
		{"only the API server may call", (*outside).refusesOtherCallers},
		{"renewal", (*outside).renews},
		{"CA rotation", (*outside).followsRotation},
		{"a cluster that cannot be joined", (*outside).explainsAnUnfitCluster},
		{"withdrawal", (*outside).isWithdrawn},
	} {
		require.True(t, t.Run(step.name, func(t *testing.T) {
			o.env = o.in(t)
			step.run(o)
		}))
	}
}

func newOutside(t *testing.T) *outside {
	o := &outside{kubeconfig: filepath.Join(t.TempDir(), "guard.kubeconfig"), guardCA: pki.NewCA(t, "guard"), clientCA: pki.NewCA(t, "clients")}
	dir, caller := t.TempDir(), o.clientCA.Issue(t, "kube-apiserver")
	replaceFile(t, filepath.Join(dir, "webhooks"), fmt.Appendf(nil, `users: [{name: "*", user: {client-certificate-data: %s, client-key-data: %s}}]`,
		base64.StdEncoding.EncodeToString(caller.CertPEM), base64.StdEncoding.EncodeToString(caller.KeyPEM)))
	admission := []byte("apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n")
	for _, plugin := range []string{"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"} {
		admission = fmt.Appendf(admission, "- {name: %s, configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %q}}\n", plugin, filepath.Join(dir, "webhooks"))
	}
	replaceFile(t, filepath.Join(dir, "admission"), admission)

	o.env = privateWith(t, cluster.Options{APIServerFlags: map[string]string{"admission-control-config-file": filepath.Join(dir, "admission")}})
	o.clusterCA, o.tunnel = o.cluster.Admin.CAData, newTunnel(t, o.cluster.Admin.Host)
	return o
}

func replaceFile(t testing.TB, path string, text []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, atomicwriter.WriteFile(path, text, 0o600))
}

func (o *outside) serveAs(path string, pair pki.Pair) {
	replaceFile(o.t, o.cluster.Path(path+".key"), pair.KeyPEM)
	replaceFile(o.t, o.cluster.Path(path+".crt"), pair.CertPEM)
}

func (o *outside) publish(mode string, cas ...[]byte) {
	text := fmt.Sprintf("clusters: [{cluster: {certificate-authority-data: %s, extensions: [{name: example.com/mode, extension: %s}]}}]",
		base64.StdEncoding.EncodeToString(slices.Concat(cas...)), mode)
	require.NoError(o.t, o.merge(clusterInfo(), fmt.Sprintf(`{"data":{"kubeconfig":%q}}`, text)))
}

func (o *outside) invited() invitation {
	i := o.invite()
	i.Server = o.tunnel.Addr().String()
	return i
}

var splitNames = []string{"--client-ca-extension=example.com/mode", "--client-ca-configmap=clients"}

func (o *outside) joins(i invitation) {
	out, err := o.joinBy(i, o.kubeconfig, splitNames...)
	require.NoError(o.t, err, out)
}

func (o *outside) logs(message string) int {
	return strings.Count(string(fileBytes(o.t, o.cluster.Guard.Log)), message)
}

// works does the main job, and checks that the fill made it complete on return.
func (o *outside) works() {
	project, namespaces := o.project(1)
	owner := o.owner(project, namespaces)
	joining := o.plainNamespace()
	o.move(joining, project)
	o.hasAccess(project, owner.name, []string{joining}, "admin copy")
	require.Contains(o.t, o.contents(joining), "glowpod-project-isolation")
	refusedBy(o.t, owner.Create(o.ctx, binding(joining, "glowpod-project-mine", "view", user("bob"))), "binding-name")
	require.True(o.t, o.cluster.Guard.Running())
}

func (o *outside) installChart() {
	o.inviteFails("the guard is not installed in this cluster")
	replaceFile(o.t, o.cluster.Path("guard-ca.crt"), o.guardCA.CertPEM)
	require.NoError(o.t, o.cluster.InstallExternal(o.ctx, o.cluster.Path("guard-ca.crt")))
	require.Empty(o.t, o.kubectl("", "get", "deployments,poddisruptionbudgets,resourcequotas", "--all-namespaces", "--output=name"))
}

// inviteObjects lists what invites have made.
func (o *outside) inviteObjects() string {
	return o.kubectl("", "get", "secrets,configmaps,roles,rolebindings", "--all-namespaces", "--selector=app.kubernetes.io/managed-by=glowpod-invite", "--output=name")
}

func (o *outside) leavesNothingBehind() {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: o.tunnel.target})
	var err error
	proxy.Transport, err = rest.TransportFor(o.cluster.Admin)
	require.NoError(o.t, err)
	server := httptest.NewUnstartedServer(proxy)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	replaceFile(o.t, o.cluster.Path("proxy-ca.crt"), certificateOf(server))
	through := []string{"--server", server.URL, "--certificate-authority", o.cluster.Path("proxy-ca.crt")}

	o.inviteFails("is a proxy that puts its own credential in the token's place", through...)
	require.Empty(o.t, o.inviteObjects())
	_, notes := o.inviteOutput()
	require.Contains(o.t, notes, "Warning: anyone can now read the cluster's address and CA")

	before := o.inviteObjects()
	o.inviteFails("the CA in kube-public/cluster-info does not verify "+server.URL, through...)
	require.Equal(o.t, before, o.inviteObjects())
	_, notes = o.inviteOutput()
	require.NotContains(o.t, notes, "Warning")
}

func (o *outside) joinSplitCluster() {
	o.joins(o.invited())
	require.Equal(o.t, o.clusterCA, fileBytes(o.t, o.kubeconfig+".client-ca.crt"))

	o.publish("legacy", o.clusterCA, pki.NewCA(o.t, "stranger").CertPEM)
	_, notes := o.inviteOutput()
	require.Contains(o.t, notes, `Warning: cluster-info holds the CA "CN=stranger"`)
	require.Equal(o.t, 1, strings.Count(notes, "Warning"))

	o.publish("both", o.clusterCA)
	o.joinFails(`extension "example.com/mode" must be legacy or split`, o.invited(), o.kubeconfig, splitNames...)
	o.publish("split", o.clusterCA)
	i := o.invited()
	o.joinFails("the cluster is split: the client CA was not found", i, o.kubeconfig, splitNames...)

	o.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "clients"}, Data: map[string]string{"ca.crt": string(o.clientCA.CertPEM)}})
	o.kubectl("", strings.Fields("-n kube-public create role clients --verb=get --resource=configmaps --resource-name=clients")...)
	o.kubectl("", strings.Fields("-n kube-public create rolebinding clients --role=clients --user=system:anonymous")...)
	o.awaitAnonymousRead("clients", true)
	o.joins(i)
	require.Equal(o.t, o.clientCA.CertPEM, fileBytes(o.t, o.kubeconfig+".client-ca.crt"))
}

func (o *outside) awaitAnonymousRead(configMap string, want bool) {
	anonymous := o.as("system:anonymous")
	eventually(o.t, want, func() bool {
		return anonymous.Get(o.ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: configMap}, &corev1.ConfigMap{}) == nil
	})
}

func (o *outside) startAndWork() {
	guard := o.cluster.Guard
	guard.Flags = append(guard.Flags, "--kubeconfig="+o.kubeconfig, "--token-renew-interval=1s", "--client-ca-file="+o.kubeconfig+".client-ca.crt")
	require.ErrorContains(o.t, guard.Start(o.ctx), "--client-ca-file and --client-name go together")
	guard.Flags = append(guard.Flags, "--client-name=kube-apiserver")
	o.serveAs("serving/tls", o.guardCA.Issue(o.t, "guard", "127.0.0.1"))
	require.ErrorContains(o.t, guard.Start(o.ctx), "lacks the name "+cluster.ServerName)

	o.serveAs("serving/tls", o.guardCA.Issue(o.t, "guard", "127.0.0.1", cluster.ServerName))
	require.NoError(o.t, guard.Start(o.ctx))
	require.NoError(o.t, o.cluster.AwaitAdmission(o.ctx))
	o.works()
}

// call returns the status with which the guard answers an empty review.
func (o *outside) call(path string, as ...tls.Certificate) int {
	roots := x509.NewCertPool()
	roots.AddCert(o.guardCA.Leaf)
	caller := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: as}}}
	answer, err := caller.Post(fmt.Sprintf("https://127.0.0.1:%d%s", o.cluster.Guard.Port, path), "application/json", strings.NewReader("{}"))
	require.NoError(o.t, err)
	require.NoError(o.t, answer.Body.Close())
	return answer.StatusCode
}

func (o *outside) refusesOtherCallers() {
	next := pki.NewCA(o.t, "next clients")
	apiServer, byNextCA := o.clientCA.Issue(o.t, "kube-apiserver").Certificate, next.Issue(o.t, "kube-apiserver").Certificate
	for _, path := range []string{"/mutate", "/validate", "/barrier"} {
		require.Equal(o.t, http.StatusOK, o.call(path, apiServer))
		require.Equal(o.t, http.StatusForbidden, o.call(path))
		require.Equal(o.t, http.StatusForbidden, o.call(path, o.clientCA.Issue(o.t, "system:node:a").Certificate))
		require.Equal(o.t, http.StatusForbidden, o.call(path, byNextCA))
	}
	require.Positive(o.t, o.logs("cn=system:node:a is not in the allowed list"))
	require.Equal(o.t, http.StatusUnauthorized, o.call("/apis/access.guard.glowpod.dev/v1alpha1/fills", apiServer))

	published := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "clients"}}
	require.NoError(o.t, o.merge(published, fmt.Sprintf(`{"data":{"ca.crt":%q}}`, slices.Concat(o.clientCA.CertPEM, next.CertPEM))))
	eventually(o.t, http.StatusOK, func() int { return o.call("/validate", byNextCA) })
}

func (o *outside) renews() {
	o.kubectl("", "delete", "secrets", "-n", metav1.NamespaceSystem, "--selector=app.kubernetes.io/managed-by=glowpod-invite")
	for range 2 {
		old := joinedConfig(o.t, o.kubeconfig).BearerToken
		eventually(o.t, true, func() bool { return joinedConfig(o.t, o.kubeconfig).BearerToken != old })
		require.Zero(o.t, o.logs(old))
	}
	require.True(o.t, newPerson(o.t, joinedConfig(o.t, o.kubeconfig), guardUser).can("patch", "", "namespaces", "", ""))
	require.Zero(o.t, o.metric("glowpod_guard_refresh_failures_total"))
	require.InDelta(o.t, time.Now().Add(24*time.Hour).Unix(), o.metric("glowpod_guard_token_expiry_timestamp_seconds"), 60)
}

func (o *outside) awaitTrust(cas ...[]byte) {
	eventually(o.t, string(slices.Concat(cas...)), func() string { return string(joinedConfig(o.t, o.kubeconfig).CAData) })
}

// switchCertificate has the running API server present this one.
func (o *outside) switchCertificate(pair pki.Pair) {
	o.serveAs("kube-apiserver/apiserver", pair)
	eventually(o.t, true, func() bool {
		connection, err := tls.Dial("tcp", o.tunnel.target, &tls.Config{InsecureSkipVerify: true})
		require.NoError(o.t, err)
		defer func() { _ = connection.Close() }()
		return connection.ConnectionState().PeerCertificates[0].Equal(pair.Leaf)
	})
}

func (o *outside) followsRotation() {
	next := pki.NewCA(o.t, "next")
	both := slices.Concat(o.clusterCA, next.CertPEM)
	o.kubectl("", "config", "set", "clusters.envtest.certificate-authority-data", base64.StdEncoding.EncodeToString(both))
	o.cluster.Admin.CAData = both
	o.env = newEnv(o.t, o.cluster, nil)
	beforeRotation := o.invited()

	o.publish("split", next.CertPEM)
	eventually(o.t, true, func() bool { return o.logs("Publish old and new together") > 0 })
	o.awaitTrust(o.clusterCA)
	require.Positive(o.t, o.metric("glowpod_guard_refresh_failures_total"))

	o.publish("split", both)
	o.awaitTrust(both)
	duringRotation := o.invited()
	require.Equal(o.t, beforeRotation.CACertHash, strings.Split(duringRotation.CACertHash, ",")[0])
	spare := filepath.Join(o.t.TempDir(), "spare.kubeconfig")
	out, err := o.joinBy(duringRotation, spare)
	require.NoError(o.t, err, out)
	o.joinFails("holds a CA that no CA hash covers", beforeRotation, spare)

	o.switchCertificate(next.Issue(o.t, "kube-apiserver", "127.0.0.1"))
	o.tunnel.cut()
	o.publish("split", next.CertPEM)
	o.awaitTrust(next.CertPEM)
	o.tunnel.cut()
	o.works()

	// The new certificate names only the address.
	misnamed := o.invited()
	misnamed.Server = strings.Replace(misnamed.Server, "127.0.0.1", "localhost", 1)
	o.joinFails("is trusted, but is for another host name", misnamed, spare)
}

func (o *outside) explainsAnUnfitCluster() {
	i, spare := o.invited(), filepath.Join(o.t.TempDir(), "spare.kubeconfig")
	out, err := o.joinBy(i, spare)
	require.NoError(o.t, err, out)

	o.delete(binding(metav1.NamespacePublic, "system:controller:bootstrap-signer", ""))
	signer := o.as("system:serviceaccount:kube-system:bootstrap-signer")
	eventually(o.t, false, func() bool { return signer.can("update", "", "configmaps", metav1.NamespacePublic, "cluster-info") })
	// Without its label it is the cluster's own, which no invite opens again.
	unsigned := clusterInfo()
	unsigned.Data = map[string]string{"kubeconfig": get(o.env, clusterInfo()).Data["kubeconfig"]}
	require.NoError(o.t, o.Update(o.ctx, unsigned))
	before := o.inviteObjects()
	o.inviteFails("the cluster did not sign cluster-info: kube-controller-manager needs", "--timeout=2s")
	o.joinFails("or the cluster does not sign", i, spare)

	require.Equal(o.t, before, o.inviteObjects())
	o.delete(binding(metav1.NamespacePublic, "glowpod:cluster-info", ""))
	o.awaitAnonymousRead("cluster-info", false)
	const forbids = "the cluster forbids anonymous reads (403): let User system:anonymous get ConfigMap kube-public/cluster-info"
	o.joinFails(forbids, i, spare)
	o.inviteFails(forbids)
}

func (o *outside) isWithdrawn() {
	readiness := func() int {
		code, _ := o.fetchFromGuard(o.cluster.Guard.HealthPort, "/readyz/credentials")
		return code
	}
	// A token that the API server has never seen is refused at once, where the old one has 10 s to go.
	good := fileBytes(o.t, o.kubeconfig)
	dead := bytes.Replace(good, []byte("token: "), []byte("token: dead"), 1)
	for _, step := range []struct {
		file []byte
		want int
	}{{dead, http.StatusInternalServerError}, {good, http.StatusOK}} {
		eventually(o.t, step.want, func() int {
			replaceFile(o.t, o.kubeconfig, step.file)
			return readiness()
		})
	}

	require.NoError(o.t, o.cluster.Guard.Stop())
	o.delete(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}})
	eventually(o.t, false, func() bool { return o.exists(binding(cluster.Namespace, "glowpod:join", "")) })
	guard := o.as(guardUser)
	eventually(o.t, false, func() bool { return guard.can("get", "", "configmaps", cluster.Namespace, cluster.Name) })
	require.ErrorContains(o.t, o.cluster.Guard.Start(o.ctx), "run `kubectl glowpod invite`, and join again")
}

// tunnel relays TCP, so that a test can make the guard connect anew.
type tunnel struct {
	net.Listener
	target string

	mu          sync.Mutex
	connections []net.Conn
}

func newTunnel(t testing.TB, server string) *tunnel {
	address, err := url.Parse(server)
	require.NoError(t, err)
	l := &tunnel{target: address.Host}
	l.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, l.Close())
		l.cut()
	})
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may be cut
		_ = to.Close()
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", l.target)
			if err != nil {
				_ = near.Close()
				continue
			}
			l.mu.Lock()
			l.connections = append(l.connections, near)
			l.mu.Unlock()
			go relay(near, far)
			go relay(far, near)
		}
	}()
	return l
}

func (l *tunnel) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, connection := range l.connections {
		_ = connection.Close() // most have ended already
	}
	l.connections = nil
}

func TestTheChartWithAnExternalURL(t *testing.T) {
	t.Parallel()
	render := func(set string) (string, error) { return renderChart(t, "", "--namespace=guard", "--set", set) }
	for set, wants := range map[string][]string{
		"external.url=https://Guard.example/": {
			`url: "https://guard.example:443/validate"`, `externalName: "guard.example"`, `dnsNames: ["glowpod-guard.guard.svc","guard.example"]`,
		},
		"external.url=https://192.0.2.1:8443":                               {"port: 8443", `ipAddresses: ["192.0.2.1"]`},
		"external.url=https://guard.example,external.addresses={192.0.2.1}": {"kind: Endpoints", `ip: "192.0.2.1"`},
		"external.url=https://[2001:db8::1]:8443,fill.enabled=false":        {`url: "https://[2001:db8::1]:8443/mutate"`, `ipAddresses: ["2001:db8::1"]`},
	} {
		out, err := render(set)
		require.NoError(t, err, out)
		require.NotContains(t, out, "kind: Deployment")
		require.Equal(t, !strings.Contains(set, "fill.enabled=false"), strings.Contains(out, "kind: Service\n"))
		for _, want := range wants {
			require.Contains(t, out, want)
		}
	}
	const malformed = "external.url must be https://HOST or https://HOST:PORT"
	for set, want := range map[string]string{
		"external.url=http://guard.example":                                         malformed,
		"external.url=https://guard.example/hooks":                                  malformed,
		"external.url=https://guard.example:70000":                                  malformed,
		"external.url=https://[2001:db8::1]":                                        "list it in external.addresses",
		"external.url=https://guard.example,external.addresses={foo}":               `must hold IP addresses, not "foo"`,
		"external.addresses={192.0.2.1}":                                            "external.addresses needs external.url",
		"external.url=https://guard.example,monitoring.serviceMonitor.enabled=true": "has no pods to scrape",
	} {
		out, err := render(set)
		require.Error(t, err)
		require.Contains(t, out, want)
	}
}
