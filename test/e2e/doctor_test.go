package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/doctor"
	"glowpod.dev/guard/test/cluster"
)

const restrictedByDefault = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted}
`

type diagnosis struct {
	t testing.TB
	doctor.Report
}

func (e *env) doctor(flags string) diagnosis {
	e.t.Helper()
	out, code := e.verdictOf("", "doctor -o json "+flags)
	d := diagnosis{t: e.t}
	require.NoError(e.t, json.Unmarshal([]byte(out), &d.Report), out)
	require.Equal(e.t, min(1, d.Count(doctor.Problem)), code)
	return d
}

func (d diagnosis) of(check string) (lines []string) {
	for _, finding := range d.Findings {
		if finding.Check == check {
			lines = append(lines, string(finding.Level)+": "+finding.Message)
		}
	}
	return lines
}

// says checks how each of a check's findings begins.
func (d diagnosis) says(check string, beginnings ...string) diagnosis {
	d.t.Helper()
	lines := d.of(check)
	if assert.Len(d.t, lines, len(beginnings), check) {
		for i, line := range lines {
			assert.Equal(d.t, beginnings[i], line[:min(len(line), len(beginnings[i]))], line)
		}
	}
	return d
}

func podTemplate(app, image string, args ...string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image, Args: args}}},
	}
}

// runAgent stores a DaemonSet as one that has nodes to run on.
func (e *env) runAgent(namespace, name, image string, hostNetwork bool, args ...string) {
	e.t.Helper()
	pods := podTemplate(name, image, args...)
	pods.Spec.HostNetwork = hostNetwork
	agent := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: pods.Labels}, Template: pods},
	}
	e.create(agent)
	agent.Status.DesiredNumberScheduled = 1
	require.NoError(e.t, e.Status().Update(e.ctx, agent))
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	e := privateWith(t, cluster.Options{AdmissionConfig: restrictedByDefault})

	old := func(namespace, name string) *rbacv1.RoleBinding {
		return labelled(member("shop", namespace, name, "edit"), managedBy, "glowpod")
	}
	e.create(
		namespace("shop-a", "shop"), namespace("shop-b", "shop"), namespace("edge", ""), namespace("traefik", ""), namespace("monitoring", "shop"),
		old("shop-a", "complete"), old("shop-b", "complete"), old("shop-a", "partial"), member("shop", "shop-b", "clashing", "view"),
		admittingAll(policy("shop-a", "all")), admittingAll(policy("monitoring", "all")),
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop-b", Name: "web"}, Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80}},
		}},
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop-b", Name: "hook"}, Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": "hook"}, Ports: []corev1.ServicePort{{Port: 443}},
		}},
		// With no rules it is never called.
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "team"}, Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "team.example.com", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "shop-b", Name: "hook"}},
		}}},
		&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: corev1.NodeSpec{PodCIDRs: []string{"2001:db8::/64"}},
			Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.1.0.4"}}},
		},
	)
	e.kubectl(`{"apiVersion":"networking.k8s.io/v1","kind":"IngressClass","metadata":{"name":"alb"},"spec":{"controller":"ingress.k8s.aws/alb"}}`, "create", "-f-")
	e.runAgent("edge", "proxy", "registry.k8s.io/ingress-nginx/controller:v1.12.0", false)
	e.runAgent("traefik", "proxy", "traefik:v3", true)
	e.runAgent("shop-a", "calico-node", "a-tenants-own", false)
	e.runAgent("kube-system", "gke-metadata-server", "agent", true)
	e.runAgent("kube-system", "aws-node", "agent", true, "--enable-network-policy=false")

	preview := e.doctor("").
		says("install", "ok: The guard is not installed.").
		says("webhooks").
		says("writes", "ok: The guard would write, for (stores), shop: NetworkPolicy added: 5, RoleBinding stamped: 2.").
		says("projects", `warning: shop: User "partial" is not in shop-b`, "warning: Namespace monitoring is in no project").
		says("widening", "problem: (stores): NetworkPolicy monitoring/all can let projects into the store", "problem: shop: NetworkPolicy shop-a/all opens the project").
		says("network-plugin", "problem: NetworkPolicies are stored and not enforced, so no project is private: the AWS VPC CNI").
		says("provider", "problem: Pods have public addresses (2001:db8::/64)").
		says("ingress", "problem: Ingress controller DaemonSet edge/proxy is shut out of shop. Add edge to the chart's network.platformNamespaces",
			"problem: Ingress controller DaemonSet traefik/proxy, which uses its node's address, is shut out of shop.",
			"warning: The load balancers of IngressClass alb").
		says("exposed", "warning: Isolation shuts out the clients of these LoadBalancer and NodePort Services: shop-b/web.",
			"warning: Isolation may shut the API server out of these webhooks' Services: shop-b/hook.").
		says("pod-security", "problem: The cluster's default level is restricted")

	e.runAgent("kube-system", "cilium", "agent", true)
	e.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cilium-config"}, Data: map[string]string{"enable-policy": "never"}})
	e.doctor("").says("network-plugin", "problem: NetworkPolicies are stored and not enforced, so no project is private: ConfigMap kube-system/cilium-config")

	e.runAgent("kube-system", "anetd", "agent", true)
	fixes := "podSecurity.enforce=restricted,network.platformNamespaces={edge},network.podCIDRs={2001:db8::/48},network.isolation.allowFromCIDRs={10.1.0.0/24}"
	e.doctor("--set="+fixes).
		says("network-plugin", "ok: DaemonSet kube-system/anetd enforces").
		says("provider", "problem: Workload Identity on GKE Dataplane V2 (DaemonSet kube-system/gke-metadata-server) needs 169.254.169.254 on TCP 80").
		says("ingress", "ok").says("exposed", "ok").
		says("pod-security", "warning: Only the cluster's default holds in shop-a, shop-b")
	out, code := e.verdictOf("", "doctor --as=stranger")
	require.Equal(t, 2, code)
	require.Contains(t, out, "ask a platform admin to run it")

	e.install(fixes + ",network.metadata.exceptions[0].cidrs={169.254.169.254/32},network.metadata.exceptions[0].protocols={TCP},network.metadata.exceptions[0].port=80")
	eventually(t, 0, func() int { return len(e.doctor("").Writes) })
	var previewed, written []string
	for _, write := range preview.Writes {
		if write.Kind == "NetworkPolicy" {
			previewed = append(previewed, path.Join(write.Namespace, write.Name))
		}
	}
	var policies networkingv1.NetworkPolicyList
	require.NoError(t, e.List(e.ctx, &policies, client.MatchingLabels{managedBy: cluster.Name}))
	for _, policy := range policies.Items {
		written = append(written, path.Join(policy.Namespace, policy.Name))
	}
	require.ElementsMatch(t, previewed, written)

	e.delete(policy("shop-a", "all"), policy("monitoring", "all"))
	serving, err := os.ReadFile(e.cluster.Path("serving/tls.crt"))
	require.NoError(t, err)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "serving"}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: serving, corev1.TLSPrivateKeyKey: nil},
	}
	pods := podTemplate("guard", "guard")
	pods.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}}}
	e.create(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: pods.Labels}, Template: pods},
	})
	e.doctor("").says("certificate", "ok", "problem: Secret glowpod-system/serving is missing")
	e.create(secret)
	healthy := e.doctor("").
		says("install", "ok: The guard in glowpod-system is set to enforce.").says("webhooks", "ok").says("apiservice", "ok").says("syncer", "ok").
		says("certificate", "ok: The webhooks' CA is valid", "ok: The serving certificate in Secret serving is valid")
	require.Zero(t, healthy.Count(doctor.Problem), healthy.Findings)

	e.doctor("--set=network.metadata.enabled=false,"+fixes).
		says("install", "ok", "ok: What follows is a preview of an upgrade to the chart's defaults and the values given, which changes: network.metadata.enabled, network.metadata.exceptions.").
		says("writes", "warning: The guard would remove access or isolation. It would write, for shop: NetworkPolicy removed: 2.")
	e.create(namespace("infra", "infra"))
	e.awaitFilled("infra")
	e.runAgent("infra", "proxy", "traefik:v3", false)
	e.doctor("").says("ingress", "warning: Ingress controller DaemonSet infra/proxy, which is in project infra, is shut out of shop.")
	out, _ = e.verdictOf("", "network map -o json")
	require.NotContains(t, out, `"anyone"`, "monitoring has no isolation, and its label counts for nothing")

	auditor := e.as("auditor")
	e.create(clusterBinding("auditor", "view", user(auditor.name)), member("shop", "shop-a", "clashing", "edit"))
	for _, group := range []string{rbacv1.GroupName, admissionv1.GroupName, "guard.glowpod.dev", "cilium.io"} {
		e.allow(auditor, rule(group, "*", "get", "list"))
	}
	e.doctor("--as=auditor").
		says("webhooks", "skipped").says("certificate", "ok", "skipped: secrets \"serving\" is forbidden").says("widening", "ok").
		says("projects", `problem: shop: User "clashing" is not in shop-b`, "warning", "warning")

	e.kubectl("", "patch", "validatingwebhookconfiguration", cluster.Name, "--patch",
		`{"webhooks":[{"name":"namespaces.validate.guard.glowpod.dev","objectSelector":{"matchLabels":{"never":"set"}}}]}`)
	eventually(t, true, func() bool {
		return strings.HasPrefix(e.doctor("").of("webhooks")[0], "problem: A dry run passed ValidatingWebhookConfiguration glowpod-guard by.")
	})

	secret.Data[corev1.TLSCertKey], _, err = cert.GenerateSelfSignedCertKey(cluster.ServerName, nil, nil)
	require.NoError(t, errors.Join(err, e.Update(e.ctx, secret), e.cluster.Guard.Stop()))
	// A change makes the API server look again at once.
	e.kubectl("", "annotate", "apiservice/v1alpha1.access.guard.glowpod.dev", "stopped=true")
	e.kubectl("", "wait", "apiservice/v1alpha1.access.guard.glowpod.dev", "--for=condition=Available=false", "--timeout=60s")
	e.doctor("").
		says("webhooks", "problem: They do not answer").says("apiservice", "problem").says("syncer", "problem: No replica leads").
		says("certificate", "ok", "ok", "problem: The serving certificate in Secret serving does not fit the webhooks")

	e.delete(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name}})
	out, _ = e.verdictOf("", "doctor")
	require.Contains(t, strings.Join(strings.Fields(out), " "), "problem webhooks ValidatingWebhookConfiguration glowpod-guard is missing")
}
