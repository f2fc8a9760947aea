package e2e

import (
	"cmp"
	"context"
	"encoding/pem"
	"net/http/httptest"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// obstacle installs someone else's validating webhook for one namespace and all that is in it, or for all if name is empty.
// answer may block, and returns whether to allow. The returned function makes it allow everything.
func (e *env) obstacle(name string, answer func(admission.Request) bool) (lift func()) {
	e.t.Helper()
	var reached, lifted atomic.Bool
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		reached.Store(true)
		return admission.ValidationResponse(lifted.Load() || *request.DryRun || answer(request), "another webhook says no")
	})})
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: unique("obstacle")},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "obstacle.example.com", AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
			SideEffects: new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: certificateOf(server),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
				Rule: admissionregistrationv1.Rule{
					APIGroups: []string{"*"}, APIVersions: []string{"v1"}, Resources: []string{"namespaces", "rolebindings", "networkpolicies"},
				},
			}},
		}},
	}
	if name != "" {
		configuration.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
	}
	e.create(configuration)
	e.t.Cleanup(func() {
		lifted.Store(true)
		e.delete(configuration)
		server.Close()
	})
	eventually(e.t, true, func() bool {
		return e.Create(e.ctx, policy(cmp.Or(name, "default"), "probe"), client.DryRunAll) == nil && reached.Load()
	})
	return func() { lifted.Store(true) }
}

func certificateOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func refusePeople(request admission.Request) bool { return request.UserInfo.Username == guardUser }

func refuseGuard(request admission.Request) bool { return request.UserInfo.Username != guardUser }

// holdPeople keeps people's requests in admission until release is closed.
func holdPeople(release <-chan struct{}) func(admission.Request) bool {
	return func(request admission.Request) bool {
		if request.UserInfo.Username != guardUser {
			select {
			case <-release:
			case <-time.After(patience): // the test has failed, and its server must be able to close
			}
		}
		return true
	}
}
