package network_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/test/policygen"
)

const home = "shop-a"

func settings() *network.Settings {
	return &network.Settings{
		PlatformNamespaces: []string{"keda"},
		PodCIDRs:           []string{"198.51.100.0/24"},
		Isolation:          network.Isolation{Enabled: true},
		Metadata: network.Metadata{
			Enabled: true, BlockedCIDRs: []string{"169.254.0.0/16", "100.100.100.200/32", "fd00:ec2::254/128"},
			Exceptions: []network.Exception{{CIDRs: []string{"169.254.170.23/32"}, Protocols: []corev1.Protocol{"TCP"}, Port: 80}},
		},
	}
}

func shop(own v1alpha1.Network) network.Boundary {
	return network.Boundary{Settings: settings(), Project: "shop", Own: own}
}

var allowing = v1alpha1.Network{AllowFromProjects: []string{"guest"}, AllowFromNamespaces: []string{"operator"}, AllowFromCIDRs: []string{"10.8.0.0/24"}}

func parse(t *testing.T, spec string) *networkingv1.NetworkPolicy {
	t.Helper()
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "theirs"}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &policy.Spec))
	return policy
}

// withOurs adds the guard's policies to a team's.
func withOurs(boundary network.Boundary, theirs []*networkingv1.NetworkPolicy) []*networkingv1.NetworkPolicy {
	all := append([]*networkingv1.NetworkPolicy{}, theirs...)
	for name, spec := range boundary.Policies(network.ClosedBy(theirs, nil), func(string) bool { return true }) {
		all = append(all, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, Spec: *spec})
	}
	return all
}

var (
	podLabels = map[string][]string{"app": {"web", "db", ""}, "tier": {"front", "back"}}
	words     = policygen.Words{
		PodLabels: podLabels,
		NamespaceLabels: map[string][]string{
			network.ProjectLabel:     {"shop", "shop", "guest", "rival", ""},
			corev1.LabelMetadataName: {home, "shop-b", "keda", "operator", "future"},
			"team":                   {"shop", "other"},
		},
		CIDRs: []string{
			"0.0.0.0/0", "0.0.0.0/1", "128.0.0.0/1", "10.0.0.0/8", "10.8.0.0/24", "10.8.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "169.254.170.23/32",
			"169.254.169.254/32", "198.51.100.0/24", "198.51.0.0/16", "203.0.113.0/24", "::/0", "fc00::/7", "fd00:ec2::254/128", "2001:db8::/32", "::ffff:10.0.0.0/104",
		},
		Protocols: []corev1.Protocol{"TCP", "UDP", "SCTP"},
		Ports:     []int32{53, 80, 443},
		PortNames: []string{"http"},
	}
	ports = func() (all []network.Port) {
		for _, protocol := range words.Protocols {
			for _, number := range []int32{53, 54, 80, 443} {
				all = append(all, network.Port{Protocol: protocol, Number: number})
			}
		}
		return all
	}()
)

func seeded(t *testing.T, seeds uint64, test func(g policygen.Generator, story func(...*networkingv1.NetworkPolicy) string)) {
	t.Helper()
	for seed := range seeds {
		test(policygen.Generator{Rand: rand.New(rand.NewPCG(seed, 4)), Words: words}, func(policies ...*networkingv1.NetworkPolicy) string {
			text, err := yaml.Marshal(policies)
			require.NoError(t, err)
			return fmt.Sprintf("seed %d:\n%s", seed, text)
		})
	}
}

func pod(namespace, project, ip string, labels map[string]string) network.Endpoint {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{corev1.LabelMetadataName: namespace}}}
	if project != "" {
		object.Labels[network.ProjectLabel] = project
	}
	return network.Endpoint{Namespace: object, Labels: labels, IP: netip.MustParseAddr(ip), Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}}
}

func address(ip string) network.Endpoint { return network.Endpoint{IP: netip.MustParseAddr(ip)} }

// everyLabelling has each label absent, at each value that a policy may name, and at one that none does.
func everyLabelling() []map[string]string {
	var all []map[string]string
	for _, app := range append([]string{"-", "new"}, podLabels["app"]...) {
		for _, tier := range append([]string{"-", "new"}, podLabels["tier"]...) {
			labels := map[string]string{}
			for key, value := range map[string]string{"app": app, "tier": tier} {
				if value != "-" {
					labels[key] = value
				}
			}
			all = append(all, labels)
		}
	}
	return all
}
