package doctor

import (
	"context"
	"net/netip"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// publicClient stands for the internet. The address is one that is kept for documentation.
var publicClient = netip.MustParseAddr("203.0.113.1")

// checkExposed finds the projects' Services whose callers arrive from no namespace.
func (e *exam) checkExposed(ctx context.Context, n *notes) error {
	services, err := e.clients.CoreV1().Services("").List(ctx, all)
	if err != nil {
		return err
	}
	webhooks, err := e.webhookServices(ctx)
	if err != nil {
		return err
	}
	var exposed, called []string
	for _, service := range services.Items {
		name := service.Namespace + "/" + service.Name
		isExposed := service.Spec.Type == corev1.ServiceTypeLoadBalancer || service.Spec.Type == corev1.ServiceTypeNodePort
		switch {
		case !isExposed && !webhooks.Has(name) || len(service.Spec.Selector) == 0 || e.admitsAddresses(&service):
		case isExposed:
			exposed = append(exposed, name)
		default:
			called = append(called, name)
		}
	}
	if len(exposed) > 0 {
		n.add(Warning, "Isolation shuts out the clients of these LoadBalancer and NodePort Services: %s. Add their range to the Project's spec.network.allowFromCIDRs, or admit public addresses in a policy of the team's.", project.List(exposed))
	}
	if len(called) > 0 {
		n.add(Warning, "Isolation may shut the API server out of these webhooks' Services: %s. Add its range to the Project's spec.network.allowFromCIDRs.", project.List(called))
	}
	n.otherwise("No Service of a project's waits for callers that isolation shuts out.")
	return nil
}

// admitsAddresses gives the benefit of the doubt to any range that the platform has listed.
func (e *exam) admitsAddresses(service *corev1.Service) bool {
	namespace := e.store.Namespace(service.Namespace)
	if namespace == nil || namespace.Project == "" || e.allowsRoutableRange() {
		return true
	}
	boundary := e.settings.Network.Boundary(namespace.Project, e.store.Settings(namespace.Project))
	if !boundary.Isolates() || len(boundary.Own.AllowFromCIDRs) > 0 {
		return true
	}
	to := network.Endpoint{Namespace: namespace.Namespace, Labels: service.Spec.Selector}
	for _, port := range service.Spec.Ports {
		to.Ports = append(to.Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, Protocol: port.Protocol, ContainerPort: port.Port})
	}
	policies := append(e.guardsPolicies(boundary, namespace.Name), e.teamPolicies[namespace.Name]...)
	return slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return network.Reach(policies, network.Endpoint{IP: publicClient}, to, network.Port{Protocol: port.Protocol, Number: port.TargetPort.IntVal}).Allowed()
	})
}

func (e *exam) webhookServices(ctx context.Context) (sets.Set[string], error) {
	names := sets.New[string]()
	add := func(service *admissionv1.ServiceReference) {
		if service != nil {
			names.Insert(service.Namespace + "/" + service.Name)
		}
	}
	mutators, err := e.clients.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, configuration := range mutators.Items {
		for _, hook := range configuration.Webhooks {
			add(hook.ClientConfig.Service)
		}
	}
	validators, err := e.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, configuration := range validators.Items {
		for _, hook := range configuration.Webhooks {
			add(hook.ClientConfig.Service)
		}
	}
	return names, nil
}
