package bootstrap

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
	"glowpod.dev/guard/test/pki"
)

func TestParseServer(t *testing.T) {
	for address, want := range map[string]string{
		"api.example:6443":           "https://api.example:6443",
		"https://[::1]:6443/\r\n":    "https://[::1]:6443",
		"https://hub.example/k8s/c1": "https://hub.example/k8s/c1",
		"http://api.example":         "",
		"https://me:pw@api.example":  "",
		"https://api.example?x":      "",
		"https://api.example:port":   "",
		"https://":                   "",
		"":                           "",
	} {
		server, err := ParseServer(address)
		require.Equal(t, want == "", err != nil, address)
		require.Equal(t, want, server.String())
	}
}

func TestFirstContactSendsNoCredential(t *testing.T) {
	s := newStub(t)
	token, err := clusterinfo.NewToken()
	require.NoError(t, err)
	_, err = Join(t.Context(), Invitation{Server: s.server, Token: token},
		JoinOptions{Kubeconfig: s.joined(clusterinfo.Legacy), TokenTTL: time.Hour, ClientCAExtension: "mode", ClientCAConfigMap: "client-ca"})
	require.ErrorIs(t, err, clusterinfo.ErrNotSigned)
	require.Equal(t, []string{"cluster-info"}, s.state().seen)
}

func TestABodyThatStallsTimesOut(t *testing.T) {
	usual := requestTimeout
	requestTimeout = 500 * time.Millisecond
	t.Cleanup(func() { requestTimeout = usual })
	s := newStub(t)
	s.change(func(s *stubState) {
		s.fault = func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	_, err := DiscoverCA(t.Context(), Invitation{Server: s.server})
	require.ErrorIs(t, err, ErrTimeout)
}

func TestAWrongNameIsToldApartFromAStranger(t *testing.T) {
	s := newStub(t)
	bundle, peer, err := FetchClusterCAVerified(t.Context(), s.server, s.roots())
	require.NoError(t, err)
	require.NoError(t, bundle.Verify(peer))
	require.Equal(t, []string{"cluster-info"}, s.state().seen)

	stranger := pki.NewCA(t, "cluster")
	for _, c := range []struct {
		serving pki.Pair
		want    error
	}{
		{s.ca.Issue(t, "api", "api.example", "192.0.2.1"), ErrHostName},
		{stranger.Issue(t, "api", "127.0.0.1"), ErrUntrusted},
		{stranger.Issue(t, "api", "api.example"), ErrUntrusted},
	} {
		s.change(func(s *stubState) { s.serving = c.serving })
		_, _, err := FetchClusterCAVerified(t.Context(), s.server, s.roots())
		require.ErrorIs(t, err, c.want)
		require.Equal(t, errors.Is(c.want, ErrHostName), strings.Contains(err.Error(), `use one of ["api.example" "192.0.2.1"]`))
	}
}

func TestOnly403And404MeanThatThereIsNoClientCA(t *testing.T) {
	s := newStub(t)
	for code, absent := range map[int]bool{403: true, 404: true, 302: false, 401: false, 500: false} {
		s.answerWith(code)
		_, err := FetchKubeletClientCA(t.Context(), s.server, s.roots(), "client-ca")
		if absent {
			require.ErrorIs(t, err, ErrNotFound)
		} else {
			require.Error(t, err)
			require.NotErrorIs(t, err, ErrNotFound)
		}
	}
}

func TestEachFailedAnswerHasItsError(t *testing.T) {
	s := newStub(t)
	for code, want := range map[int]string{
		200: "the answer is no ConfigMap",
		307: "redirect (307), which is never followed",
		401: "the API server must allow anonymous requests",
		404: "`kubectl glowpod invite` publishes it",
		503: "503 Service Unavailable",
	} {
		s.answerWith(code)
		_, err := DiscoverCA(t.Context(), Invitation{Server: s.server})
		require.ErrorContains(t, err, want)
	}
	require.NotContains(t, s.state().seen, "elsewhere")
}
