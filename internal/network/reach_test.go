package network_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"

	"glowpod.dev/guard/internal/network"
)

func TestReachNamesTheRuleThatDecides(t *testing.T) {
	policies := withOurs(shop(allowing), []*networkingv1.NetworkPolicy{
		parse(t, "ingress: [{from: [{podSelector: {}}]}, {from: [{ipBlock: {cidr: 203.0.113.0/24}}], ports: [{port: http}, {port: 8000, endPort: 8099}]}]"),
	})
	own := pod(home, "shop", "10.0.0.1", nil)
	ingress := func(from network.Endpoint, port network.Port) string {
		return network.Reach(policies, from, own, port).Ingress.String()
	}
	const denied = "denied: no rule of shop-a/theirs or shop-a/glowpod-project-isolation allows it"

	assert.Equal(t, "allowed by shop-a/glowpod-project-isolation spec.ingress[0]", ingress(pod("g", "guest", "10.1.0.1", nil), network.Port{Number: 80}))
	assert.Equal(t, denied, ingress(pod("r", "rival", "10.1.0.1", nil), network.Port{}))
	for _, number := range []int32{0, 80, 8099} {
		assert.Equal(t, "allowed by shop-a/theirs spec.ingress[1]", ingress(address("203.0.113.9"), network.Port{Number: number}))
	}
	assert.Equal(t, denied, ingress(address("203.0.113.9"), network.Port{Number: 8100}))
	assert.Equal(t, denied, ingress(address("203.0.113.9"), network.Port{Protocol: "UDP", Number: 80}))

	out := network.Reach(policies, own, address("169.254.170.23"), network.Port{})
	assert.Equal(t, network.Port{Protocol: "TCP", Number: 80}, out.Port)
	assert.Equal(t, "allowed by shop-a/glowpod-block-cloud-metadata spec.egress[2]", out.Egress.String())
	assert.Equal(t, "allowed: no policy restricts it", out.Ingress.String())
}
