package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

type networkReach struct {
	*plugin
	format               *outputFormat
	port                 uint16
	protocol             corev1.Protocol
	fromLabels, toLabels string
}

// reachAnswer is what -o json prints.
type reachAnswer struct {
	Allowed  bool            `json:"allowed"`
	Protocol corev1.Protocol `json:"protocol"`
	// Port is left out if none was asked for and none is open.
	Port    int32       `json:"port,omitempty"`
	Egress  reachRuling `json:"egress"`
	Ingress reachRuling `json:"ingress"`
}

type reachRuling struct {
	Allowed    bool     `json:"allowed"`
	Policy     string   `json:"policy,omitempty"`
	Rule       string   `json:"rule,omitempty"`
	SelectedBy []string `json:"selectedBy,omitempty"`
}

func newNetworkReach(p *plugin) *cobra.Command {
	r := &networkReach{plugin: p, protocol: corev1.ProtocolTCP}
	command := &cobra.Command{
		Use:   "reach FROM TO",
		Short: "Say whether one namespace, pod or address can connect to another, and by which rule",
		Long: "Each end is a NAMESPACE, a NAMESPACE/POD or an IP address. The answer comes from the stored\n" +
			"NetworkPolicies; no packet is sent. Exit 0 for yes, 1 for no, and 2 for an error.",
		Example:           "  kubectl glowpod network reach storefront-web payments-api --port 8080",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: p.completeNamespaces,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("port") && r.port == 0 {
				return errors.New("--port must be from 1 to 65535; leave it out to ask for any port")
			}
			return r.run(command.Context(), args[0], args[1])
		},
	}
	flags := command.Flags()
	flags.Uint16Var(&r.port, "port", 0, "the receiving pod's port; without it, any port will do")
	flags.StringVar(&r.fromLabels, "from-labels", "", "the sending pod's labels, as in app=web,tier=front")
	flags.StringVar(&r.toLabels, "to-labels", "", "the receiving pod's labels")
	addChoice(command, &r.protocol, "protocol", "", "the protocol", corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
	r.format = addOutput(command, formatText, formatJSON, formatYAML)
	reserveExitOne(command)
	return command
}

func (r *networkReach) run(ctx context.Context, fromName, toName string) error {
	c, err := r.client()
	if err != nil {
		return err
	}
	from, policies, err := readEndpoint(ctx, c, fromName, r.fromLabels)
	if err != nil {
		return err
	}
	to, toPolicies, err := readEndpoint(ctx, c, toName, r.toLabels)
	if err != nil {
		return err
	}
	if from.Namespace == nil || to.Namespace == nil || from.Namespace.Name != to.Namespace.Name {
		policies = append(policies, toPolicies...)
	}
	verdict := network.Reach(policies, from, to, network.Port{Protocol: r.protocol, Number: int32(r.port)})
	if (isAnyPod(from) || isAnyPod(to)) && slices.ContainsFunc(policies, singlesOutPods) {
		r.warn("this is for pods with no labels, and policies here tell pods apart; name NAMESPACE/POD, or pass --from-labels and --to-labels")
	}
	if err := r.print(verdict); err != nil || verdict.Allowed() {
		return err
	}
	return &exitError{code: 1}
}

func (r *networkReach) print(verdict network.Verdict) error {
	if *r.format != formatText {
		return printData(r.Out, *r.format, reachAnswer{verdict.Allowed(), verdict.Port.Protocol, verdict.Port.Number, reachRuling(verdict.Egress), reachRuling(verdict.Ingress)})
	}
	answer := "no"
	if verdict.Allowed() {
		answer = "yes"
	}
	// Port 1 is the first to be tried, so any other is all that a rule leaves open.
	if r.port == 0 && verdict.Port.Number > 1 {
		answer += fmt.Sprintf(", on %s port %d", verdict.Port.Protocol, verdict.Port.Number)
	}
	_, err := fmt.Fprintf(r.Out, "%s\negress:  %s\ningress: %s\n", answer, verdict.Egress, verdict.Ingress)
	return err
}

// readEndpoint also returns the policies of the endpoint's namespace.
func readEndpoint(ctx context.Context, c client.Client, name, labelList string) (end network.Endpoint, _ []*networkingv1.NetworkPolicy, err error) {
	namespace, podName, isPod := strings.Cut(name, "/")
	if end.IP, err = netip.ParseAddr(name); labelList != "" && (err == nil || isPod) {
		return end, nil, fmt.Errorf("labels describe a pod in a namespace, so leave them out for %q", name)
	} else if err == nil {
		return end, nil, nil
	}
	if !project.ValidName(namespace) || isPod && podName == "" {
		return end, nil, fmt.Errorf("%q is no NAMESPACE, NAMESPACE/POD or IP address", name)
	}
	if end.Labels, err = labels.ConvertSelectorToLabelsMap(labelList); err != nil {
		return end, nil, fmt.Errorf("labels are written as in app=web,tier=front: %w", err)
	}
	end.Namespace = &corev1.Namespace{}
	if err := c.Get(ctx, client.ObjectKey{Name: namespace}, end.Namespace); err != nil {
		return end, nil, err
	}
	if isPod {
		var pod corev1.Pod
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: podName}, &pod); err != nil {
			return end, nil, err
		}
		end = podEndpoint(end.Namespace, &pod)
	}
	var policies networkingv1.NetworkPolicyList
	err = c.List(ctx, &policies, client.InNamespace(namespace))
	return end, pointersTo(policies.Items), err
}

func podEndpoint(namespace *corev1.Namespace, pod *corev1.Pod) network.Endpoint {
	address, _ := netip.ParseAddr(pod.Status.PodIP) // it has none until it starts
	if pod.Spec.HostNetwork {
		return network.Endpoint{IP: address} // to most plugins it is its node
	}
	end := network.Endpoint{Namespace: namespace, Labels: pod.Labels, IP: address}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		end.Ports = append(end.Ports, container.Ports...)
	}
	return end
}

func isAnyPod(end network.Endpoint) bool {
	return end.Namespace != nil && len(end.Labels) == 0 && !end.IP.IsValid()
}

func singlesOutPods(policy *networkingv1.NetworkPolicy) bool {
	some := func(pods *metav1.LabelSelector) bool { return pods != nil && pods.Size() > 0 }
	var peers []networkingv1.NetworkPolicyPeer
	for _, rule := range policy.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	return some(&policy.Spec.PodSelector) || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool { return some(peer.PodSelector) })
}
