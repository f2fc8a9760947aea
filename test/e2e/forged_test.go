package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/test/cluster"
)

const fillPath = "/apis/access.guard.glowpod.dev/v1alpha1/fills"

var webhookPaths = []string{"/mutate", "/validate", "/barrier"}

// review returns what the API server would send for a cluster admin's request.
func review(t *testing.T, operation admissionv1.Operation, kind string, old, object client.Object) []byte {
	t.Helper()
	request := &admissionv1.AdmissionRequest{
		UID: "forged", Operation: operation, Kind: metav1.GroupVersionKind{Kind: kind}, DryRun: new(false),
		UserInfo: authenticationv1.UserInfo{Username: "forger", Groups: []string{"system:masters"}},
		Object:   runtime.RawExtension{Object: object}, OldObject: runtime.RawExtension{Object: old},
	}
	for _, o := range []client.Object{old, object} {
		if o != nil {
			request.Namespace, request.Name = o.GetNamespace(), o.GetName()
		}
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
	require.NoError(t, err)
	return body
}

// post sends a body with the headers by which the API server's proxy names the API server.
func post(t *testing.T, via *http.Client, url string, body []byte) (int, []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Remote-User": {"system:apiserver"}, "X-Remote-Group": {"system:masters"}}
	response, err := via.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, answer
}

// direct returns a client for the guard's own port, with the admin's client certificate or none.
func (e *env) direct(withCertificate bool) (*http.Client, string) {
	e.t.Helper()
	config, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAFile: e.cluster.Path("serving/tls.crt"), ServerName: cluster.ServerName,
	}})
	require.NoError(e.t, err)
	if withCertificate {
		certificate, err := tls.X509KeyPair(e.cluster.Admin.CertData, e.cluster.Admin.KeyData)
		require.NoError(e.t, err)
		config.Certificates = []tls.Certificate{certificate}
	}
	transport := &http.Transport{TLSClientConfig: config}
	e.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}, fmt.Sprintf("https://127.0.0.1:%d", e.cluster.Guard.Port)
}

func TestAForgedReviewCausesNoWrite(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	outside := project + "-outside"
	e.create(namespace(outside, ""), member(project, namespaces[0], "bob", "edit"))

	// Each is just what the fill would act on, had the API server sent it.
	grant := member(project, namespaces[0], "mallory", "admin")
	joined := namespace(outside, "")
	left := namespace(namespaces[1], "")
	forger := e.as("forger", "system:masters")
	require.NoError(t, forger.Create(e.ctx, grant, client.DryRunAll))
	require.NoError(t, forger.merge(joined, setting("labels", projectLabel, project), client.DryRunAll))
	require.NoError(t, forger.merge(left, setting("labels", projectLabel, ""), client.DryRunAll))
	reviews := [][]byte{
		review(t, admissionv1.Create, "RoleBinding", nil, grant),
		review(t, admissionv1.Delete, "RoleBinding", e.stored(project, namespaces[0], "bob"), nil),
		review(t, admissionv1.Update, "Namespace", get(e, namespace(outside, "")), joined),
		review(t, admissionv1.Update, "Namespace", get(e, namespace(namespaces[1], "")), left),
		review(t, admissionv1.Create, "Pod", nil, pod(outside)),
	}
	// The second may post to the fill as far as RBAC is concerned, and the admin may do anything.
	proxied := []*person{e.as(unique("user")), e.allow(e.as(unique("user")), rule("access.guard.glowpod.dev", "fills", "create")), e.person}

	e.writesNothing(project+"-", func() {
		for _, body := range reviews {
			for _, withCertificate := range []bool{false, true} {
				via, guard := e.direct(withCertificate)
				for _, path := range webhookPaths {
					code, _ := post(t, via, guard+path, body)
					require.Equal(t, http.StatusOK, code)
				}
				code, _ := post(t, via, guard+fillPath, body)
				require.Equal(t, http.StatusUnauthorized, code)
			}
			for _, path := range append([]string{fillPath}, webhookPaths...) {
				code, _ := post(t, http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d%s", e.cluster.Guard.HealthPort, path), body)
				require.Equal(t, http.StatusNotFound, code)
			}
			for _, p := range proxied {
				via, err := rest.HTTPClientFor(p.config)
				require.NoError(t, err)
				code, _ := post(t, via, strings.TrimSuffix(p.config.Host, "/")+fillPath, body)
				require.Equal(t, http.StatusForbidden, code)
			}
		}
	})
	require.Empty(t, e.contents(outside))

	// The same review from the API server's own name does write, so the refusals above are what stopped it.
	via, err := rest.HTTPClientFor(e.as("system:apiserver", "system:masters").config)
	require.NoError(t, err)
	post(t, via, strings.TrimSuffix(e.config.Host, "/")+fillPath, reviews[0])
	e.hasAccess(project, "mallory", namespaces, "", "admin copy")
	e.awaitAccess(project, "mallory", namespaces, "", "")
}

func TestABadReviewGetsAnError(t *testing.T) {
	t.Parallel()
	e := shared(t)
	via, guard := e.direct(false)
	const wrapper = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"%s}`
	for name, test := range map[string]struct {
		body string
		code int32
	}{
		"empty":          {"", http.StatusBadRequest},
		"not JSON":       {"{]", http.StatusBadRequest},
		"no request":     {fmt.Sprintf(wrapper, ""), http.StatusBadRequest},
		"null request":   {fmt.Sprintf(wrapper, `,"request":null`), http.StatusBadRequest},
		"unknown kind":   {fmt.Sprintf(wrapper, `,"request":{"kind":{"kind":"Secret"},"operation":"CREATE"}`), http.StatusBadRequest},
		"no object":      {fmt.Sprintf(wrapper, `,"request":{"kind":{"kind":"Namespace"},"operation":"CREATE"}`), http.StatusBadRequest},
		"no old object":  {fmt.Sprintf(wrapper, `,"request":{"kind":{"kind":"RoleBinding"},"operation":"DELETE"}`), http.StatusBadRequest},
		"wrong types":    {fmt.Sprintf(wrapper, `,"request":{"kind":{"kind":"RoleBinding"},"operation":"CREATE","object":{"subjects":7}}`), http.StatusBadRequest},
		"bad namespace":  {fmt.Sprintf(wrapper, `,"request":{"kind":{"kind":"Pod"},"operation":"CREATE","namespace":"../x"}`), http.StatusBadRequest},
		"deeply nested":  {strings.Repeat("[", 1<<20), http.StatusBadRequest},
		"past the limit": {fmt.Sprintf(wrapper, `,"x":"`+strings.Repeat("x", 41<<20)+`"`), http.StatusRequestEntityTooLarge},
	} {
		for _, path := range webhookPaths {
			_, answer := post(t, via, guard+path, []byte(test.body))
			var got admissionv1.AdmissionReview
			require.NoError(t, json.Unmarshal(answer, &got))
			require.False(t, got.Response.Allowed, "%s to %s", name, path)
			require.Equal(t, test.code, got.Response.Result.Code, "%s to %s: %s", name, path, got.Response.Result.Message)
		}
	}

	project, namespaces := e.project(2)
	e.create(member(project, namespaces[0], "bob", "edit"))
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
}
