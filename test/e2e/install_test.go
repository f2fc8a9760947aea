//go:build install

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"glowpod.dev/guard/test/cluster"
)

// site is a cluster with a node, into which the guard is installed as a user would.
type site struct {
	*env
	node *cluster.Node
	home string
}

var sites atomic.Int32

func newSite(t *testing.T) site {
	t.Parallel()
	unpacked := image(t)
	policy, err := os.ReadFile("../../docs/audit-policy.yaml")
	require.NoError(t, err)
	c, err := start(cluster.Options{AuditPolicy: string(policy), Controllers: cluster.NodeControllers, ServiceRange: fmt.Sprintf("10.%d.0.0/24", sites.Add(1))})
	s := site{env: newEnv(t, c, err), home: t.TempDir()}
	t.Cleanup(func() { assert.NoError(t, c.Stop()) })
	s.node, err = c.StartNode(s.ctx, unpacked)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.node.Faults()) })
	return s
}

func (s site) path(name string) string { return filepath.Join(s.cluster.Tools.Root, name) }

// own runs kubectl in the guard's namespace.
func (s site) own(args ...string) string {
	s.t.Helper()
	return s.kubectl("", append(args, "--namespace="+cluster.Namespace)...)
}

func (s site) helm(args ...string) string {
	s.t.Helper()
	return s.run(s.cluster.Tools.Helm, append(args, "--namespace="+cluster.Namespace)...)
}

// deploy installs or upgrades the chart, and waits until only its newest pods are left.
func (s site) deploy(verb string, flags ...string) {
	s.t.Helper()
	s.helm(append([]string{verb, cluster.Name, s.path("charts/glowpod-guard")}, flags...)...)
	s.awaitRollout()
}

func (s site) awaitRollout() {
	s.t.Helper()
	_, err := s.cluster.Kubectl(s.ctx, "", "rollout", "status", "deployment/"+cluster.Name, "--namespace="+cluster.Namespace, "--timeout=2m")
	require.NoError(s.t, s.node.Faults())
	require.NoError(s.t, err)
	eventually(s.t, 2, func() int { return len(s.pods()) })
	require.NoError(s.t, s.cluster.AwaitAdmission(s.ctx))
}

func (s site) pods() []corev1.Pod {
	var pods corev1.PodList
	require.NoError(s.t, s.List(s.ctx, &pods, client.InNamespace(cluster.Namespace)))
	return pods.Items
}

// follow runs the first commands under a heading of the operations page, in a folder that has the chart.
func (s site) follow(heading string) {
	s.t.Helper()
	page, err := os.ReadFile(s.path("docs/operations.md"))
	require.NoError(s.t, err)
	commands := regexp.MustCompile("(?s)# " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(s.t, commands, heading)
	s.run("sh", "-euc", `cd "$1"; ln -sfn "$2" charts; PATH=$3:$PATH; `+string(commands[1]), "-", s.home, s.path("charts"), filepath.Dir(s.cluster.Tools.Helm))
}

// outage leaves the webhooks and the APIService with nothing behind them, as an image that cannot be pulled does.
func (s site) outage() {
	s.own("delete", "deployment/"+cluster.Name)
	s.own("wait", "apiservice/v1alpha1.access.guard.glowpod.dev", "--for=condition=Available=false")
	eventually(s.t, 0, func() int { return len(s.pods()) })
}

// mainJob leaves a project with a Project, an owner and a member.
func (s site) mainJob() (project string, namespaces []string, owner *person) {
	s.t.Helper()
	project, namespaces = s.project(2)
	s.create(settings(project))
	owner = s.owner(project, namespaces)
	s.kubectl("", "glowpod", "member", "add", "--project", project, "--user=bob", "--role=member", "--namespace", namespaces[0], "--as", owner.name)
	s.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")

	namespaces = append(namespaces, s.plainNamespace())
	refusedBy(s.t, s.mayEditNamespaces(s.as(unique("mallory"))).label(namespaces[2], project), "join")
	s.move(namespaces[2], project)
	s.hasAccess(project, "bob", namespaces, "edit grant", "edit copy", "edit copy")
	require.Subset(s.t, s.contents(namespaces[2]), bothPolicies)
	s.as("bob").awaitRight("create", "apps", "deployments", namespaces[2], "")
	s.awaitFilled(namespaces...)
	return project, namespaces, owner
}

// identities lists the UID of all that belongs to the project.
func (s site) identities(project string) []string {
	const columns = "--output=custom-columns=:.kind,:.metadata.name,:.metadata.uid"
	out := s.kubectl("", "get", "namespaces,rolebindings,networkpolicies", "--all-namespaces", "--selector=hub.glowpod.dev/project="+project, columns)
	return strings.Fields(out + s.kubectl("", "get", "projects.guard.glowpod.dev", project, columns))
}

func (s site) leftNoHooks() {
	s.t.Helper()
	require.NotContains(s.t, s.kubectl("", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings", "--output=name"), "glowpod")
	require.NotContains(s.t, s.kubectl("", "get", "apiservices", "--output=name"), "access.guard")
	eventually(s.t, 0, func() int { return len(s.pods()) })
}

func (s site) webhooks() *admissionregistrationv1.ValidatingWebhookConfiguration {
	return get(s.env, &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name}})
}

func (s site) secret(name string) map[string][]byte {
	return get(s.env, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}}).Data
}

// renew asks cert-manager for a new certificate as `cmctl renew` does, and returns it.
func (s site) renew(certificate, secret string) *x509.Certificate {
	before := string(s.secret(secret)[corev1.TLSCertKey])
	s.own("patch", "certificate/"+certificate, "--subresource=status", "--type=json", "--patch",
		`[{"op":"add","path":"/status/conditions/-","value":{"type":"Issuing","status":"True","reason":"ManuallyTriggered"}}]`)
	eventually(s.t, true, func() bool { return string(s.secret(secret)[corev1.TLSCertKey]) != before })
	renewed, err := cert.ParseCertsPEM(s.secret(secret)[corev1.TLSCertKey])
	require.NoError(s.t, err)
	return renewed[0]
}

// served returns the certificate that a pod shows, which the CA must have signed.
func (s site) served(pod corev1.Pod, ca []byte) *x509.Certificate {
	roots, err := cert.NewPoolFromBytes(ca)
	require.NoError(s.t, err)
	connection, err := tls.Dial("tcp", pod.Status.PodIP+":9443", &tls.Config{RootCAs: roots, ServerName: cluster.ServerName})
	require.NoError(s.t, err)
	require.NoError(s.t, connection.Close())
	return connection.ConnectionState().PeerCertificates[0]
}

// editSelectors does what AKS does to every webhook that has not opted out.
func (s site) editSelectors() {
	configuration := s.webhooks()
	require.Equal(s.t, "true", configuration.Annotations["admissions.enforcer/disabled"])
	for _, webhook := range configuration.Webhooks {
		webhook.NamespaceSelector.MatchExpressions = append(webhook.NamespaceSelector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: "kubernetes.azure.com/managedby", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"aks"}})
	}
	require.NoError(s.t, s.Update(s.ctx, configuration, client.FieldOwner("admissionsenforcer")))
}

func TestInstallWithHelm(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.cluster.StartCertManager(s.ctx))
	notes := s.helm("install", cluster.Name, s.path("charts/glowpod-guard"), "--create-namespace")
	s.run("sh", "-euc", strings.Join(regexp.MustCompile(`(?m)^ +kubectl .*$`).FindAllString(notes, -1), "\n"))
	s.awaitAccess("trial", "bob", []string{"trial-prod"}, "edit grant")
	s.awaitRollout()
	project, namespaces, owner := s.mainJob()
	before := s.identities(project)
	require.Len(t, before, 3*(1+len(namespaces)*(1+2+len(bothPolicies))))

	t.Log("The sample audit policy keeps the annotations.")
	for annotation, rule := range map[string]string{"namespaces.mutate.guard.glowpod.dev/": "denied join", "bindings.mutate.guard.glowpod.dev/": "patched grant"} {
		eventually(t, true, func() bool {
			return len(readLines(t, s.cluster.Path("audit.log"), func(event auditv1.Event) bool {
				at := func(key string) string { return event.Annotations[annotation+key] }
				return at("project") == project && at("decision")+" "+at("rule") == rule && at("reason") != "" && event.ImpersonatedUser != nil
			})) > 0
		})
	}

	t.Log("The pods are restricted, and only one may be evicted.")
	require.Equal(t, "namespace/glowpod-system labeled\n", s.kubectl("", "label", "namespace", cluster.Namespace, enforce+"=restricted"))
	s.own("wait", "pdb/"+cluster.Name, "--for=jsonpath={.status.disruptionsAllowed}=1")

	t.Log("No write fails while both certificates are renewed, and an upgrade replaces the replicas.")
	s.editSelectors()
	s.underWrites(3, project, namespaces, owner, func() {
		first, old := s.webhooks().Webhooks[0].ClientConfig.CABundle, s.pods()
		s.renew("glowpod-guard-ca", "glowpod-guard-ca")
		renewed := s.renew("glowpod-guard", "glowpod-guard-tls")
		for _, pod := range old {
			eventually(t, true, func() bool { return s.served(pod, first).Equal(renewed) })
		}
		s.deploy("upgrade", "--set=podSecurity.enforce=restricted,protectedNamespaces={vault}")
		require.False(t, s.exists(&old[0]) || s.exists(&old[1]))
	})
	_, joined := s.project(1)
	require.Equal(t, "restricted", get(s.env, namespace(joined[0], "")).Labels[enforce])
	eventually(t, before, func() []string { return s.identities(project) })

	t.Log("Uninstalling and reinstalling change nothing in a project.")
	s.follow("Uninstall")
	s.leftNoHooks()
	require.Equal(t, before, s.identities(project))
	s.deploy("install")
	s.mainJob()
	consistently(t, before, pastGrace, func() []string { return s.identities(project) })
}

func TestInstallWithKubectl(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.cluster.StartCertManager(s.ctx))
	s.kubectl("", "apply", "--kustomize", s.path("manifests/crd"))
	require.NotContains(t, s.kubectl("", "apply", "--kustomize", s.path("manifests")), "Warning")
	s.awaitRollout()
	project, namespaces, _ := s.mainJob()

	t.Log("Applying again keeps the injected CA.")
	injected := s.webhooks().Webhooks
	s.kubectl("", "apply", "--kustomize", s.path("manifests"))
	require.Equal(t, injected, s.webhooks().Webhooks)

	t.Log("The documented backup brings a project back.")
	s.create(sharedBinding(namespaces[0], "ci", "view", user("ci")))
	s.kubectl("", "glowpod", "member", "add", "--cluster", "--user=carol", "--role=read-only")
	carol := clusterBinding("glowpod-member-"+hash("User", "carol"), "")
	want, _ := s.whoHasWhat(namespaces)
	s.follow("Backup and restore")
	s.delete(settings(project), carol)
	s.kubectl("", append([]string{"delete", "namespaces"}, namespaces...)...)
	for _, file := range []string{"namespaces", "projects", "members", "shared"} {
		out, _ := s.cluster.Kubectl(s.ctx, "", "create", "--filename="+filepath.Join(s.home, file+".yaml"))
		for line := range strings.Lines(out) {
			require.Regexp(t, `created\n|AlreadyExists|^Warning`, line)
		}
	}
	eventually(t, want, func() []string {
		got, _ := s.whoHasWhat(namespaces)
		return got
	})
	s.awaitFilled(namespaces...)
	s.delete(carol) // fails unless it is back

	s.kubectl("", "create", "--filename="+ciliumDefinition(t))
	policies := func() string {
		out, _ := s.cluster.Kubectl(s.ctx, "", "get", "networkpolicies,ciliumnetworkpolicies", "--all-namespaces", "--output=name") // an error shows in out
		return out
	}
	eventually(t, len(namespaces), func() int { return strings.Count(policies(), "glowpod-allow-cluster-entities") })

	t.Log("Deleting the install keeps the projects, until they are cleaned up.")
	before := s.identities(project)
	s.kubectl("", "delete", "--kustomize", s.path("manifests"))
	s.leftNoHooks()
	require.Equal(t, before, s.identities(project))
	s.follow("Cleaning up")
	require.NotContains(t, policies()+s.kubectl("", "get", "crds", "--output=name"), "glowpod")
	require.Contains(t, s.contents(namespaces[0]), "ci")
	require.NotContains(t, strings.Join(s.contents(namespaces[1]), " "), "glowpod-shared-")
}

// refusedInstall returns what Helm says of an install that must fail.
func (s site) refusedInstall(flags ...string) string {
	s.t.Helper()
	command := exec.CommandContext(s.ctx, s.cluster.Tools.Helm, append([]string{"install", cluster.Name, s.path("charts/glowpod-guard")}, flags...)...)
	command.Env = s.cluster.Env()
	out, err := command.CombinedOutput()
	require.Error(s.t, err)
	return string(out)
}

func TestInstallWithOwnCertificatesAndAnOutage(t *testing.T) {
	s := newSite(t)
	require.Contains(t, s.refusedInstall("--namespace="+cluster.Namespace), "this cluster has no cert-manager")

	chain, key, err := cert.GenerateSelfSignedCertKey(cluster.ServerName, nil, nil)
	require.NoError(t, err)
	s.create(namespace(cluster.Namespace, ""), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "own"},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	})
	own := []string{"--set=tls.secretName=own", "--set-file=tls.caBundle=" + s.writeFile(filepath.Join(s.home, "ca.crt"), string(chain))}
	require.Contains(t, s.refusedInstall(own...), "the guard needs a namespace of its own")

	t.Log("An install whose pods never start is taken back.")
	s.refusedInstall(append(own, "--namespace="+cluster.Namespace, "--set=image.tag=missing", "--rollback-on-failure", "--timeout=10s")...)
	s.leftNoHooks()

	t.Log("Without cert-manager, and on other ports.")
	s.deploy("install", append(own, "--set=ports.https=10250,ports.health=9001,ports.metrics=9002,networkPolicy.enabled=true,networkPolicy.apiServerCIDRs={10.0.0.0/8}")...)
	namespaces := []string{s.plainNamespace(), s.plainNamespace()}
	s.move(namespaces[0], "payments")
	s.move(namespaces[1], "payments")
	shared := sharedBinding(s.named("payments-prod", "payments"), "ci", "view", user("robot"))
	s.create(member("payments", namespaces[0], "bob", "edit"), shared)
	s.kubectl("", "glowpod", "member", "add", "--cluster", "--user=bob", "--role=read-only")
	s.hasAccess("payments", "bob", namespaces, "edit grant", "edit copy")
	require.True(t, s.exists(copyOf(shared, namespaces[0])))

	t.Log("In an outage, revoking, upgrading, breaking the glass and uninstalling work as documented.")
	s.outage()
	s.follow("Revoking during an outage")
	for _, name := range []string{"bob", "robot"} {
		eventually(t, false, func() bool { return s.as(name).can("get", "", "pods", namespaces[1], "") })
	}
	s.follow("Upgrade")
	s.awaitRollout()
	s.outage()
	grant := member("payments", namespaces[0], "eve", "view")
	require.ErrorContains(t, s.Create(s.ctx, grant), "failed calling webhook")
	s.follow("Breaking the glass")
	eventually(t, nil, func() error { return s.Create(s.ctx, grant) })
	s.follow("Upgrade")
	s.awaitRollout()
	s.mainJob()
	s.hasAccess("payments", "bob", namespaces, "", "")
	s.outage()
	s.follow("Uninstall")
	s.leftNoHooks()
}

func (s site) named(name, project string) string {
	s.create(namespace(name, project))
	s.awaitFilled(name)
	return name
}

func TestInstallChangesOfSettings(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.cluster.StartCertManager(s.ctx))
	s.kubectl("---\n{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: company}, spec: {selfSigned: {}}}", "create", "--filename=-")
	const issuer = "--set=tls.issuerRef.name=company,tls.issuerRef.kind=ClusterIssuer"
	s.deploy("install", "--create-namespace", issuer, "--set=mode=audit")
	require.Equal(t, "certificate.cert-manager.io/glowpod-guard\n", s.own("get", "certificates,issuers", "--output=name"))
	audited := s.plainNamespace()
	s.move(audited, "audited")
	require.Empty(t, s.contents(audited))

	// stall starts an upgrade whose pods never run.
	stall := func(values string) {
		s.helm("upgrade", cluster.Name, s.path("charts/glowpod-guard"), issuer, "--set=image.tag=missing,"+values)
	}
	awaitRefusal := func(tenant *person, rule string) {
		eventually(t, true, func() bool {
			err := tenant.Create(s.ctx, namespace("external-secrets", ""), client.DryRunAll)
			return err != nil && strings.Contains(err.Error(), "denied the request: ["+rule+"]")
		})
	}
	dana, otto := s.as("dana", "devs"), s.as("otto", "on call")

	t.Log("From audit to enforce with self-service, of which the old replicas know nothing.")
	stall("selfService.groups={devs}")
	awaitRefusal(dana, "upgrade")
	s.deploy("upgrade", issuer, "--set=selfService.groups={devs}")
	awaitRefusal(dana, "join")
	s.awaitContents(audited, bothPolicies...)

	t.Log("An upgrade with a new group, and a value that no replica could start with, leaves the old ones whole.")
	old := s.pods()[0]
	stall("selfService.groups={devs,on call},network.metadata.blockedCIDRs={0.0.0.0/0}")
	awaitRefusal(otto, "upgrade")
	awaitRefusal(dana, "join")
	s.own("delete", "pod", old.Name)
	s.own("wait", "deployment/"+cluster.Name, "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m")
	s.mainJob()

	t.Log("Without the fill, and back to audit.")
	s.deploy("upgrade", issuer, "--set=fill.enabled=false,argocd.checkPolicies=false,argocd.controllers=null")
	joiner := s.plainNamespace()
	s.move(joiner, "audited")
	s.awaitContents(joiner, bothPolicies...)
	stall("mode=audit")
}
