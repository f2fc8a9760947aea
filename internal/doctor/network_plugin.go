package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// enforcers enforce NetworkPolicies wherever they run.
var enforcers = []string{
	"calico-node", "anetd", "antrea-agent", "azure-npm", "weave-npc", "ovnkube-node", "kube-ovn-cni", "kube-network-policies",
}

func (e *exam) checkNetworkPlugin(ctx context.Context, n *notes) error {
	workloads, err := e.workloads()
	if err != nil {
		return err
	}
	nodes, err := e.nodes()
	if err != nil {
		return err
	}
	enforcer, idle, err := e.findEnforcer(ctx, workloads, nodes.Items)
	switch {
	case err != nil:
		return err
	case enforcer != "":
		n.add(OK, "%s enforces NetworkPolicies.", enforcer)
	case idle != "":
		n.add(Problem, "NetworkPolicies are stored and not enforced, so no project is private: %s.", idle)
	default:
		n.add(Warning, "Found no network plugin that is known to enforce NetworkPolicies. Try a connection between two projects before you rely on isolation.")
	}
	return nil
}

// findEnforcer returns what enforces policies, or else why nothing does, or neither if it cannot tell.
func (e *exam) findEnforcer(ctx context.Context, workloads []workload, nodes []corev1.Node) (enforcer, idle string, err error) {
	if found := agent(workloads, enforcers...); found != nil {
		return found.String(), "", nil
	}
	if cilium := agent(workloads, "cilium", "cilium-agent"); cilium != nil {
		settings, err := e.clients.CoreV1().ConfigMaps(cilium.Namespace).Get(ctx, "cilium-config", one)
		if err != nil && !apierrors.IsNotFound(err) {
			return "", "", err
		}
		if settings.Data["enable-policy"] == "never" || settings.Data["enable-k8s-networkpolicy"] == "false" {
			return "", "ConfigMap " + cilium.Namespace + "/cilium-config switches them off. Set enable-policy to default, and enable-k8s-networkpolicy to true", nil
		}
		return cilium.String(), "", nil
	}
	if router := agent(workloads, "kube-router"); router != nil {
		if router.hasArgument("--run-firewall=false") {
			return "", router.String() + " has --run-firewall=false. Set it to true", nil
		}
		return router.String(), "", nil
	}
	if aws := agent(workloads, "aws-node"); aws != nil {
		if !aws.hasArgument("--enable-network-policy=true") {
			return "", "the AWS VPC CNI (" + aws.String() + ") has them off. Set the add-on's enableNetworkPolicy to true", nil
		}
		return aws.String(), "", nil
	}
	if flannel := agent(workloads, "kube-flannel", "kube-flannel-ds"); flannel != nil {
		return "", "Flannel (" + flannel.String() + ") has no enforcer. Add one, such as Calico or kube-router", nil
	}
	enforcer, idle = distributionsEnforcer(nodes)
	return enforcer, idle, nil
}

// distributionsEnforcer is for those whose nodes tell, when no DaemonSet does.
func distributionsEnforcer(nodes []corev1.Node) (enforcer, idle string) {
	has := func(match func(corev1.Node) bool) bool { return slices.ContainsFunc(nodes, match) }
	const k3sArguments = "k3s.io/node-args"
	switch {
	case has(func(n corev1.Node) bool {
		arguments := n.Annotations[k3sArguments]
		return strings.Contains(arguments, `"--disable-network-policy"`) && !strings.Contains(arguments, `"--disable-network-policy","false"`)
	}):
		return "", "K3s runs with --disable-network-policy. Remove that, or add an enforcer"
	case has(func(n corev1.Node) bool { return n.Annotations[k3sArguments] != "" }):
		return "K3s", ""
	case has(func(n corev1.Node) bool { return n.Labels["cloud.google.com/gke-nodepool"] != "" }):
		return "", "this GKE cluster has neither Dataplane V2 nor Calico. Enable network policy enforcement on it"
	case has(func(n corev1.Node) bool { return n.Labels["kubernetes.azure.com/cluster"] != "" }):
		return "", "this AKS cluster has no network policy engine. Choose one with `az aks update --network-policy`"
	}
	return "", ""
}
