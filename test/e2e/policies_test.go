package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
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
