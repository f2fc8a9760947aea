package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"
)

// gitOps is a client that makes the cluster match a commit.
type gitOps interface {
	// sync applies the objects, and prunes those that only the commit before had.
	sync(now, before []client.Object)
	// drift returns what a further sync would change.
	drift(now []client.Object) string
}

// syncsAProject takes a client through a project's life. With renames, a role change replaces a
// binding by one of another name, as it must for a client that cannot replace an immutable field.
func syncsAProject(e *env, tool gitOps, project string, renames bool) {
	t, namespaces := e.t, []string{project + "-a", project + "-b"}
	source := func(role string) *rbacv1.RoleBinding {
		return sharedBinding(namespaces[0], map[bool]string{true: "ci-" + role, false: "ci"}[renames], role, rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespaces[0], Name: "ci"})
	}
	base := func(more ...client.Object) []client.Object {
		return append([]client.Object{namespace(namespaces[0], project), namespace(namespaces[1], project), claiming(project)}, more...)
	}
	memberRole := map[bool]string{true: "edit", false: "view"}[renames]
	first := base(member(project, namespaces[0], "bob", "edit"), source("edit"))
	second := base(member(project, namespaces[0], "bob", memberRole), source("view"))

	tool.sync(first, nil)
	e.hasAccess(project, "bob", namespaces, "edit grant", "edit copy")
	require.Equal(t, "edit", get(e, copyOf(source("edit"), namespaces[1])).RoleRef.Name)
	e.awaitFilled(namespaces...)
	e.awaitCondition(project, "Ready", "True Synced")
	require.Empty(t, tool.drift(first))
	before, _ := e.whoHasWhat(namespaces)
	e.writesNothing(project+"-", func() { tool.sync(first, first) })
	after, _ := e.whoHasWhat(namespaces)
	require.Equal(t, before, after)

	tool.sync(second, first)
	e.hasAccess(project, "bob", namespaces, memberRole+" grant", memberRole+" copy")
	require.Equal(t, "view", get(e, copyOf(source("view"), namespaces[1])).RoleRef.Name)
	require.Len(t, e.contents(namespaces[1]), 4)
	require.Empty(t, tool.drift(second))

	tool.sync(base(), second)
	require.Equal(t, bothPolicies, e.contents(namespaces[1]))
	e.awaitContents(namespaces[0], bothPolicies...)
	tool.sync(first, base())
}

func (e *env) render(objects []client.Object) string {
	var documents []string
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, scheme.Scheme)
		require.NoError(e.t, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		text, err := yaml.Marshal(object)
		require.NoError(e.t, err)
		documents = append(documents, strings.NewReplacer("spec: {}\n", "", "status: {}\n", "").Replace(string(text)))
	}
	return strings.Join(documents, "---\n")
}

func (e *env) run(program string, args ...string) string {
	e.t.Helper()
	command := exec.CommandContext(e.ctx, program, args...)
	command.Env = e.cluster.Env()
	out, err := command.CombinedOutput()
	require.NoError(e.t, err, "%s", out)
	return string(out)
}

func (e *env) writeFile(path, text string) string {
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type helm struct {
	*env
	release, chart string
	serverSide     bool
}

func (h helm) sync(now, _ []client.Object) {
	h.writeFile(filepath.Join(h.chart, "Chart.yaml"), "{apiVersion: v2, name: project, version: 1.0.0}")
	h.writeFile(filepath.Join(h.chart, "templates", "all.yaml"), h.render(now))
	h.run(h.cluster.Tools.Helm, "upgrade", "--install", h.release, h.chart, fmt.Sprint("--server-side=", h.serverSide))
}

// drift compares the release's manifest with the cluster, as the helm-diff plugin does.
func (h helm) drift([]client.Object) string {
	return h.kubectl(h.run(h.cluster.Tools.Helm, "get", "manifest", h.release), "diff", "--server-side", "--field-manager=drift", "-f-")
}

func TestHelm(t *testing.T) {
	t.Parallel()
	for _, serverSide := range []bool{true, false} {
		t.Run(fmt.Sprint("server-side=", serverSide), func(t *testing.T) {
			t.Parallel()
			e, project := shared(t), unique("p")
			syncsAProject(e, helm{e, project, t.TempDir(), serverSide}, project, true)

			// A release that holds only access, so that its uninstall leaves namespaces to look into.
			access := helm{e, project + "-access", t.TempDir(), serverSide}
			source := sharedBinding(project+"-a", "more", "view", user("ann"))
			clusterMember := clusterBinding("glowpod-member-"+hash("User", project), "view", user(project))
			access.sync([]client.Object{member(project, project+"-a", "eve", "view"), source, clusterMember}, nil)
			// Helm 4.3 leaves in place what has lost its label.
			require.Equal(t, "Helm", e.stored(project, project+"-a", "eve").Labels[managedBy])
			require.NoError(t, e.merge(member(project, project+"-a", "eve", ""), setting("labels", "guard.glowpod.dev/managed-by", "")))
			refusedBy(t, e.adminOf(project+"-a").Delete(e.ctx, member(project, project+"-a", "eve", "")), "grant")
			e.hasAccess(project, "eve", []string{project + "-b"}, "view copy")
			e.run(e.cluster.Tools.Helm, "uninstall", access.release)
			require.False(t, e.exists(clusterMember))
			e.hasAccess(project, "eve", []string{project + "-a", project + "-b"}, "", "")
			require.False(t, e.exists(copyOf(source, project+"-b")))

			e.run(e.cluster.Tools.Helm, "uninstall", project)
			eventually(t, false, func() bool { return e.exists(namespace(project+"-a", "")) || e.exists(namespace(project+"-b", "")) })
		})
	}
}

// argo sends the requests of Argo CD's client-side sync.
type argo struct{ *env }

func (a argo) tracked(objects []client.Object) string {
	for _, object := range objects {
		annotated(object, argoMark, "app:"+object.GetNamespace()+"/"+object.GetName())
	}
	return a.render(objects)
}

func (a argo) sync(now, before []client.Object) {
	kept := map[client.ObjectKey]bool{}
	for _, object := range now {
		kept[client.ObjectKeyFromObject(object)] = true
		manifest := a.tracked([]client.Object{object})
		if _, isBinding := object.(*rbacv1.RoleBinding); isBinding {
			a.kubectl(manifest, "auth", "reconcile", "-f-")
		}
		a.kubectl(manifest, "apply", "--field-manager=argocd-controller", "-f-")
	}
	for _, object := range before {
		if !kept[client.ObjectKeyFromObject(object)] {
			a.kubectl(a.tracked([]client.Object{object}), "delete", "--cascade=foreground", "--timeout=40s", "-f-")
		}
	}
}

func (a argo) drift(now []client.Object) string {
	return a.kubectl(a.tracked(now), "diff", "--field-manager=argocd-controller", "-f-")
}

func TestArgoCDsRequests(t *testing.T) {
	t.Parallel()
	e := shared(t)
	syncsAProject(e, argo{e}, unique("p"), false)
}

type flux struct {
	*env
	program, dir string
}

func (f flux) apply(now, before []client.Object) string {
	return f.run(f.program, f.writeFile(filepath.Join(f.dir, "now"), f.render(now)), f.writeFile(filepath.Join(f.dir, "before"), f.render(before)))
}

func (f flux) sync(now, before []client.Object) { f.apply(now, before) }

func (f flux) drift(now []client.Object) string {
	out := f.apply(now, now)
	if strings.Count(out, " unchanged\n") == len(now) {
		return ""
	}
	return out
}

func TestFlux(t *testing.T) {
	e, dir := shared(t), t.TempDir()
	program := filepath.Join(dir, "fluxapply")
	e.run("go", "-C", "../fluxapply", "build", "-o", program, ".")
	syncsAProject(e, flux{e, program, dir}, unique("p"), false)
}
