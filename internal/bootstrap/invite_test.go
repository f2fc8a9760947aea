package bootstrap

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/cluster-bootstrap/token/jws"

	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

func TestInviteNamesTheFlagThatTheAPIServerLacks(t *testing.T) {
	s := newStub(t) // it answers a review with 401
	token, err := clusterinfo.NewToken()
	require.NoError(t, err)
	pins, err := clusterinfo.ParsePins(s.roots().Hashes()...)
	require.NoError(t, err)
	info := s.state().configMaps["cluster-info"]
	info["jws-kubeconfig-"+token.ID()], err = jws.ComputeDetachedSignature(info["kubeconfig"], token.ID(), token.Secret())
	require.NoError(t, err)

	invite := Invite{Invitation: Invitation{Server: s.server, Token: token, Pins: pins}}
	require.ErrorContains(t, invite.await(t.Context(), 2*time.Second, false), "it needs --enable-bootstrap-token-auth")
}

func TestTheAdminsProxyIsUsed(t *testing.T) {
	s := newStub(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer proxy.Close()
	server := s.server
	server.proxy = &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}

	_, err := DiscoverCA(t.Context(), Invitation{Server: server})
	require.ErrorContains(t, err, "teapot")
	asToken, err := connect(server, s.roots(), "token")
	require.NoError(t, err)
	_, err = invitedTo(t.Context(), asToken, clusterinfo.Token{})
	require.ErrorContains(t, err, "teapot")
	require.Empty(t, s.state().seen)
}
