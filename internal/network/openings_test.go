package network_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
)

func TestOpenings(t *testing.T) {
	const (
		from    = "ingress: [{from: [%]}]"
		to      = "{policyTypes: [Egress], egress: [%]}"
		own     = `{"matchLabels":{"hub.glowpod.dev/project":"shop"}}`
		foreign = "spec.ingress[0].from[0] can match a namespace outside the project, now or later: add " + own + " to its `namespaceSelector`. " +
			"For a platform namespace, select by kubernetes.io/metadata.name instead; for another project, ask a platform admin to allow it."
		everything = "spec.egress[0] allows all egress, cloud metadata included: remove `egress`, and Egress from `policyTypes`, as the guard's policy allows the rest."
		identity   = ", and to keep DNS and pod identity add the `egress` rules " + `[{"ports":[{"protocol":"TCP","port":80}],"to":[{"ipBlock":{"cidr":"169.254.170.23/32"}}]}].`
		unblocked  = "spec.egress[0] reaches cloud metadata: set its `to` to " + `[{"namespaceSelector":{}},` +
			`{"ipBlock":{"cidr":"0.0.0.0/0","except":["169.254.0.0/16","100.100.100.200/32"]}},{"ipBlock":{"cidr":"::/0","except":["fd00:ec2::254/128"]}}]`
		ask = ": remove it, and ask a platform admin to list it in the Project's spec.network.allowFromCIDRs."
	)
	for _, c := range []struct{ name, frame, part, want string }{
		{"no peers", from, "", "spec.ingress[0] admits every pod: set its `from` to [{\"namespaceSelector\":" + own + "}]."},
		{"its own namespace", from, "{podSelector: {}}, {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop-a}}}", ""},
		{"the project and its guest", from, "{namespaceSelector: {matchExpressions: [{key: hub.glowpod.dev/project, operator: In, values: [shop, guest]}]}}", ""},
		{"allowed names", from, "{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [keda, operator]}]}}", ""},
		{"a sibling by name and project", from, "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop-b, hub.glowpod.dev/project: shop}}}", ""},
		{"a sibling by name alone", from, "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop-b}}}", foreign},
		{"a label that anyone can set", from, "{namespaceSelector: {matchLabels: {team: shop}}, podSelector: {matchLabels: {app: web}}}", foreign},
		{"all but one project", from, "{namespaceSelector: {matchExpressions: [{key: hub.glowpod.dev/project, operator: NotIn, values: [rival]}]}}", foreign},
		{"public and allowed addresses", from, "{ipBlock: {cidr: 203.0.113.0/24}}, {ipBlock: {cidr: 10.8.0.128/25}}, {ipBlock: {cidr: '2000::/3'}}", ""},
		{"every address", from, "{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}", "spec.ingress[0].from[0] admits addresses that pods may have: set its `ipBlock` to " +
			`{"cidr":"0.0.0.0/0","except":["10.0.0.0/8","172.16.0.0/12","192.168.0.0/16","100.64.0.0/10","169.254.0.0/16","198.51.100.0/24"]}.`},
		{"a private range", from, "{ipBlock: {cidr: 10.8.0.0/23}}", "spec.ingress[0].from[0] admits addresses that pods may have (10.8.0.0/23)" + ask},
		{"leading zeros", from, "{ipBlock: {cidr: 010.1.0.0/16}}", "spec.ingress[0].from[0] admits addresses that pods may have (010.1.0.0/16)" + ask},
		{"mapped into IPv6", from, "{ipBlock: {cidr: '::ffff:10.1.0.0/112'}}", "spec.ingress[0].from[0] admits addresses that pods may have (::ffff:10.1.0.0/112)" + ask},
		{"rules in a direction that it does not govern", "{policyTypes: [Egress], ingress: [{%}]}", "", ""},
		{"all egress", to, "{}", everything},
		{"egress with no policyTypes", "egress: [{%}]", "", everything},
		{"HTTPS to anywhere", to, "{ports: [{port: 443}]}", unblocked + "."},
		{"a named port to anywhere", to, "{ports: [{port: dns}]}", unblocked + "."},
		{"a range around DNS", to, "{ports: [{port: 53, endPort: 80}]}", unblocked + identity},
		{"DNS to anywhere", to, "{ports: [{port: 53}, {port: 53, protocol: UDP}]}", ""},
		{"every address, out", to, "{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}", "spec.egress[0].to[0] reaches cloud metadata: set its `ipBlock` to " +
			`{"cidr":"0.0.0.0/0","except":["169.254.0.0/16","100.100.100.200/32"]}` + identity},
		{"every pod", to, "{to: [{namespaceSelector: {}}]}", ""},
		{"an exception", to, "{to: [{ipBlock: {cidr: 169.254.170.23/32}}], ports: [{port: 80}]}", ""},
		{"more than an exception", to, "{to: [{ipBlock: {cidr: 169.254.170.23/32}}], ports: [{port: 80}, {port: 81}]}", "spec.egress[0].to[0] reaches cloud metadata (169.254.170.23/32): remove it" + identity},
	} {
		var got []string
		for opening := range shop(allowing).Openings(parse(t, strings.Replace(c.frame, "%", c.part, 1))) {
			got = append(got, shop(allowing).Explain(opening))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.name)
	}
}

func TestWhatIsSwitchedOffCannotBeOpened(t *testing.T) {
	directions := func(boundary network.Boundary) (all []string) {
		for opening := range boundary.Openings(parse(t, "{ingress: [{}], egress: [{}]}")) {
			all = append(all, string(opening.Direction))
		}
		return all
	}
	assert.Equal(t, []string{"Egress"}, directions(shop(v1alpha1.Network{Isolation: "None"})))
	unblocked := shop(v1alpha1.Network{})
	unblocked.Metadata.Enabled = false
	assert.Equal(t, []string{"Ingress"}, directions(unblocked))
}

func TestNarrows(t *testing.T) {
	open, cidrs := v1alpha1.Network{Isolation: "None"}, func(cidrs ...string) v1alpha1.Network { return v1alpha1.Network{AllowFromCIDRs: cidrs} }
	for i, c := range []struct {
		before, after v1alpha1.Network
		want          bool
	}{
		{open, allowing, true}, {allowing, open, false}, {allowing, allowing, false}, {allowing, v1alpha1.Network{}, true},
		{v1alpha1.Network{AllowFromProjects: []string{"shop"}, AllowFromNamespaces: []string{"keda"}}, v1alpha1.Network{}, false},
		{cidrs("10.0.0.0/24"), cidrs("10.0.0.0/25", "10.0.0.128/25"), false}, {cidrs("10.0.0.0/24"), cidrs("10.0.0.0/25"), true},
	} {
		assert.Equal(t, c.want, shop(c.after).Narrows(shop(c.before)), i)
	}
}

func TestOnlyAnOpeningForWhoIsPutOutDefeatsANarrowing(t *testing.T) {
	for peers, want := range map[string]bool{
		"": true,
		"{namespaceSelector: {matchLabels: {team: any}}}":                      true,
		"{namespaceSelector: {matchLabels: {hub.glowpod.dev/project: guest}}}": true,
		"{namespaceSelector: {matchLabels: {hub.glowpod.dev/project: rival}}}": false,
		"{ipBlock: {cidr: 10.8.0.0/16}}":                                       true,
		"{ipBlock: {cidr: 10.9.0.0/24}}":                                       false,
	} {
		before, after := shop(allowing), shop(v1alpha1.Network{AllowFromNamespaces: allowing.AllowFromNamespaces})
		openings := slices.Collect(after.Openings(parse(t, "ingress: [{from: ["+peers+"]}]")))
		assert.Equal(t, want, before.Defeats(openings[0], after), peers)
	}
}

// Work that grew with the square of these sizes would run for many minutes.
func TestTheLargestPoliciesAreJudged(t *testing.T) {
	policy := parse(t, "ingress: [{}]")
	for i := range 30_000 {
		name := fmt.Sprint("v", i)
		term := metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{name}}
		policy.Spec.PodSelector.MatchExpressions = append(policy.Spec.PodSelector.MatchExpressions, term)
		peer := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": name}}}
		policy.Spec.Ingress[0].From = append(policy.Spec.Ingress[0].From, peer)
	}
	assert.Empty(t, slices.Collect(shop(allowing).NewOpenings(policy, policy)))
	reversed := policy.DeepCopy()
	slices.Reverse(reversed.Spec.Ingress[0].From)
	assert.NotEmpty(t, slices.Collect(shop(allowing).NewOpenings(policy, reversed)), "past the bound on comparing, an opening counts as new")
}
