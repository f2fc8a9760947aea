package network_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/api/cilium"
	"glowpod.dev/guard/internal/network"
)

func restricting(t *testing.T, count int, labels string) (policies []*networkingv1.NetworkPolicy) {
	for i := range count {
		policies = append(policies, parse(t, fmt.Sprintf("{policyTypes: [Egress], podSelector: {matchLabels: {"+labels+"}}}", i)))
	}
	return policies
}

func TestSelectorsOverTheSameKeysTakeFewCompanions(t *testing.T) {
	assert.Len(t, network.ClosedBy(restricting(t, 500, "app: a%d"), nil).Free, 1)
	assert.Len(t, network.ClosedBy(restricting(t, 500, "name: redis, instance: i%d, component: primary"), nil).Free, 3)
	assert.Len(t, network.ClosedBy(restricting(t, 100, "name: n%d, instance: i%[1]d"), nil).Free, 101)
}

func TestPastTheLimitSomePodsLoseEgressAndNoneGainsIt(t *testing.T) {
	theirs := restricting(t, 40, "a%d: x, b%[1]d: x")
	closed := network.ClosedBy(theirs, nil)
	require.True(t, closed.TooIntricate)
	require.Len(t, closed.Free, network.MaxCompanions)
	all := withOurs(shop(allowing), theirs)
	reaches := func(labels map[string]string) bool {
		return network.Reach(all, pod(home, "shop", "10.0.0.1", labels), address("203.0.113.9"), network.Port{}).Allowed()
	}
	assert.True(t, reaches(nil))
	for i := range theirs {
		assert.False(t, reaches(theirs[i].Spec.PodSelector.MatchLabels))
	}
}

func TestWhatACiliumPolicyCloses(t *testing.T) {
	const fqdn = "egress: [{toFQDNs: [{matchName: example.com}]}]"
	for text, want := range map[string]string{
		"spec: {endpointSelector: {matchLabels: {app: web}}, " + fqdn + "}":                  "egress but for [app notin (web)]",
		"specs: [{endpointSelector: {matchLabels: {'k8s:app': web}}, " + fqdn + "}]":         "egress but for [app notin (web)]",
		"spec: {endpointSelector: {}, egress: [{}]}":                                         "egress but for []",
		"spec: {endpointSelector: {matchLabels: {'reserved:init': ''}}, " + fqdn + "}":       "egress but for [<none>]",
		"spec: {endpointSelector: {}, enableDefaultDeny: {egress: false}, " + fqdn + "}":     "",
		"spec: {endpointSelector: {}, ingress: [{}]}":                                        "ingress",
		"spec: {endpointSelector: {matchLabels: {app: web}}, ingress: [{}]}":                 "",
		"spec: {endpointSelector: {}, ingress: [{fromEndpoints: [{matchLabels: {a: b}}]}]} ": "",
	} {
		var policy cilium.NetworkPolicy
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &policy))
		closed, got := network.ClosedBy(nil, []*cilium.NetworkPolicy{&policy}), ""
		if closed.Ingress {
			got = "ingress"
		}
		if closed.Egress {
			var free []string
			for _, selector := range closed.Free {
				free = append(free, metav1.FormatLabelSelector(&selector))
			}
			got += fmt.Sprint("egress but for ", free)
		}
		assert.Equal(t, want, got, text)
	}
}
