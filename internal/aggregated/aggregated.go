// Package aggregated serves the guard's aggregated API. A plain webhook call carries no credential,
// but one that the API server routes through its own proxy proves who sent it.
package aggregated

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/aggregated/accessapi"
	"glowpod.dev/guard/internal/store"
)

const (
	// Path is where the API is served.
	Path = accessapi.Path

	// authentication is the ConfigMap in which the API server publishes how to recognise its proxy.
	authentication = "extension-apiserver-authentication"
)

// API answers discovery, tells people their own projects, and passes the API server's own calls to the fill.
type API struct {
	proxy authenticator.Request
	ca    *dynamiccertificates.ConfigMapCAController
	fill  http.Handler

	store  *store.Store
	access *access.Checker
}

// New returns an API that follows the proxy's CA and settings until ctx ends.
func New(ctx context.Context, clients kubernetes.Interface, projects *store.Store, checker *access.Checker, fill http.Handler) (*API, error) {
	ca, err := dynamiccertificates.NewDynamicCAFromConfigMapController(
		"request-header", metav1.NamespaceSystem, authentication, "requestheader-client-ca-file", clients)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(authentication, metav1.NamespaceSystem, clients,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	if err := headers.RunOnce(ctx); err != nil {
		return nil, fmt.Errorf("reading ConfigMap kube-system/%s: %w", authentication, err)
	}
	go ca.Run(ctx, 1)
	go headers.Run(ctx, 1)

	type list = headerrequest.StringSliceProviderFunc
	return &API{ca: ca, fill: fill, store: projects, access: checker, proxy: headerrequest.NewDynamicVerifyOptionsSecure(ca.VerifyOptions,
		list(headers.AllowedClientNames), list(headers.UsernameHeaders), list(headers.UIDHeaders),
		list(headers.GroupHeaders), list(headers.ExtraHeaderPrefixes))}, nil
}

// Ready is a readiness check that passes once the proxy can be recognised.
func (a *API) Ready(*http.Request) error {
	if _, known := a.ca.VerifyOptions(); !known {
		return fmt.Errorf("ConfigMap kube-system/%s has no request-header CA: enable API aggregation, or set fill.enabled=false", authentication)
	}
	return nil
}

// authenticate returns nil unless the request came through the proxy.
func (a *API) authenticate(r *http.Request) user.Info {
	// With no CA loaded, the library reports neither success nor an error.
	response, ok, err := a.proxy.AuthenticateRequest(r)
	if !ok || err != nil {
		return nil
	}
	return response.User
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fills := schema.GroupResource{Group: accessapi.Group, Resource: "fills"}
	resource, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Path+"/"), "/")
	switch caller := a.authenticate(r); {
	case caller == nil:
		fail(w, apierrors.NewUnauthorized("this API is served only through the API server"))
	case r.URL.Path == Path && r.Method == http.MethodGet:
		respond(w, http.StatusOK, &metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: accessapi.GroupVersion,
			APIResources: []metav1.APIResource{
				{Name: fills.Resource, SingularName: "fill", Kind: "Fill", Verbs: metav1.Verbs{"create"}},
				{Name: myProjects.Resource, SingularName: "myproject", Kind: myProjectKind, Verbs: metav1.Verbs{"get", "list"}},
			},
		})
	case resource == myProjects.Resource && r.Method == http.MethodGet:
		a.serveMyProjects(w, r, caller, name)
	case r.URL.Path != Path+"/"+fills.Resource || r.Method != http.MethodPost:
		fail(w, apierrors.NewMethodNotSupported(schema.GroupResource{Group: accessapi.Group, Resource: resource}, r.Method))
	case caller.GetName() != user.APIServerUser || !slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup):
		fail(w, apierrors.NewForbidden(fills, "", fmt.Errorf("only the API server calls the fill, not %q: write the namespace or binding itself", caller.GetName())))
	default:
		a.fill.ServeHTTP(w, r)
	}
}

func fail(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	respond(w, int(status.Code), &status)
}

func respond[T metav1.Status | metav1.APIResourceList | metav1.Table | accessapi.MyProject | accessapi.MyProjectList](w http.ResponseWriter, code int, body *T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
