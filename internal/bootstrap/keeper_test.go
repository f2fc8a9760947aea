package bootstrap

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
	"glowpod.dev/guard/test/pki"
)

func (s *stub) keeper(mode clusterinfo.ClientCAMode) *Keeper {
	k, err := Open(s.joined(mode), time.Hour, zap.NewNop())
	require.NoError(s.t, err)
	require.NoError(s.t, k.Prove(s.t.Context()))
	return k
}

func content(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func onDisk(t *testing.T, k *Keeper) Credentials {
	credentials, err := parseKubeconfig(content(t, k.path))
	require.NoError(t, err)
	return credentials
}

// sends returns the credential that a client of the keeper now sends.
func (s *stub) sends(k *Keeper) string {
	client, err := rest.HTTPClientFor(k.Config())
	require.NoError(s.t, err)
	answer, err := client.Get(s.server.String() + "/probe")
	require.NoError(s.t, err)
	require.NoError(s.t, answer.Body.Close())
	seen := s.state().seen
	return strings.TrimPrefix(seen[len(seen)-1], "probe Bearer ")
}

func TestRenewalComesByTheIntervalOrHalfTheLife(t *testing.T) {
	for life, due := range map[time.Duration]time.Duration{24 * time.Hour: time.Hour, 10 * time.Minute: 5 * time.Minute} {
		s := newStub(t)
		s.change(func(s *stubState) { s.tokenLife = life })
		k := s.keeper(clusterinfo.Legacy)
		issued := onDisk(t, k).Issued
		require.NoError(t, k.refresh(t.Context(), issued.Add(due-time.Second)))
		require.Equal(t, "token-1", s.sends(k))
		require.NoError(t, k.refresh(t.Context(), issued.Add(due)))
		require.Equal(t, "token-2", s.sends(k))
		require.Equal(t, "token-2", onDisk(t, k).Token)

		files, err := filepath.Glob(filepath.Join(filepath.Dir(k.path), "*"))
		require.NoError(t, err)
		require.Equal(t, []string{k.path, ClientCAPath(k.path)}, files)
		info, err := os.Stat(k.path)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}
}

func TestABadBundleOrAFaultChangesNothing(t *testing.T) {
	s := newStub(t)
	k := s.keeper(clusterinfo.Legacy)
	before := content(t, k.path)
	other := pki.NewCA(t, "other")

	s.publish(other.CertPEM)
	require.ErrorContains(t, k.refresh(t.Context(), time.Now()), "Publish old and new together")
	s.publish(s.ca.CertPEM, s.ca.Issue(t, "leaf").CertPEM)
	require.ErrorIs(t, k.refresh(t.Context(), time.Now()), clusterinfo.ErrMalformed)
	for code, want := range map[int]error{http.StatusUnauthorized: ErrTokenRefused, http.StatusTemporaryRedirect: ErrRedirect} {
		s.answerWith(code)
		require.ErrorIs(t, k.renew(t.Context()), want)
		require.Error(t, k.refresh(t.Context(), time.Now().Add(time.Hour)))
	}
	s.change(func(s *stubState) { s.fault, s.serving = nil, other.Issue(t, "api", "127.0.0.1") })
	s.publish(s.ca.CertPEM, other.CertPEM)
	require.ErrorIs(t, k.refresh(t.Context(), time.Now()), ErrUntrusted)

	require.Equal(t, before, content(t, k.path))
	require.Equal(t, s.ca.CertPEM, content(t, ClientCAPath(k.path)))
	require.NotContains(t, strings.Join(s.state().seen, ","), "elsewhere")
}

func TestALegacyClientCAFollowsTheClusters(t *testing.T) {
	s := newStub(t)
	k := s.keeper(clusterinfo.Legacy)
	next := pki.NewCA(t, "next")
	s.publish(s.ca.CertPEM, next.CertPEM)
	require.NoError(t, k.refresh(t.Context(), time.Now()))
	require.Equal(t, slices.Concat(s.ca.CertPEM, next.CertPEM), content(t, ClientCAPath(k.path)))
	require.Equal(t, "token-2", onDisk(t, k).Token, "a new CA brings a new token")
}

func TestASplitClusterNeverFallsBackToItsOwnCA(t *testing.T) {
	s := newStub(t)
	clients := pki.NewCA(t, "clients").CertPEM
	s.change(func(s *stubState) { s.configMaps["client-ca"] = map[string]string{"ca.crt": string(clients)} })
	k := s.keeper(clusterinfo.Split)
	s.change(func(s *stubState) { delete(s.configMaps, "client-ca") })
	require.ErrorIs(t, k.refresh(t.Context(), time.Now()), ErrNotFound)
	require.Equal(t, clients, content(t, ClientCAPath(k.path)))
}

func TestTheKeeperYieldsToWhatOthersWrite(t *testing.T) {
	s := newStub(t)
	k := s.keeper(clusterinfo.Legacy)
	rejoined := onDisk(t, k)
	rejoined.Token = "rejoined"
	require.NoError(t, WriteBootstrapKubeconfig(k.path, rejoined))
	require.NoError(t, k.refresh(t.Context(), time.Now()))
	require.Equal(t, "rejoined", s.sends(k))

	rejoined.Namespace = "elsewhere"
	require.NoError(t, WriteBootstrapKubeconfig(k.path, rejoined))
	require.ErrorContains(t, k.refresh(t.Context(), time.Now().Add(time.Hour)), "restart the guard")
	require.Equal(t, "token-2", s.sends(k))
	require.Equal(t, "rejoined", onDisk(t, k).Token)

	require.NoError(t, os.Remove(k.path))
	require.NoError(t, k.refresh(t.Context(), time.Now()))
	require.Equal(t, "token-2", onDisk(t, k).Token)
}

func TestAGuardThatCannotSaveItsTokenDoesNotStart(t *testing.T) {
	s := newStub(t)
	link := filepath.Join(t.TempDir(), "mounted") // as a Secret's files are
	require.NoError(t, os.Symlink(s.joined(clusterinfo.Legacy), link))
	k, err := Open(link, time.Hour, zap.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, k.Prove(t.Context()), "must be a plain file in a writable folder")
}

func TestOtherKubeconfigsAreLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte("users: [{name: admin, user: {token: mine}}]"), 0o600))
	_, err := Open(path, time.Hour, zap.NewNop())
	require.ErrorIs(t, err, ErrNotJoined)
}

func TestJoinReplacesOnlyItsOwnFile(t *testing.T) {
	s := newStub(t)
	path := s.joined(clusterinfo.Legacy)
	own := string(content(t, path))
	for text, replaceable := range map[string]bool{
		"":  true,
		own: true,
		own + "- {name: admin, user: {token: mine}}\n": false,
		"users: [{name: admin, user: {token: mine}}]":  false,
		"users: [{name: admin":                         false,
		"replicas: 2":                                  false,
		"hello":                                        false,
		string(s.ca.KeyPEM):                            false,
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.Equal(t, replaceable, checkReplaceable(path) == nil, text)
	}
	require.ErrorContains(t, checkReplaceable(filepath.Join(t.TempDir(), "no", "file")), "make the folder")
}

func TestAJoinDuringARefreshIsKept(t *testing.T) {
	k := newStub(t).keeper(clusterinfo.Legacy)
	rejoined := onDisk(t, k)
	rejoined.Token = "rejoined"
	require.NoError(t, k.renew(t.Context()))
	require.NoError(t, WriteBootstrapKubeconfig(k.path, rejoined))
	require.NoError(t, k.save())
	require.Equal(t, "rejoined", onDisk(t, k).Token)
}

func TestADeadTokenIsNotReady(t *testing.T) {
	s := newStub(t)
	k := s.keeper(clusterinfo.Legacy)
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusUnauthorized, http.StatusOK} {
		s.answerWith(code)
		s.sends(k)
		require.Equal(t, code == http.StatusUnauthorized, k.Ready(nil) != nil)
	}
	expired := onDisk(t, k)
	expired.Expires = time.Now().Add(-time.Second)
	require.NoError(t, k.use(expired))
	require.Error(t, k.Ready(nil))
}

func TestAnEndlessAnswerToARenewalIsCutOff(t *testing.T) {
	s := newStub(t)
	k := s.keeper(clusterinfo.Legacy)
	s.change(func(s *stubState) {
		s.fault = func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		}
	})
	require.ErrorAs(t, k.renew(t.Context()), new(*http.MaxBytesError))
}
