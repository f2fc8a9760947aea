package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const mayWriteProjects = "clusterResourceWhitelist: [{group: guard.glowpod.dev, kind: Project}]"

// deputies makes a project of a development and a production namespace, and three Applications:
// "confined" reaches the first, "wide" both, and "platform" may also write Projects.
func deputies(e *env) (a *argoCD, project, dev, prod string) {
	a = e.argoCD()
	project, namespaces := e.project(2)
	a.appProject("confined", `clusterResourceWhitelist: [{group: "", kind: Namespace}]`, namespaces[0], project+"-new*")
	a.appProject("wide", "", project+"-*")
	a.appProject("platform", mayWriteProjects, "*")
	for _, name := range []string{"confined", "wide", "platform"} {
		a.application(name, name, namespaces[0], "", "")
	}
	return a, project, namespaces[0], namespaces[1]
}

func refusedFor(t *testing.T, err error, app string) {
	t.Helper()
	require.ErrorContains(t, err, fmt.Sprintf("denied the request: [deputy] Argo CD writes this for Application %q", app))
}

func TestAConfinedApplicationCannotReachProduction(t *testing.T) {
	t.Parallel()
	a, project, dev, prod := deputies(shared(t))
	grant, source := member(project, dev, "eve", "admin"), sharedBinding(dev, "ci", "edit", user("eve"))
	a.application("confined", "confined", dev, "", syncedBy("eve"))
	require.ErrorContains(t, a.sync("confined", grant), fmt.Sprintf(`[deputy] Argo CD writes this for Application "confined", and has only the rights of its AppProject "confined", `+
		`which does not reach %s. Add that to its destinations, or move the object to an Application that may. [grant] `, prod))
	refusedFor(t, a.apply("confined", source), "confined")
	require.NoError(t, a.apply("confined", binding(dev, "local", "edit", user("eve"))))
	require.Equal(t, bothPolicies, a.contents(prod))

	// Where Argo CD tracks by label, Git can forge the annotation.
	refusedFor(t, a.apply("wide", labelled(source.DeepCopy(), "app.kubernetes.io/instance", "confined")), "confined")

	a.application("wide", "wide", dev, "", syncedBy("ann"))
	require.NoError(t, a.sync("wide", grant))
	a.hasAccess(project, "eve", []string{dev, prod}, "admin grant", "admin copy")

	log, err := os.ReadFile(a.cluster.Guard.Log)
	require.NoError(t, err)
	var decisions []string
	for text := range strings.Lines(string(log)) {
		var l struct{ Msg, Name, Decision, Application, SyncedBy string }
		if json.Unmarshal([]byte(text), &l) == nil && l.Msg == "admission" && l.Name == grant.Name {
			decisions = append(decisions, l.Decision+" "+l.Application+" "+l.SyncedBy)
		}
	}
	require.Equal(t, []string{"denied " + a.home + "/confined eve", "patched " + a.home + "/wide ann"}, decisions[:2])
}

func TestAReconcileCannotBorrowTheStoredMark(t *testing.T) {
	t.Parallel()
	a, _, dev, prod := deputies(shared(t))
	source := func(role string, names ...string) *rbacv1.RoleBinding {
		b := sharedBinding(dev, "ci", role)
		for _, name := range names {
			b.Subjects = append(b.Subjects, user(name))
		}
		return b
	}
	holds := func(names ...string) {
		t.Helper()
		require.Equal(t, source("", names...).Subjects, get(a.env, source("")).Subjects)
		require.Equal(t, source("", names...).Subjects, get(a.env, copyOf(source(""), prod)).Subjects)
	}
	require.NoError(t, a.sync("wide", source("edit", "ann")))
	refusedFor(t, a.sync("confined", source("edit", "ann", "eve")), "confined")
	refusedFor(t, a.sync("confined", labelled(source("edit", "ann", "eve"), "argocd.argoproj.io/instance", "wide")), "confined")
	holds("ann")
	require.NoError(t, a.sync("wide", source("edit", "ann", "bob")))
	holds("ann", "bob")

	// Replace=true sends one update, with no apply after it.
	require.NoError(t, a.controller.Update(a.ctx, a.marked("wide", source("edit", "ann", "bob", "cy"))))
	holds("ann", "bob", "cy")

	// For another role, a reconcile first deletes the binding.
	a.application("confined", "confined", dev, "", syncedBy("eve"))
	refusedFor(t, a.sync("confined", source("admin", "eve")), "confined")
	// RespectIgnoreDifferences keeps the stored mark in an apply.
	refusedFor(t, a.apply("wide", source("edit", "eve")), "confined")
	holds("ann", "bob", "cy")

	a.application("confined", "confined", dev, "", "")
	require.NoError(t, a.controller.Delete(a.ctx, source(""), client.PropagationPolicy("Foreground")))
	require.Equal(t, bothPolicies, a.contents(prod))
}

func TestANamespaceFromCreateNamespaceIsItsApplications(t *testing.T) {
	t.Parallel()
	a, project, _, prod := deputies(shared(t))
	name := project + "-new"
	creates := fmt.Sprintf("syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {%s: %s}}}", projectLabel, project)
	require.ErrorContains(t, a.createNamespace(namespace(name, project)), "[deputy] Argo CD writes this with no tracking mark")

	a.application("confined", "confined", name, creates, "")
	refusedFor(t, a.createNamespace(namespace(name, project)), "confined")
	refusedFor(t, a.createNamespace(annotated(namespace(name, project), argoMark, "platform:/Namespace:x/"+name)), "confined")
	refusedFor(t, a.apply("confined", namespace(name, project)), "confined")

	// Of two that would create it, the one that is syncing counts.
	a.application("wide", "wide", name, creates, syncedBy("ann"))
	require.NoError(t, a.createNamespace(namespace(name, project)))
	a.awaitContents(name, bothPolicies...)

	// A claimed prefix is no way round, and a namespace's stored mark is not the writer's.
	a.application("wide", "wide", name, "", "")
	a.create(claiming(project))
	a.application("confined", "confined", name+"2", "syncPolicy: {syncOptions: [CreateNamespace=true]}", syncedBy("eve"))
	refusedFor(t, a.createNamespace(namespace(name+"2", "")), "confined")
	require.NoError(t, a.merge(namespace(prod, ""), setting("annotations", argoMark, "platform:/Namespace:x/"+prod)))
	refusedFor(t, a.controller.label(prod, ""), "confined")
	a.application("confined", "wide", name+"2", "syncPolicy: {syncOptions: [CreateNamespace=true]}", syncedBy("eve"))
	require.NoError(t, a.createNamespace(namespace(name+"2", "")))
	a.awaitContents(name+"2", bothPolicies...)

	// One that joins nothing needs no right.
	require.NoError(t, a.createNamespace(namespace(unique("n"), "")))
}

func TestPlatformRightsNeedTheProjectKind(t *testing.T) {
	t.Parallel()
	a, project, dev, prod := deputies(shared(t))
	opens := annotated(policy(dev, "open"), "guard.glowpod.dev/opens", "a public demo")
	opens.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{}}
	founded := unique("p")
	for _, object := range []client.Object{opens, namespace(founded, founded), settings(project), claiming(project)} {
		err := a.apply("wide", object)
		refusedFor(t, err, "wide")
		require.ErrorContains(t, err, "does not permit the kind Project of guard.glowpod.dev. Add that to its clusterResourceWhitelist")
		require.NoError(t, a.apply("platform", object))
	}
	leave := func(app string) error {
		return a.controller.merge(namespace(prod, ""), fmt.Sprintf(`{"metadata":{"labels":{%q:null},"annotations":{%q:"%s:/Namespace:x/y"}}}`, projectLabel, argoMark, app))
	}
	refusedFor(t, leave("wide"), "wide")
	require.NoError(t, leave("platform"))
	a.controller.delete(settings(project))
}

func TestWhichApplicationsCount(t *testing.T) {
	t.Parallel()
	a, project, dev, _ := deputies(shared(t))
	grant, team := member(project, dev, "eve", "view"), a.plainNamespace()
	require.NoError(t, a.put("Application", "remote", `spec: {project: platform, destination: {server: "https://other.example", namespace: x}}`))
	require.NoError(t, a.put("Application", "named", `spec: {project: platform, destination: {name: edge, namespace: x}}`))
	a.application("orphan", "missing", dev, "", "")
	a.application(team+"_app", "wide", dev, "", "")
	for app, want := range map[string]string{
		"absent": "cannot be read in this cluster", "../wide": "cannot be read in this cluster", "remote": "deploys to another cluster", "named": "deploys to another cluster",
		"orphan": `names the AppProject "missing"`, team + "_app": "is in a namespace that the sourceNamespaces",
	} {
		// A label from Git does not stand in for the annotation.
		require.ErrorContains(t, a.apply(app, labelled(grant.DeepCopy(), "app.kubernetes.io/instance", "wide")), fmt.Sprintf("Application %q, which %s", app, want))
	}
	a.appProject("wide", "sourceNamespaces: ["+team+"]", project+"-*")
	require.NoError(t, a.apply(team+"_app", grant))

	// An AppProject gives nothing that RBAC does not.
	a.controller = a.as("system:serviceaccount:" + a.home + ":weak-argocd-application-controller")
	a.makeAdmin(a.controller, dev)
	refusedBy(t, a.apply("platform", member(project, dev, "bob", "view")), "grant")
}

func TestAnArgoCDInAnotherCluster(t *testing.T) {
	t.Parallel()
	e := private(t).install("argocd.trustedApplications={platform-*}")
	a := &argoCD{e, e.plainNamespace(), e.clusterAdmin("system:serviceaccount:kube-system:argocd-manager")}
	project, namespaces := e.project(2)
	source := sharedBinding(namespaces[0], "ci", "edit", user("ann"))
	require.ErrorContains(t, a.sync("shop", source), `[deputy] Argo CD writes this for Application "shop", which cannot be read in this cluster. `+
		`If Argo CD runs elsewhere and the Application may do this, add its name to the chart's argocd.trustedApplications.`)
	require.NoError(t, a.sync("platform-access", source))
	source.Subjects = append(source.Subjects, user("eve"))
	refusedFor(t, a.sync("shop", annotated(source, "argocd.argoproj.io/sync-options", "NoReplace=true")), "shop")
	require.Equal(t, []rbacv1.Subject{user("ann")}, get(e, copyOf(source, namespaces[1])).Subjects)

	// Revoking needs no Application.
	e.create(annotated(member(project, namespaces[0], "bob", "view"), argoMark, "shop:x/y:z/w"))
	a.controller.delete(member(project, namespaces[0], "bob", ""))
	e.hasAccess(project, "bob", namespaces, "", "")

	// The policy's checks need none of Argo CD's kinds, and fail open.
	refusedBy(t, e.Create(e.ctx, a.policy("x")), "argocd-policy")
	require.NoError(t, e.cluster.Guard.Stop())
	e.create(a.policy("x"))
	require.NoError(t, e.cluster.Guard.Start(e.ctx))
	require.NoError(t, e.merge(a.policy("x"), setting("labels", "a", "b")))
	e.create(a.expectations("ann,,get,logs,a/b,deny"))
	require.NoError(t, e.Update(e.ctx, a.policy("g, ann, role:admin")), "any repair passes")
}
