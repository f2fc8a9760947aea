package doctor

import (
	"context"
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

var (
	// controllerName matches the app.kubernetes.io/name, or the image, of common ingress controllers and gateways.
	controllerName = regexp.MustCompile(`(^|/)(rke2-)?(ingress-nginx|nginx-ingress|nginx-ingress-controller|traefik|haproxy-ingress|kubernetes-ingress|contour|kong|apisix|emissary|emissary-ingress|cloudflared|istio-ingress|istio-ingressgateway)(/controller)?([:@]|$)`)
	// loadBalancerClasses send straight to pods, from addresses of the cloud's.
	loadBalancerClasses = []string{"ingress.k8s.aws/alb", "eks.amazonaws.com/alb", "azure/application-gateway"}
)

func isIngressController(w workload) bool {
	labels := w.pods.Labels
	return controllerName.MatchString(labels["app.kubernetes.io/name"]) || labels["istio"] == "ingressgateway" ||
		labels["gateway.networking.k8s.io/gateway-name"] != "" || labels["gateway.envoyproxy.io/owning-gateway-name"] != "" ||
		controllerName.MatchString(w.pods.Spec.Containers[0].Image)
}

func isScraper(w workload) bool {
	return slices.Contains([]string{"prometheus", "prometheus-agent", "vmagent"}, w.pods.Labels["app.kubernetes.io/name"])
}

func (e *exam) checkIngress(ctx context.Context, n *notes) error {
	workloads, err := e.workloads()
	if err != nil {
		return err
	}
	classes, err := e.clients.NetworkingV1().IngressClasses().List(ctx, all)
	if err != nil {
		return err
	}
	// Each namespace is reported once, as one setting lets in all that runs there.
	seen := map[string]bool{}
	fromNamespace := func(level Level, what, name string) {
		namespace := e.store.Namespace(name)
		if seen[name] || namespace == nil {
			return
		}
		seen[name] = true
		fix := "Add " + name + " to the chart's network.platformNamespaces, keeping the entries that are there, or to a Project's spec.network.allowFromNamespaces."
		if namespace.Project != "" {
			level, what = Warning, what+", which is in project "+namespace.Project+"," // it may be that team's own
			fix = "If it serves them too, take its namespace out of the project. Then: " + fix
		}
		e.noteShutOut(n, level, what, network.Endpoint{Namespace: namespace.Namespace}, fix)
	}
	for _, w := range workloads {
		switch {
		case !isIngressController(w):
		case w.pods.Spec.HostNetwork:
			seen[w.Namespace] = true
			if err := e.checkHostController(n, w); err != nil {
				return err
			}
		default:
			fromNamespace(Problem, "Ingress controller "+w.String(), w.Namespace)
		}
	}
	for _, class := range classes.Items {
		if !slices.Contains(loadBalancerClasses, class.Spec.Controller) {
			fromNamespace(Problem, "The controller of IngressClass "+class.Name, class.Annotations["meta.helm.sh/release-namespace"])
		} else if e.settings.Network.Isolation.Enabled && !e.allowsRoutableRange() {
			n.add(Warning, "The load balancers of IngressClass %s arrive from no namespace. Add their subnets to the chart's network.isolation.allowFromCIDRs, or to a Project's spec.network.allowFromCIDRs.", class.Name)
		}
	}
	for _, w := range workloads {
		if isScraper(w) && !w.inProject {
			fromNamespace(Warning, "Metrics scraper "+w.String(), w.Namespace)
		}
	}
	n.otherwise("Found no ingress controller that projects would shut out.")
	return nil
}

func (e *exam) checkHostController(n *notes, w workload) error {
	addresses, err := e.nodeAddresses()
	if err != nil {
		return err
	}
	// The first node that is shut out stands for the rest.
	var from network.Endpoint
	pod, policies := e.futurePod(), e.futurePolicies()
	for _, from.IP = range addresses {
		if !network.Reach(policies, from, pod, network.Port{}).Allowed() {
			break
		}
	}
	e.noteShutOut(n, Problem, "Ingress controller "+w.String()+", which uses its node's address,", from, "Add the nodes' range to the chart's network.isolation.allowFromCIDRs.")
	return nil
}

// noteShutOut only warns if some project names the sender, as the rest may then keep it out on purpose.
func (e *exam) noteShutOut(n *notes, level Level, what string, from network.Endpoint, fix string) {
	if network.Reach(e.futurePolicies(), from, e.futurePod(), network.Port{}).Allowed() {
		return
	}
	var shut []string
	for _, state := range e.states {
		boundary := state.Boundary()
		if !network.Reach(e.guardsPolicies(boundary, futureProject), from, e.futurePod(), network.Port{}).Allowed() {
			shut = append(shut, state.Project)
		} else if boundary.Isolates() {
			level = Warning
		}
	}
	switch {
	case len(e.states) == 0:
		n.add(level, "%s would reach no project. %s", what, fix)
	case len(shut) > 0:
		n.add(level, "%s is shut out of %s. %s", what, project.List(shut), fix)
	}
}

func (e *exam) nodeAddresses() (addresses []netip.Addr, err error) {
	nodes, err := e.nodes()
	if err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		for _, address := range node.Status.Addresses {
			if parsed, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
				addresses = append(addresses, parsed)
			}
		}
	}
	return addresses, nil
}

// allowsRoutableRange reports whether the chart lets in addresses that could be a load balancer's or a node's.
func (e *exam) allowsRoutableRange() bool {
	return slices.ContainsFunc(e.settings.Network.Isolation.AllowFromCIDRs, func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && !prefix.Addr().IsLinkLocalUnicast()
	})
}
