package bootstrap

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
	"glowpod.dev/guard/test/pki"
)

// stub is an API server for faults and clocks that a real one cannot be given. test/e2e has the rest.
type stub struct {
	t      *testing.T
	server Server
	ca     pki.Pair

	mu sync.Mutex
	stubState
}

type stubState struct {
	serving    pki.Pair
	configMaps map[string]map[string]string
	// fault answers in the stub's place.
	fault     http.HandlerFunc
	tokenLife time.Duration
	issued    int
	// seen holds the last part of each request's path, and its credential.
	seen []string
}

func newStub(t *testing.T) *stub {
	s := &stub{t: t, ca: pki.NewCA(t, "cluster")}
	s.stubState = stubState{serving: s.ca.Issue(t, "api", "127.0.0.1"), configMaps: map[string]map[string]string{}, tokenLife: 24 * time.Hour}
	s.publish(s.ca.CertPEM)
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{s.state().serving.Certificate}}, nil
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	var err error
	s.server, err = ParseServer(server.URL)
	require.NoError(t, err)
	return s
}

func (s *stub) change(change func(*stubState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stubState)
}

func (s *stub) state() (state stubState) {
	s.change(func(now *stubState) { state = *now })
	return state
}

func (s *stub) publish(cas ...[]byte) {
	text, err := clientcmd.Write(api.Config{Clusters: map[string]*api.Cluster{"": {CertificateAuthorityData: slices.Concat(cas...)}}})
	require.NoError(s.t, err)
	s.change(func(s *stubState) { s.configMaps["cluster-info"] = map[string]string{"kubeconfig": string(text)} })
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	s.change(func(s *stubState) { s.seen = append(s.seen, strings.TrimSpace(name+" "+r.Header.Get("Authorization"))) })
	if fault := s.state().fault; fault != nil {
		fault(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	s.change(func(s *stubState) {
		data, found := s.configMaps[name]
		switch {
		case name == "selfsubjectreviews":
			w.WriteHeader(http.StatusUnauthorized)
		case name == "token":
			s.issued++
			// A clock that is a year behind ours.
			now := metav1.NewTime(time.Now().AddDate(-1, 0, 0))
			_ = json.NewEncoder(w).Encode(authenticationv1.TokenRequest{
				ObjectMeta: metav1.ObjectMeta{CreationTimestamp: now},
				Status:     authenticationv1.TokenRequestStatus{Token: fmt.Sprint("token-", s.issued), ExpirationTimestamp: metav1.NewTime(now.Add(s.tokenLife))},
			})
		case found:
			_ = json.NewEncoder(w).Encode(corev1.ConfigMap{TypeMeta: metav1.TypeMeta{Kind: "ConfigMap"}, Data: data})
		default:
			http.NotFound(w, r)
		}
	})
}

func (s *stub) answerWith(code int) {
	s.change(func(s *stubState) {
		s.fault = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		}
	})
}

func (s *stub) roots() cabundle.Bundle {
	roots, err := cabundle.Parse(s.ca.CertPEM)
	require.NoError(s.t, err)
	return roots
}

// joined writes the kubeconfig that a join would.
func (s *stub) joined(mode clusterinfo.ClientCAMode) string {
	file := filepath.Join(s.t.TempDir(), "kubeconfig")
	require.NoError(s.t, WriteBootstrapKubeconfig(file, Credentials{Server: s.server, Roots: s.roots(), Token: "token-0", Record: Record{
		Namespace: "guard", TokenTTL: metav1.Duration{Duration: 24 * time.Hour}, ClientCAMode: mode, ClientCAConfigMap: "client-ca",
	}}))
	return file
}
