package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
)

const metricsStore, logStore = "glowpod-restrict-metrics-store", "glowpod-restrict-log-store"

// The stores and Cilium concern the whole cluster, so these share one of their own.
func TestClusterWideNetworkPolicies(t *testing.T) {
	t.Parallel()
	e := private(t).install("network.logStore.allowFromNamespaces={monitoring,kube-system,grafana}")
	t.Run("stores", func(t *testing.T) { testStores(t, e.in(t)) })
	t.Run("Cilium", func(t *testing.T) { testCilium(t, e.in(t)) })
}

func testStores(t *testing.T, e *env) {
	admitting := func(pods, names string) networkingv1.NetworkPolicySpec {
		return teamPolicy(t, "", "", "{podSelector: "+pods+", policyTypes: [Ingress], "+
			"ingress: [{from: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: "+names+"}]}}]}]}").Spec
	}
	e.create(namespace("monitoring", ""))
	consistently(t, nil, pastGrace/3, func() []string { return e.contents("monitoring") })
	project, namespaces := e.project(1)
	e.awaitContents("monitoring", metricsStore)
	metrics := admitting("{matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}]}", "[glowpod-system, keda, monitoring]")
	require.Equal(t, metrics, get(e, policy("monitoring", metricsStore)).Spec)
	e.create(namespace("logging", ""))
	e.awaitContents("logging", logStore)
	require.Equal(t, admitting("{}", "[glowpod-system, grafana, kube-system, logging, monitoring]"), get(e, policy("logging", logStore)).Spec)

	operator := e.adminOf("monitoring")
	refusedBy(t, operator.Delete(e.ctx, policy("monitoring", metricsStore)), "managed")
	refusedBy(t, operator.merge(policy("monitoring", metricsStore), openIngress), "managed")
	require.NoError(t, e.merge(policy("monitoring", metricsStore), openIngress))
	e.delete(policy("logging", logStore))
	eventually(t, metrics, func() networkingv1.NetworkPolicySpec { return get(e, policy("monitoring", metricsStore)).Spec })
	e.awaitContents("logging", logStore)

	operator.create(teamPolicy(t, "monitoring", "grafana", "{podSelector: {matchLabels: {app.kubernetes.io/name: grafana}}, ingress: [{}]}"), teamPolicy(t, "monitoring", "open", admitsAll))
	e.awaitEvent("monitoring", "Widened", "NetworkPolicy monitoring/open can let projects into the store, by spec.ingress[0].")
	require.NotContains(t, e.kubectl("", "get", "events", "-n", "monitoring"), "monitoring/grafana")

	// A reader's name is kept for the platform, which may still put it into a project.
	refusedBy(t, e.mayEditNamespaces(e.as("stranger")).Create(e.ctx, namespace("grafana", "")), "protected")
	e.create(namespace("grafana", project))
	e.awaitContents("grafana", bothPolicies...)
	e.move("grafana", "")

	operator.create(teamPolicy(t, "monitoring", "deny", "{}"))
	eventually(t, 0, func() int { return len(get(e, policy("monitoring", metricsStore)).Spec.Ingress) })
	e.move(namespaces[0], "")
	e.awaitContents("logging")
}
