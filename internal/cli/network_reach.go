package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

type networkReach struct {
	*plugin
	format               *outputFormat
	port                 network.Port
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
	r := &networkReach{plugin: p, port: network.Port{Protocol: corev1.ProtocolTCP}}
	command := &cobra.Command{
		Use:   "reach FROM TO",
		Short: "Say whether one namespace, pod or address can connect to another, and by which rule",
		Long: "Each end is a NAMESPACE, a NAMESPACE/POD or an IP address. The answer comes from the stored\n" +
			"NetworkPolicies; no packet is sent. Exit 0 for yes, 1 for no, and 2 for an error.",
		Example:           "  kubectl glowpod network reach storefront-web payments-api --port 8080",
		ValidArgsFunction: p.completeNamespaces,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name the sender and then the receiver, each as NAMESPACE, NAMESPACE/POD or an IP address")
			}
			return r.run(command.Context(), args[0], args[1])
		},
	}
	flags := command.Flags()
	flags.Func("port", "the receiving pod's port `number`; without it, any open port will do", r.setPort)
	flags.Func("protocol", "the protocol's `name`: TCP (the default), UDP or SCTP", r.setProtocol)
	flags.StringVar(&r.fromLabels, "from-labels", "", "the sending pod's labels, as in app=web,tier=front")
	flags.StringVar(&r.toLabels, "to-labels", "", "the receiving pod's labels")
	completeFlag(command, "protocol", cobra.FixedCompletions(protocolNames, cobra.ShellCompDirectiveNoFileComp))
	r.format = addOutput(command, formatText, formatJSON, formatYAML)
	reserveExitOne(command)
	return command
}

func (r *networkReach) setPort(text string) error {
	number, err := strconv.ParseUint(text, 10, 16)
	if r.port.Number = int32(number); err != nil || number == 0 {
		return errors.New("give a number from 1 to 65535, or leave it out to ask for any port")
	}
	return nil
}

var protocolNames = []string{string(corev1.ProtocolTCP), string(corev1.ProtocolUDP), string(corev1.ProtocolSCTP)}

func (r *networkReach) setProtocol(text string) error {
	if r.port.Protocol = corev1.Protocol(strings.ToUpper(text)); !slices.Contains(protocolNames, string(r.port.Protocol)) {
		return errors.New("give TCP, UDP or SCTP")
	}
	return nil
}

func (r *networkReach) run(ctx context.Context, fromName, toName string) error {
	c, err := r.client()
	if err != nil {
		return err
	}
	from, policies, err := r.readEndpoint(ctx, c, fromName, r.fromLabels)
	if err != nil {
		return err
	}
	to, toPolicies, err := r.readEndpoint(ctx, c, toName, r.toLabels)
	if err != nil {
		return err
	}
	if from.Namespace == nil && to.Namespace == nil {
		return errors.New("neither end is on the pod network, so no NetworkPolicy has a say; name a namespace for one")
	}
	if from.Namespace == nil || to.Namespace == nil || from.Namespace.Name != to.Namespace.Name {
		policies = append(policies, toPolicies...)
	}
	verdict := network.Reach(policies, from, to, r.port)
	if slices.ContainsFunc(policies, func(policy *networkingv1.NetworkPolicy) bool { return dependsOnThePod(policy, from, to) }) {
		r.warn("a bare namespace stands for a pod with no named port and no address, and policies here tell pods apart; name NAMESPACE/POD, or pass --from-labels and --to-labels")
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
	if r.port.Number == 0 && verdict.Port.Number > 1 {
		answer += fmt.Sprintf(", but only on some ports, such as %s %d", verdict.Port.Protocol, verdict.Port.Number)
	}
	_, err := fmt.Fprintf(r.Out, "%s\negress:  %s\ningress: %s\n", answer, verdict.Egress, verdict.Ingress)
	return err
}

// readEndpoint also returns the policies of the endpoint's namespace.
func (r *networkReach) readEndpoint(ctx context.Context, c client.Client, name, labelList string) (end network.Endpoint, _ []*networkingv1.NetworkPolicy, err error) {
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
		return end, nil, r.mistakenForNamespace(ctx, namespace, err)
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

// mistakenForNamespace improves the error for a project's name.
func (r *networkReach) mistakenForNamespace(ctx context.Context, name string, err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	if outline, _ := r.findProject(ctx, name); len(outline.Namespaces) > 0 {
		return fmt.Errorf("%q is a project; name one of its namespaces: %s", name, project.List(outline.Namespaces))
	}
	return err
}

// dependsOnThePod reports whether a policy looks at something that the question leaves out: a pod's labels, address or named ports.
func dependsOnThePod(policy *networkingv1.NetworkPolicy, from, to network.Endpoint) bool {
	var peers []networkingv1.NetworkPolicyPeer
	var ports []networkingv1.NetworkPolicyPort
	byAddress := false
	for _, rule := range policy.Spec.Ingress {
		peers, ports = append(peers, rule.From...), append(ports, rule.Ports...)
		byAddress = byAddress || to.Namespace != nil && policy.Namespace == to.Namespace.Name && slices.ContainsFunc(rule.From, couldHoldPods)
	}
	for _, rule := range policy.Spec.Egress {
		peers, ports = append(peers, rule.To...), append(ports, rule.Ports...)
	}
	some := func(pods *metav1.LabelSelector) bool { return pods != nil && pods.Size() > 0 }
	byLabel := some(&policy.Spec.PodSelector) || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool { return some(peer.PodSelector) })
	byName := slices.ContainsFunc(ports, func(port networkingv1.NetworkPolicyPort) bool {
		return port.Port != nil && port.Port.Type == intstr.String
	})

	bare := func(end network.Endpoint) bool { return end.Namespace != nil && !end.IP.IsValid() && end.Ports == nil }
	unlabelled := func(end network.Endpoint) bool { return bare(end) && len(end.Labels) == 0 }
	return byLabel && (unlabelled(from) || unlabelled(to)) || byName && bare(to) || byAddress && bare(from)
}

// couldHoldPods leaves out link-local ranges, one of which every project admits by default.
func couldHoldPods(peer networkingv1.NetworkPolicyPeer) bool {
	if peer.IPBlock == nil {
		return false
	}
	block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
	return err != nil || !block.Addr().IsLinkLocalUnicast()
}
