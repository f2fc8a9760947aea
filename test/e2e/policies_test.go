package e2e

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/internal/network"
)

const defaultIsolation = `
podSelector: {}
policyTypes: [Ingress]
ingress:
  - from:
      - namespaceSelector: {matchLabels: {hub.glowpod.dev/project: %s}}
      - namespaceSelector:
          matchExpressions:
            - key: kubernetes.io/metadata.name
              operator: In
              values: [cnpg-system, glowpod-system, gmp-system, ingress-nginx, istio-system, keda, kube-system, monitoring, traefik]
      - ipBlock: {cidr: 169.254.7.127/32}
`

const defaultMetadata = `
podSelector: {}
policyTypes: [Egress]
egress:
  - to: [{namespaceSelector: {}}]
  - to:
      - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16, 168.63.129.16/32, 100.100.100.200/32]}
      - ipBlock: {cidr: "::/0", except: ["fd00:ec2::254/128", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128"]}
  - to: [{ipBlock: {cidr: 169.254.0.0/16}}, {ipBlock: {cidr: 168.63.129.16/32}}]
    ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
  - to: [{ipBlock: {cidr: 169.254.170.23/32}}, {ipBlock: {cidr: "fd00:ec2::23/128"}}]
    ports: [{protocol: TCP, port: 80}]
  - {to: [{ipBlock: {cidr: 169.254.169.252/32}}], ports: [{protocol: TCP, port: 988}]}
  - {to: [{ipBlock: {cidr: 169.254.169.252/32}}], ports: [{protocol: TCP, port: 987}]}
`

func TestTheDefaultPolicies(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	for name, text := range map[string]string{isolation: fmt.Sprintf(defaultIsolation, project), metadata: defaultMetadata} {
		var want networkingv1.NetworkPolicySpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &want))
		require.Equal(t, want, get(e, policy(namespaces[0], name)).Spec)
	}
}

const openIngress = `{"spec":{"ingress":[{}]}}`

func TestManaged(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	home := namespaces[0]
	owner := e.owner(project, namespaces)
	original := get(e, policy(home, isolation)).Spec

	refused(t, owner.Delete(e.ctx, policy(home, metadata)), fmt.Sprintf(
		"[managed] NetworkPolicy %q is kept by the guard for project %q, and %q lacks `update` on projects.guard.glowpod.dev/%[2]s. "+
			"Write a policy of your own, under another name.", metadata, project, owner.name))
	refusedBy(t, owner.DeleteAllOf(e.ctx, &networkingv1.NetworkPolicy{}, client.InNamespace(home)), "managed")
	for _, patch := range []string{
		openIngress, setting("labels", managedBy, ""), setting("annotations", "guard.glowpod.dev/written-for", "{}"),
		`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"1"}]}}`,
	} {
		refusedBy(t, owner.merge(policy(home, isolation), patch), "managed")
	}

	e.allow(owner, onProjects("update"), project)
	require.NoError(t, owner.merge(policy(home, isolation), openIngress))
	require.Equal(t, []string{`the guard keeps NetworkPolicy "glowpod-project-isolation", and will undo this change`}, owner.warned())
	owner.delete(policy(home, metadata))
	eventually(t, original, func() networkingv1.NetworkPolicySpec { return get(e, policy(home, isolation)).Spec })
	eventually(t, true, func() bool { return e.exists(policy(home, metadata)) })
}

func TestAPolicyPlantedUnderTheGuardsNameIsReplacedOnJoining(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	theirs := e.plainNamespace()
	planted := policy(theirs, isolation)
	planted.Spec.PodSelector.MatchLabels = map[string]string{"matches": "nothing"}
	tenant := e.adminOf(theirs)
	refusedBy(t, tenant.Create(e.ctx, labelled(planted.DeepCopy(), managedBy, "glowpod-guard")), "managed")
	tenant.create(planted)

	e.move(theirs, project)
	require.Equal(t, get(e, policy(namespaces[0], isolation)).Spec, get(e, policy(theirs, isolation)).Spec)
}

func TestTheDefaultsSuitTheClouds(t *testing.T) {
	t.Parallel()
	e := shared(t)
	_, namespaces := e.project(1)
	policies := []*networkingv1.NetworkPolicy{get(e, policy(namespaces[0], isolation)), get(e, policy(namespaces[0], metadata))}
	own := network.Endpoint{Namespace: get(e, namespace(namespaces[0], ""))}
	reaches := func(protocol corev1.Protocol, target string) bool {
		to := netip.MustParseAddrPort(target)
		return network.Reach(policies, own, network.Endpoint{IP: to.Addr()}, network.Port{Protocol: protocol, Number: int32(to.Port())}).Allowed()
	}
	for _, resolver := range []string{"169.254.169.254", "169.254.20.10", "169.254.10.10", "169.254.10.11", "168.63.129.16"} {
		assert.True(t, reaches("UDP", resolver+":53") && reaches("TCP", resolver+":53"), resolver)
	}
	for _, identity := range []string{"169.254.170.23:80", "[fd00:ec2::23]:80", "169.254.169.252:988", "169.254.169.252:987"} {
		assert.True(t, reaches("TCP", identity), identity)
	}
	for _, blocked := range []string{
		"169.254.169.254:80", "[fd00:ec2::254]:80", "[fd20:ce::254]:80", "168.63.129.16:80", "168.63.129.16:32526", "100.100.100.200:80", "[fd00:c1::a9fe:a9fe]:80", "169.254.0.2:3260",
	} {
		assert.False(t, reaches("TCP", blocked), blocked)
	}
	callers := []network.Endpoint{{IP: netip.MustParseAddr("169.254.7.127")}}
	for _, name := range []string{"ingress-nginx", "traefik", "istio-system", "kube-system"} {
		callers = append(callers, network.Endpoint{Namespace: labelled(namespace(name, ""), corev1.LabelMetadataName, name)})
	}
	for _, caller := range callers {
		assert.True(t, network.Reach(policies, caller, own, network.Port{Number: 8080}).Allowed(), caller)
	}
}
