package e2e

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func renderChart(t *testing.T, values string, flags ...string) (string, error) {
	command := exec.CommandContext(t.Context(), inCheckout(t, "tools/install.sh", "helm")+"/helm",
		append([]string{"template", "../../charts/glowpod-guard", "--kubeconfig=/dev/null", "--values=-"}, flags...)...)
	command.Stdin = strings.NewReader(values)
	out, err := command.CombinedOutput()
	return string(out), err
}

func TestTheChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"replica: 3":                                  "additional properties 'replica' not allowed",
		"network: {metadata: {enable: false}}":        "additional properties 'enable' not allowed",
		"resources: {limit: {memory: 1Gi}}":           "additional properties 'limit' not allowed",
		"affinity: {nodeAfinity: {}}":                 "additional properties 'nodeAfinity' not allowed",
		"image: {repository: 'example.com/guard:1'}":  "image.repository must have no tag",
		"service: {port: 8080}":                       "service.port must not be 8080",
		"ports: {https: 8080}":                        "must differ",
		"tls: {issuerRef: {kind: ClusterIssuer}}":     "needs tls.issuerRef.name",
		"tls: {secretName: glowpod-guard-ca}":         "holds the chart's CA",
		"network: {podCIDRs: [10.0.0.0/8, 10.0.0/8]}": `network.podCIDRs[1]: Invalid value: "10.0.0/8"`,
		"network: {platformNamespaces: [Bad_Name]}":   "must be a namespace's name",
		"replicas: 0":                                 "'/replicas': minimum",
		"mode: warn":                                  "must be one of 'enforce', 'audit'",
		"fill: {enabled: 'false'}":                    "want boolean",
		"image: {digest: abc}":                        "'/image/digest'",
		"tls: {caBundle: LS0tLS1CRUdJTg==}":           "tls.caBundle must be PEM text",
		"tls: {caBundle: BEGIN EC PRIVATE KEY}":       "tls.caBundle holds a private key",
		"tls: {caBundle: a, issuerRef: {name: b}}":    "set only one",
	} {
		out, err := renderChart(t, values)
		require.Error(t, err, values)
		require.Contains(t, out, want)
	}
}

func TestTheChartShapesItsPods(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0", 64)
	out, err := renderChart(t, `
replicas: 1
hostNetwork: true
priorityClassName: ""
image: {repository: "registry.example.com:5000/guard", tag: "1.0", digest: "`+digest+`", pullSecrets: [registry]}
resources: {limits: {cpu: 2, memory: 1Gi}}
tolerations: [{key: dedicated, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]
nodeSelector: {pool: system}
affinity: {nodeAffinity: {}}
podLabels: {team: platform, app.kubernetes.io/name: mine}
podAnnotations: {example.com/note: "a: b"}
`, "--show-only=templates/deployment.yaml")
	require.NoError(t, err, out)
	require.Equal(t, 1, strings.Count(out, "\nkind: "), "one replica takes no disruption budget, and no class no quota")
	var deployment appsv1.Deployment
	require.NoError(t, yaml.UnmarshalStrict([]byte(out), &deployment))
	pod := deployment.Spec.Template
	require.True(t, pod.Spec.HostNetwork)
	require.Zero(t, deployment.Spec.Strategy.RollingUpdate.MaxSurge.IntValue())
	require.Equal(t, "registry.example.com:5000/guard:1.0@"+digest, pod.Spec.Containers[0].Image)
	require.Equal(t, "registry", pod.Spec.ImagePullSecrets[0].Name)
	require.Equal(t, "1Gi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	require.Equal(t, "dedicated", pod.Spec.Tolerations[0].Key)
	require.Equal(t, map[string]string{"pool": "system", "kubernetes.io/os": "linux"}, pod.Spec.NodeSelector)
	require.NotNil(t, pod.Spec.Affinity.NodeAffinity)
	require.NotNil(t, pod.Spec.Affinity.PodAntiAffinity)
	require.Subset(t, pod.Labels, map[string]string{"team": "platform", "app.kubernetes.io/name": "glowpod-guard"})
	require.Equal(t, "a: b", pod.Annotations["example.com/note"])
}

// See guard.webhook for why.
func TestNoValueAddsOrRemovesAWebhook(t *testing.T) {
	t.Parallel()
	names := func(values string) []string {
		out, err := renderChart(t, values, "--show-only=templates/webhooks.yaml")
		require.NoError(t, err, out)
		return regexp.MustCompile(`name: \S+[.]guard[.]glowpod[.]dev`).FindAllString(out, -1)
	}
	want := names("")
	require.NotEmpty(t, want)
	for _, values := range []string{"mode: audit", "argocd: {checkPolicies: false, controllers: []}", "fill: {enabled: false}", "selfService: {groups: [devs]}", "external: {url: 'https://guard.example.com'}"} {
		require.Equal(t, want, names(values), values)
	}
}

func TestTheChartsMonitoring(t *testing.T) {
	t.Parallel()
	out, err := renderChart(t, "monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}, labels: {release: prometheus}}",
		"--show-only=templates/monitoring.yaml")
	require.NoError(t, err, out)
	objects := map[string]corev1.ConfigMap{}
	for _, document := range strings.Split(out, "---\n")[1:] {
		var object corev1.ConfigMap
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		require.Equal(t, "prometheus", object.Labels["release"])
		objects[object.Kind] = object
	}
	require.Contains(t, objects, "ServiceMonitor")
	require.Contains(t, objects, "PrometheusRule")
	require.Contains(t, out, "{{ $labels.reason }}")
	require.Equal(t, "1", objects["ConfigMap"].Labels["grafana_dashboard"])
	require.True(t, json.Valid([]byte(objects["ConfigMap"].Data["glowpod-guard.json"])))
}
