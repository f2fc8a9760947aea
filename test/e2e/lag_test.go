package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// link stands between the guard and the API server. It can hold back what fills the guard's caches,
// and fail its other requests.
type link struct {
	gates  map[string]*sync.RWMutex
	broken atomic.Bool
}

type gatedWriter struct {
	http.ResponseWriter
	gate *sync.RWMutex
}

func (w gatedWriter) Write(data []byte) (int, error) {
	w.gate.RLock()
	w.gate.RUnlock() //nolint:staticcheck // passing the gate is the point
	return w.ResponseWriter.Write(data)
}

func (w gatedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// hold keeps lists and watches of these resources from the guard until release is called.
func (l *link) hold(t *testing.T, resources ...string) (release func()) {
	for _, resource := range resources {
		l.gates[resource].Lock()
	}
	release = sync.OnceFunc(func() {
		for _, resource := range resources {
			l.gates[resource].Unlock()
		}
	})
	t.Cleanup(release)
	return release
}

// stopAndLink stops the guard. When it starts again, it reaches the API server through the link.
func (e *env) stopAndLink() *link {
	require.NoError(e.t, e.cluster.Guard.Stop())
	target, err := url.Parse(e.config.Host)
	require.NoError(e.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(e.config))
	require.NoError(e.t, err)

	l := &link{gates: map[string]*sync.RWMutex{"namespaces": {}, "rolebindings": {}, "clusterrolebindings": {}, "projects": {}}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.broken.Load() && !strings.Contains(r.URL.Path, "/leases") {
			http.Error(w, "the link is broken", http.StatusBadGateway)
			return
		}
		// Only an informer names a version or asks for pages.
		if gate := l.gates[path.Base(r.URL.Path)]; gate != nil && (r.URL.Query().Has("resourceVersion") || r.URL.Query().Has("limit") || r.URL.Query().Has("watch")) {
			w = gatedWriter{w, gate}
		}
		proxy.ServeHTTP(w, r)
	}))
	e.t.Cleanup(func() {
		require.NoError(e.t, e.cluster.Guard.Stop())
		server.Close()
	})

	kubeconfig, err := clientcmd.LoadFromFile(e.cluster.Path("guard.kubeconfig"))
	require.NoError(e.t, err)
	for _, cluster := range kubeconfig.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = server.URL, certificateOf(server)
	}
	require.NoError(e.t, clientcmd.WriteToFile(*kubeconfig, e.cluster.Path("guard.kubeconfig")))
	return l
}

func TestAGuardWhoseCachesLag(t *testing.T) {
	e := private(t).install("")
	project, namespaces := e.project(2)
	source := sharedBinding(namespaces[0], "ci", "view", user("ci"))
	owner := e.mayEditNamespaces(e.owner(project, namespaces))
	e.create(source)
	l := e.stopAndLink()

	// With bindings and no namespaces in the cache, every copy looks like a stray.
	for _, resource := range []string{"namespaces", "rolebindings"} {
		t.Run("removes nothing before its "+resource+" are listed", func(t *testing.T) {
			e := e.in(t)
			require.NoError(t, e.cluster.Guard.Stop())
			before := get(e, copyOf(source, namespaces[1])).UID
			release, started := l.hold(t, resource), make(chan error, 1)
			go func() { started <- e.cluster.Guard.Start(e.ctx) }()
			consistently(t, 4, pastGrace, func() int { return len(e.contents(namespaces[1])) })
			require.Empty(t, started, "it was ready without its caches")
			release()
			require.NoError(t, <-started)
			require.NoError(t, e.cluster.AwaitAdmission(e.ctx))
			require.Equal(t, before, get(e, copyOf(source, namespaces[1])).UID)
		})
	}

	t.Run("refuses no valid write", func(t *testing.T) {
		e := e.in(t)
		release := l.hold(t, "namespaces", "rolebindings", "clusterrolebindings", "projects")
		// Under the guard's own name these reach no webhook, so only a watch could tell it of them.
		unseen, fresh, claimed := e.as(guardUser, "system:masters"), unique("p"), unique("p")
		unseen.create(namespace(fresh, fresh), claiming(claimed))
		local, creator := e.adminOf(fresh), e.mayEditNamespaces(e.as(unique("ci")))
		unseen.delete(source)

		e.mayEditNamespaces(local).create(namespace(fresh+"-b", fresh), member(fresh, fresh, "bob", "edit"))
		e.hasAccess(fresh, "bob", []string{fresh, fresh + "-b"}, "edit grant", "edit copy")
		creator.create(namespace(claimed+"-a", claimed))
		// The live read that allows this also tells the syncer, which may be first.
		require.NoError(t, client.IgnoreNotFound(e.Delete(e.ctx, copyOf(source, namespaces[1]))))
		release()
		e.awaitFilled(fresh+"-b", claimed+"-a")
	})

	t.Run("lets no cached right through", func(t *testing.T) {
		e := e.in(t)
		project, namespaces := e.project(2)
		local := e.adminOf(namespaces...)
		local.create(member(project, namespaces[0], "bob", "edit"))
		unstamped := labelled(member(project, namespaces[0], "planted", "edit"), managedBy, "glowpod")
		e.as(guardUser, "system:masters").create(unstamped)
		l.hold(t, "rolebindings")
		e.delete(binding(namespaces[1], local.name, "admin"))
		eventually(t, false, func() bool { return local.can("create", "", "pods", namespaces[1], "") })
		refusedBy(t, local.Create(e.ctx, member(project, namespaces[0], "eve", "edit")), "grant")
		require.Error(t, e.Get(e.ctx, client.ObjectKeyFromObject(member(project, namespaces[1], "eve", "edit")), &rbacv1.RoleBinding{}), "the fill wrote a copy")
		require.NoError(t, local.merge(unstamped, setting("labels", "team", "a")))
		require.NotContains(t, get(e, unstamped).Annotations, "guard.glowpod.dev/granted-by")
	})

	// An owner's write over a copy of Glowpod's is the one grant that is not reviewed in every namespace.
	for _, removed := range []string{"the owner, who writes their own", "the owner", "the member", "the member's grant"} {
		t.Run("settles no copy after the removal of "+removed, func(t *testing.T) {
			e := e.in(t)
			project, namespaces := e.project(3)
			writer, name := e.adminOf(namespaces[1]), "bob"
			if strings.HasSuffix(removed, "their own") {
				name = writer.name
			}
			for name := range sets.New(writer.name, name) {
				require.NoError(t, e.Create(e.ctx, member(project, namespaces[0], name, "admin"), byGlowpod))
				// A revocation's warning shows that the guard's cache has the grant.
				eventually(t, true, func() bool {
					return e.Delete(e.ctx, member(project, namespaces[2], name, ""), client.DryRunAll) == nil && len(e.warned()) > 0
				})
			}
			l.hold(t, "rolebindings")
			unseen := e.as(guardUser, "system:masters")
			unseen.delete(member(project, namespaces[2], writer.name, "")) // so that only the shortcut could let them through
			switch removed {
			case "the member":
				unseen.delete(member(project, namespaces[0], name, ""), member(project, namespaces[1], name, ""))
			case "the member's grant":
				unseen.delete(member(project, namespaces[0], name, ""))
			default:
				unseen.delete(member(project, namespaces[0], writer.name, ""), member(project, namespaces[1], writer.name, ""))
			}
			eventually(t, false, func() bool { return writer.can("create", "", "pods", namespaces[2], "") })
			refusedBy(t, glowpod{person: writer, project: project}.set(name, "admin", namespaces[1]), "grant")
		})
	}

	t.Run("refuses nothing for a namespace that has left", func(t *testing.T) {
		e := e.in(t)
		project, namespaces := e.project(2)
		local := e.adminOf(namespaces[0])
		l.hold(t, "namespaces")
		e.as(guardUser, "system:masters").move(namespaces[1], "")
		local.create(member(project, namespaces[0], "bob", "edit"))
	})

	t.Run("leaves a request that it cannot decide to the failure policy", func(t *testing.T) {
		e := e.in(t)
		grant := member(project, namespaces[0], "bob", "edit")
		e.create(grant)
		l.broken.Store(true)
		defer l.broken.Store(false)
		e.create(namespace("quite-unrelated", ""))
		require.NoError(t, owner.Delete(e.ctx, grant))
		require.ErrorContains(t, owner.Create(e.ctx, member(project, namespaces[0], "eve", "view")), "the guard could not decide, so try again")
	})
}
