package e2e

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/cluster-bootstrap/token/jws"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/test/cluster"
	"glowpod.dev/guard/test/pki"
)

type invitation struct{ Server, Token, CACertHash string }

func (i invitation) id() string     { return i.Token[:6] }
func (i invitation) secret() string { return i.Token[7:] }

// inviteOutput returns standard output and standard error.
func (e *env) inviteOutput(flags ...string) (string, string) {
	e.t.Helper()
	var notes strings.Builder
	command := exec.CommandContext(e.ctx, filepath.Join(e.cluster.Tools.Bin, "kubectl-glowpod"), append([]string{"invite"}, flags...)...)
	command.Env, command.Stderr = e.cluster.Env(), &notes
	out, err := command.Output()
	require.NoError(e.t, err, notes.String())
	return string(out), notes.String()
}

func (e *env) invite(flags ...string) (i invitation) {
	e.t.Helper()
	out, _ := e.inviteOutput(append(flags, "-o", "json")...)
	require.NoError(e.t, json.Unmarshal([]byte(out), &i))
	return i
}

func (e *env) inviteFails(want string, flags ...string) {
	e.t.Helper()
	_, err := e.cluster.Kubectl(e.ctx, "", append([]string{"glowpod", "invite"}, flags...)...)
	require.ErrorContains(e.t, err, want)
}

// joinBy also checks that the token's secret is not printed.
func (e *env) joinBy(i invitation, kubeconfig string, flags ...string) (string, error) {
	e.t.Helper()
	out, err := e.cluster.Join(e.ctx, append([]string{i.Server, "--token", i.Token, "--discovery-token-ca-cert-hash", i.CACertHash, "--kubeconfig-out", kubeconfig}, flags...)...)
	require.NotContains(e.t, out, i.secret())
	return out, err
}

// joinFails checks the error, and that the files of an earlier join stay as they were.
func (e *env) joinFails(want string, i invitation, kubeconfig string, flags ...string) {
	e.t.Helper()
	files := func() map[string]string {
		paths, err := filepath.Glob(filepath.Join(filepath.Dir(kubeconfig), "*"))
		require.NoError(e.t, err)
		contents := map[string]string{}
		for _, path := range paths {
			contents[path] = string(fileBytes(e.t, path))
		}
		return contents
	}
	before := files()
	require.Contains(e.t, before, kubeconfig)
	out, err := e.joinBy(i, kubeconfig, flags...)
	require.Error(e.t, err)
	require.Contains(e.t, out, want)
	require.Equal(e.t, before, files())
}

func fileBytes(t testing.TB, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func joinedConfig(t testing.TB, kubeconfig string) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	return config
}

func clusterInfo() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"}}
}

func (e *env) signsFor(i invitation) bool {
	return get(e, clusterInfo()).Data["jws-kubeconfig-"+i.id()] != ""
}

func (e *env) tokenSecret(i invitation) *corev1.Secret {
	return get(e, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + i.id()}})
}

// nodeToken makes a token as kubeadm does.
func (e *env) nodeToken(i invitation, authenticates string) invitation {
	e.t.Helper()
	i.Token = hash("token", unique("node"))[:6] + "." + i.secret()
	e.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + i.id()},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": i.id(), "token-secret": i.secret(), "usage-bootstrap-signing": "true", "usage-bootstrap-authentication": authenticates,
			"auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
		},
	})
	eventually(e.t, true, func() bool { return e.signsFor(i) })
	config := rest.AnonymousClientConfig(e.cluster.Admin)
	config.BearerToken = i.Token
	node := newPerson(e.t, config, i.id())
	eventually(e.t, authenticates != "true", func() bool {
		return apierrors.IsUnauthorized(node.Get(e.ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{}))
	})
	return i
}

// impostor returns the invitation with another server, which must never be sent a credential.
func impostor(t testing.TB, i invitation, answer http.HandlerFunc) invitation {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/namespaces/kube-public/configmaps/cluster-info", r.RequestURI)
		assert.Empty(t, r.Header.Get("Authorization"))
		answer(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pki.NewCA(t, "impostor").Issue(t, "api", "127.0.0.1").Certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	i.Server = server.URL
	return i
}

func BenchmarkInvitation(b *testing.B) {
	e, path := shared(b), filepath.Join(b.TempDir(), "guard.kubeconfig")
	i := e.invite("--ttl=5m")
	b.Run("join", func(b *testing.B) {
		for b.Loop() {
			out, err := e.cluster.Join(e.ctx, i.Server, "--token", i.Token, "--discovery-token-ca-cert-hash", i.CACertHash, "--kubeconfig-out", path)
			require.NoError(b, err, out)
		}
	})
	b.Run("invite", func(b *testing.B) {
		for b.Loop() {
			_, err := e.cluster.Kubectl(e.ctx, "", "glowpod", "invite", "--ttl=1m")
			require.NoError(b, err)
		}
	})
}

func TestInviteAndJoinOnAnyInstall(t *testing.T) {
	t.Parallel()
	e := shared(t)
	printed, notes := e.inviteOutput()
	command := strings.Fields(printed)
	cas, err := cert.ParseCertsPEM(e.cluster.Admin.CAData)
	require.NoError(t, err)
	i := invitation{Server: strings.TrimSuffix(e.cluster.Admin.Host, "/"), Token: command[4], CACertHash: fmt.Sprintf("sha256:%x", sha256.Sum256(cas[0].RawSubjectPublicKeyInfo))}
	require.Equal(t, []string{"glowpod-guard", "join", i.Server, "--token", i.Token, "--discovery-token-ca-cert-hash", i.CACertHash, "--kubeconfig-out", "guard.kubeconfig"}, command)
	expires, err := time.Parse(time.RFC3339, string(e.tokenSecret(i).Data["expiration"]))
	require.NoError(t, err)
	require.Contains(t, notes, "before "+expires.Format(time.RFC3339))
	require.WithinDuration(t, time.Now().Add(15*time.Minute), expires, time.Minute)
	require.NotContains(t, get(e, clusterInfo()).Data["kubeconfig"], "client-")

	path := filepath.Join(t.TempDir(), "guard.kubeconfig")
	guard := filepath.Join(e.cluster.Tools.Bin, cluster.Name)
	piped := exec.CommandContext(e.ctx, guard, "join", i.Server, "--token", "-", "--discovery-token-ca-cert-hash", i.CACertHash, "--kubeconfig-out", path)
	piped.Stdin = strings.NewReader(i.Token + "\r\n")
	out, err := piped.CombinedOutput()
	require.NoError(t, err, string(out))
	out, _ = exec.CommandContext(e.ctx, guard, i.Token).CombinedOutput()
	require.Contains(t, string(out), `unknown command "`+i.id()+`.[hidden]"`)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	require.NotContains(t, string(fileBytes(t, path)), i.secret())
	require.Equal(t, guardUser, e.kubectl("", "auth", "whoami", "--kubeconfig", path, "-o", "jsonpath={.status.userInfo.username}"))
	require.Equal(t, e.cluster.Admin.CAData, fileBytes(t, path+".client-ca.crt"))

	bearer := func(i invitation) *person {
		config := joinedConfig(t, path)
		config.BearerToken = i.Token
		return newPerson(t, config, i.id())
	}
	mayBecome := func(p *person, account string) bool {
		_, err := e.cluster.Kubectl(e.ctx, "", "--kubeconfig", path, "--token", p.config.BearerToken, "create", "token", account, "-n", cluster.Namespace)
		return err == nil
	}
	require.True(t, mayBecome(bearer(i), cluster.Name))
	require.False(t, mayBecome(bearer(i), "default"))
	require.False(t, mayBecome(bearer(e.nodeToken(i, "true")), cluster.Name))
	require.False(t, bearer(i).can("list", "", "namespaces", "", ""))

	e.inviteFails("inviting takes a cluster admin", "--as", e.adminOf(e.plainNamespace()).name)
	e.inviteFails("an invite lasts from 1s to 24h", "--ttl", "0")
	e.inviteFails("would prove nothing", "--insecure-skip-tls-verify")
}

func TestEachFailedJoinHasItsOwnError(t *testing.T) {
	t.Parallel()
	e := shared(t)
	good, path := e.invite(), filepath.Join(t.TempDir(), "guard.kubeconfig")
	out, err := e.joinBy(good, path)
	require.NoError(t, err, out)

	const content = "kubeconfig"
	signature := "jws-kubeconfig-" + good.id()
	relayed := func(change func(data map[string]string)) invitation {
		info := get(e, clusterInfo())
		info.Kind = "ConfigMap"
		change(info.Data)
		return impostor(t, good, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(info) })
	}
	// Whoever has seen the token can sign.
	withSecondCA := func(data map[string]string) {
		ca, encode := e.cluster.Admin.CAData, base64.StdEncoding.EncodeToString
		data[content] = strings.Replace(data[content], encode(ca), encode(slices.Concat(ca, pki.NewCA(t, "second").CertPEM)), 1)
		data[signature], err = jws.ComputeDetachedSignature(data[content], good.id(), good.secret())
		require.NoError(t, err)
	}
	withNoAlgorithm := func(data map[string]string) {
		data[signature] = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + ".."
	}
	redirect := func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, good.Server+r.URL.Path, http.StatusFound)
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	}
	// Its TTL is whatever this machine needs to sign, and then it is set to have run out.
	expired := e.invite()
	secret := e.tokenSecret(expired)
	secret.Data["expiration"] = []byte(time.Now().Add(-time.Second).Format(time.RFC3339))
	require.NoError(t, e.Update(e.ctx, secret))
	eventually(t, false, func() bool { return e.signsFor(expired) })

	for want, i := range map[string]invitation{
		"the secret of token " + good.id() + " is wrong":       {good.Server, good.id() + ".0000000000000000", good.CACertHash},
		"token zzzzzz has expired, was deleted, or is another": {good.Server, "zzzzzz." + good.secret(), good.CACertHash},
		"token " + expired.id() + " has expired":               expired,
		"a token is 6 lower-case letters":                      {good.Server, good.Token + "0", good.CACertHash},
		"the API server does not accept the token":             e.nodeToken(good, "false"),
		"the token is not an invite's":                         e.nodeToken(good, "true"),
		"the cluster's CA does not match the CA hash":          {good.Server, good.Token, "sha256:" + strings.Repeat("0", 64)},
		"a CA hash is sha256: and 64 hex digits":               {good.Server, good.Token, good.Token},
		"the server must use HTTPS":                            {strings.Replace(good.Server, "https", "http", 1), good.Token, good.CACertHash},
		"SERVER is a token":                                    {good.Token, good.Token, good.CACertHash},
		"Something may have tampered with it":                  relayed(func(data map[string]string) { data[content] += "# changed\n" }),
		"holds a CA that no CA hash covers (1 of 2)":           relayed(withSecondCA),
		`signature is not HS256 but "none"`:                    relayed(withNoAlgorithm),
		"the server's certificate is not trusted":              relayed(func(map[string]string) {}),
		"redirect (302), which is never followed":              impostor(t, good, redirect),
		"answer is too large (over 4 MiB)":                     impostor(t, good, endless),
	} {
		e.joinFails(want, i, path)
	}
	e.joinFails("-token="+good.id()+".[hidden]", good, path, "-token="+good.Token)
	e.joinFails("must last from 10m to 720h", good, path, "--token-ttl=1m")

	e.joinFails("name a file for the kubeconfig", good, path, "--kubeconfig-out=-")
	e.joinFails(`should not have the path "/foo"`, invitation{good.Server + "/foo", good.Token, good.CACertHash}, path)

	admins := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(admins, e.cluster.Kubeconfig, 0o600))
	e.joinFails("holds something that join did not write", good, admins)
}
