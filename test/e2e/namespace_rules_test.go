package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestJoin(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(2)
	theirs := e.plainNamespace()
	stranger := e.mayEditNamespaces(e.adminOf(theirs, namespaces[0]))
	owner := e.mayEditNamespaces(e.owner(project, namespaces))

	refused(t, stranger.label(theirs, project), fmt.Sprintf(
		`[join] Namespace %q would be let into the network of project %q, and %q could not bind "admin" in %s. Ask an owner of the project to add it.`,
		theirs, project, stranger.name, namespaces[1]))
	refusedBy(t, stranger.Create(e.ctx, namespace(unique("n"), project)), "join")
	refused(t, owner.label(theirs, project), fmt.Sprintf(
		`[join] Namespace %q would give the members of project %q access to it, and %q could not bind "admin" there. Ask an admin of the namespace.`,
		theirs, project, owner.name))
	refused(t, e.label(theirs, "Not_A.Name"),
		`[join] "Not_A.Name" cannot be a project's name. Set hub.glowpod.dev/project to at most 63 lower-case letters, digits and inner hyphens.`)
	require.Equal(t, []string{stranger.name}, e.contents(theirs))

	// One straight after another, although the owner's binding has yet to reach the earlier ones.
	for range 5 {
		generated := namespace("", project)
		generated.GenerateName = project + "-"
		owner.create(generated)
		namespaces = append(namespaces, generated.Name)
	}
	e.awaitContents(namespaces[6], metadata, isolation, memberName(project, owner.name))
	e.makeAdmin(owner, theirs)
	owner.move(theirs, project)
}

func TestJoiningAProjectThatIsAllBeingDeletedTakesUpdate(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	require.NoError(t, e.merge(namespace(namespaces[0], ""), `{"metadata":{"finalizers":["example.com/keep"]}}`))
	e.delete(namespace(namespaces[0], ""))
	founder := e.allow(e.mayEditNamespaces(e.as(unique("user"))), onProjects("create"))

	refusedBy(t, founder.Create(e.ctx, namespace(unique("n"), project)), "join")
	e.allow(founder, onProjects("update"), project).create(namespace(unique("n"), project))
}

func TestFound(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, theirs := unique("p"), e.plainNamespace()
	founder := e.mayEditNamespaces(e.adminOf(theirs))

	refused(t, founder.label(theirs, project), fmt.Sprintf(
		"[found] There is no project %q, and %q lacks `create` on projects.guard.glowpod.dev to start it. Check the name, or ask a platform admin.", project, founder.name))
	founder.create(labelled(namespace(unique("n"), ""), projectLabel, ""))

	e.allow(founder, onProjects("create"), project)
	refusedBy(t, founder.label(theirs, unique("p")), "found")
	founder.move(theirs, project)

	// The right to found is no way into a project that someone founded a moment ago.
	e.allow(founder, onProjects("create"))
	for range 20 {
		fresh := unique("p")
		e.create(namespace(fresh, fresh))
		refusedBy(t, founder.Create(e.ctx, namespace(unique("n"), fresh)), "join")
	}
}

func TestLeave(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(3)
	other, elsewhere := e.project(1)
	owner := e.mayEditNamespaces(e.owner(project, namespaces))

	refused(t, owner.label(namespaces[1], ""), fmt.Sprintf(
		"[leave] Taking namespace %q out of project %q ends its isolation, and %q lacks `update` on projects.guard.glowpod.dev/%[2]s. "+
			"Keep the label hub.glowpod.dev/project, or ask a platform admin.", namespaces[1], project, owner.name))
	refusedBy(t, owner.merge(namespace(namespaces[1], ""), `{"metadata":{"labels":{"hub.glowpod.dev/project":""}}}`), "leave")
	err := owner.label(namespaces[1], other)
	refusedBy(t, err, "join")
	require.ErrorContains(t, err, " [leave] ")
	e.makeAdmin(owner, elsewhere[0])
	refusedBy(t, owner.label(namespaces[1], other), "leave")

	owner.delete(namespace(namespaces[2], ""))
	e.allow(owner, onProjects("update"), project).move(namespaces[1], other)
}

func TestProtected(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, _ := e.project(1)
	for _, name := range []string{"default", "kube-public", "glowpod-system"} {
		refused(t, e.label(name, project), fmt.Sprintf(
			`[protected] Namespace %q belongs to the platform, and cannot be in project %q. Use another namespace.`, name, project))
	}

	tenant := e.mayEditNamespaces(e.as(unique("user")))
	for _, name := range []string{"keda", "logging", "kube-mine"} {
		refusedBy(t, e.Create(e.ctx, namespace(name, project)), "protected")
		refused(t, tenant.Create(e.ctx, namespace(name, "")), fmt.Sprintf(
			"[protected] Namespace %q has a name that is kept for the platform, and %q lacks `update` on all projects.guard.glowpod.dev to create it. "+
				"Choose another name, or ask a platform admin.", name, tenant.name))
	}
	generated := namespace("", "")
	generated.GenerateName = "kube-"
	refusedBy(t, tenant.Create(e.ctx, generated), "protected")
	require.True(t, apierrors.IsAlreadyExists(tenant.Create(e.ctx, namespace("kube-public", ""))))

	refusedBy(t, e.allow(tenant, onProjects("update"), project).Create(e.ctx, namespace("keda", "")), "protected")
	require.NoError(t, e.allow(tenant, onProjects("update")).Create(e.ctx, namespace("keda", ""), client.DryRunAll))
}

func TestPodSecurity(t *testing.T) {
	t.Parallel()
	e := shared(t)
	project, namespaces := e.project(1)
	owner := e.mayEditNamespaces(e.owner(project, namespaces))
	set := func(key, value string) error {
		return owner.merge(namespace(namespaces[0], ""), setting("labels", key, value))
	}

	require.Equal(t, "baseline", get(e, namespace(namespaces[0], "")).Labels[enforce])
	escaping := pod(namespaces[0])
	escaping.Spec.HostNetwork = true
	require.ErrorContains(t, owner.Create(e.ctx, escaping), `violates PodSecurity "baseline:latest"`)

	refused(t, set(enforce, "privileged"), fmt.Sprintf(
		"[pod-security] Namespace %q would enforce privileged:latest, less than baseline:latest, and %q lacks `update` on projects.guard.glowpod.dev/%s. "+
			"Set pod-security.kubernetes.io/enforce=baseline, or ask a platform admin.", namespaces[0], owner.name, project))
	refusedBy(t, set(enforce, ""), "pod-security")
	refusedBy(t, set(enforce+"-version", "v1.0"), "pod-security")
	require.NoError(t, set(enforce, "restricted"))
	refusedBy(t, set(enforce, "baseline"), "pod-security")

	refusedBy(t, owner.Create(e.ctx, labelled(namespace(unique("n"), project), enforce, "privileged")), "pod-security")
	privileged := labelled(namespace(unique("n"), ""), enforce, "privileged")
	e.create(privileged)
	e.makeAdmin(owner, privileged.Name)
	refusedBy(t, owner.label(privileged.Name, project), "pod-security")

	e.allow(owner, onProjects("update"), project).move(privileged.Name, project)
	require.Equal(t, "privileged", get(e, privileged).Labels[enforce])
	require.NoError(t, set(enforce, "privileged"))
}

// waysToLabel are the requests that can set one label of a namespace.
var waysToLabel = map[string]func(p *person, current *corev1.Namespace, key, value string) error{
	"update": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.Update(p.ctx, labelled(current, key, value))
	},
	"strategic merge patch": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.Patch(p.ctx, current, client.RawPatch(types.StrategicMergePatchType, []byte(setting("labels", key, value))))
	},
	"JSON patch": func(p *person, current *corev1.Namespace, key, value string) error {
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/metadata/labels/%s","value":%q}]`, strings.ReplaceAll(key, "/", "~1"), value)
		return p.Patch(p.ctx, current, client.RawPatch(types.JSONPatchType, patch))
	},
	"server-side apply": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.Apply(p.ctx, corev1apply.Namespace(current.Name).WithLabels(map[string]string{key: value}), client.FieldOwner("test"), client.ForceOwnership)
	},
	"status update": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.Status().Update(p.ctx, labelled(current, key, value))
	},
	"status patch": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.Status().Patch(p.ctx, current, client.RawPatch(types.MergePatchType, []byte(setting("labels", key, value))))
	},
	"finalize": func(p *person, current *corev1.Namespace, key, value string) error {
		return p.SubResource("finalize").Update(p.ctx, labelled(current, key, value))
	},
}

func TestTheRulesHoldForEveryWayToLabel(t *testing.T) {
	t.Parallel()
	for name, way := range waysToLabel {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := shared(t)
			project, namespaces := e.project(2)
			theirs := e.plainNamespace()
			e.create(member(project, namespaces[0], "bob", "edit"))
			tenant := e.mayEditNamespaces(e.adminOf(theirs, namespaces[0]))
			set := func(p *person, name, key, value string) error { return way(p, get(e, namespace(name, "")), key, value) }

			refusedBy(t, set(tenant, theirs, projectLabel, project), "join")
			refusedBy(t, set(tenant, theirs, projectLabel, unique("p")), "found")
			refusedBy(t, set(tenant, namespaces[0], projectLabel, ""), "leave")
			refusedBy(t, set(tenant, namespaces[0], enforce, "privileged"), "pod-security")
			refusedBy(t, set(e.person, "kube-public", projectLabel, project), "protected")

			require.NoError(t, set(e.person, theirs, projectLabel, project))
			require.ElementsMatch(t, []string{metadata, isolation, memberName(project, "bob"), tenant.name}, e.contents(theirs))
			require.Equal(t, "baseline", get(e, namespace(theirs, "")).Labels[enforce])
			e.awaitFilled(theirs)
		})
	}
}
