package doctor

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// need is an address that pods must reach where an agent runs.
type need struct {
	feature  string
	agents   []string
	address  string
	protocol corev1.Protocol
	port     int32
}

func needs(workloads []workload) []need {
	gke := need{"GKE Workload Identity", []string{"gke-metadata-server"}, "169.254.169.252", corev1.ProtocolTCP, 988}
	if agent(workloads, "anetd") != nil {
		gke.feature, gke.address, gke.port = "Workload Identity on GKE Dataplane V2", "169.254.169.254", 80
	}
	return []need{
		gke,
		{"EKS Pod Identity", []string{"eks-pod-identity-agent"}, "169.254.170.23", corev1.ProtocolTCP, 80},
		{"NodeLocal DNSCache", []string{"node-local-dns"}, "169.254.20.10", corev1.ProtocolUDP, 53},
		{"An identity proxy for the metadata service", []string{"kube2iam", "kiam-agent", "nmi"}, "169.254.169.254", corev1.ProtocolTCP, 80},
	}
}

func (e *exam) checkProvider(_ context.Context, n *notes) error {
	workloads, err := e.workloads()
	if err != nil {
		return err
	}
	pod, policies := e.futurePod(), e.futurePolicies()
	for _, need := range needs(workloads) {
		found, to := agent(workloads, need.agents...), network.Endpoint{IP: netip.MustParseAddr(need.address)}
		if found != nil && !network.Reach(policies, pod, to, network.Port{Protocol: need.protocol, Number: need.port}).Allowed() {
			n.add(Problem, "%s (%s) needs %s on %s %d, which projects may not reach. Add {cidrs: [%[3]s/32], protocols: [%[4]s], port: %[5]d} to the chart's network.metadata.exceptions, and keep the entries that are there.",
				need.feature, found, need.address, need.protocol, need.port)
		}
	}
	nodes, err := e.nodes()
	if err != nil {
		return err
	}
	if open := e.unguardedPodRanges(nodes.Items); len(open) > 0 {
		n.add(Problem, "Pods have public addresses (%s), so a tenant's policy could let other projects in by address. Add the cluster's pod ranges to the chart's network.podCIDRs.", project.List(open))
	}
	n.otherwise("Found nothing that needs a setting.")
	return nil
}

// unguardedPodRanges are those that the widen rule would let a tenant admit.
func (e *exam) unguardedPodRanges(nodes []corev1.Node) []string {
	settings := e.settings.Network
	settings.Isolation.AllowFromCIDRs = nil
	boundary, open := settings.Boundary(futureProject, nil), sets.New[string]()
	for _, node := range nodes {
		for _, cidr := range node.Spec.PodCIDRs {
			open.Insert(cidr)
			peers := []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: cidr}}}
			for range boundary.Openings(&networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{From: peers}}}}) {
				open.Delete(cidr)
			}
		}
	}
	if !boundary.Isolates() {
		return nil
	}
	return sets.List(open)
}

// futureProject is any project with no settings. No real one can have this name.
const futureProject = "Future"

func (e *exam) futurePod() network.Endpoint {
	return network.Endpoint{Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: futureProject, Labels: map[string]string{project.Label: futureProject}}}}
}

func (e *exam) futurePolicies() []*networkingv1.NetworkPolicy {
	return e.guardsPolicies(e.settings.Network.Boundary(futureProject, nil), futureProject)
}

// guardsPolicies returns those of a namespace whose team has closed nothing.
func (e *exam) guardsPolicies(boundary network.Boundary, namespace string) (policies []*networkingv1.NetworkPolicy) {
	for name, spec := range boundary.Policies(network.Closed{}, e.store.Exists) {
		policies = append(policies, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: *spec})
	}
	return policies
}
