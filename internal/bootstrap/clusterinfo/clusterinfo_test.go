package clusterinfo

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cluster-bootstrap/token/jws"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/test/pki"
)

const id, secret = "abcdef", "0123456789abcdef"

func kubeconfig(ca []byte, rest string) string {
	return "clusters:\n- cluster:\n    certificate-authority-data: " + base64.StdEncoding.EncodeToString(ca) + "\n" + rest
}

func signed(t *testing.T, content string) []byte {
	signature, err := jws.ComputeDetachedSignature(content, id, secret)
	require.NoError(t, err)
	body, err := json.Marshal(corev1.ConfigMap{TypeMeta: metav1.TypeMeta{Kind: "ConfigMap"}, Data: map[string]string{"kubeconfig": content, "jws-kubeconfig-" + id: signature}})
	require.NoError(t, err)
	return body
}

func authenticate(t *testing.T, body, pinned []byte) (Authenticated, error) {
	token, err := ParseToken(id + "." + secret)
	require.NoError(t, err)
	bundle, err := cabundle.Parse(pinned)
	require.NoError(t, err)
	pins, err := ParsePins(bundle.Hashes()...)
	require.NoError(t, err)
	return Received(body, nil).Authenticate(token, pins)
}

func TestASignatureAloneYieldsNoBundle(t *testing.T) {
	ca, other := pki.NewCA(t, "ca"), pki.NewCA(t, "other")
	both := slices.Concat(ca.CertPEM, other.CertPEM)
	for content, want := range map[string]error{
		kubeconfig(other.CertPEM, ""):                                         ErrWrongHash,
		kubeconfig(both, ""):                                                  ErrUnpinnedCA,
		kubeconfig(slices.Concat(other.CertPEM, ca.CertPEM), ""):              ErrUnpinnedCA,
		kubeconfig(slices.Concat(ca.CertPEM, ca.Issue(t, "x").CertPEM), ""):   ErrMalformed,
		kubeconfig(ca.CertPEM, "- name: second\n"):                            ErrMalformed,
		"clusters:\n- cluster: {certificate-authority: /etc/kubernetes/ca}\n": ErrMalformed,
		"clusters: [": ErrMalformed,
	} {
		info, err := authenticate(t, signed(t, content), ca.CertPEM)
		require.ErrorIs(t, err, want, content)
		require.Empty(t, info.Bundle().PEM())
	}
	info, err := authenticate(t, signed(t, kubeconfig(both, "")), both)
	require.NoError(t, err)
	require.Equal(t, both, info.Bundle().PEM())
}

func TestNoChangedByteChangesWhatIsTrusted(t *testing.T) {
	ca := pki.NewCA(t, "ca").CertPEM
	body := signed(t, kubeconfig(ca, "extensions: [{name: mode, extension: split}]\n"))
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for i := range body {
		changed := slices.Clone(body)
		changed[i] ^= byte(1 + random.IntN(127))
		info, err := authenticate(t, changed, ca)
		if err != nil {
			refused++
			require.NotContains(t, err.Error(), secret)
			continue
		}
		mode, err := info.ClientCAMode("mode")
		require.NoError(t, err)
		require.Equal(t, Split, mode)
		require.Equal(t, ca, info.Bundle().PEM())
	}
	require.Greater(t, refused, len(body)*9/10, "only the envelope's spare bytes may pass")
}

func TestClientCAMode(t *testing.T) {
	ca := pki.NewCA(t, "ca").CertPEM
	for extensions, want := range map[string]ClientCAMode{
		"": Legacy,
		"extensions: [{name: other, extension: split}]":                                                   Legacy,
		"extensions: [{name: mode, extension: legacy}]":                                                   Legacy,
		"extensions: [{name: mode, extension: split}]":                                                    Split,
		"    extensions: [{name: mode, extension: split}]":                                                Split,
		"extensions: [{name: mode, extension: Split}]":                                                    "",
		"extensions: [{name: mode, extension: ''}]":                                                       "",
		"extensions: [{name: mode}]":                                                                      "",
		"extensions: [{name: mode, extension: {mode: split}}]":                                            "",
		"    extensions: [{name: mode, extension: split}]\nextensions: [{name: mode, extension: legacy}]": "",
	} {
		info, err := authenticate(t, signed(t, kubeconfig(ca, extensions)), ca)
		require.NoError(t, err)
		mode, err := info.ClientCAMode("mode")
		require.Equal(t, want, mode, extensions)
		if want == "" {
			require.ErrorIs(t, err, ErrClientCAMode)
		}
	}
}

func TestATokenNeverPrintsItsSecret(t *testing.T) {
	token, err := ParseToken(" " + id + "." + secret + "\r\n")
	require.NoError(t, err)
	require.Equal(t, id+"."+secret, token.Reveal())
	held := struct{ Open, closed Token }{token, token}
	for verb := range strings.FieldsSeq("%v %+v %#v %s %q %d") {
		require.NotContains(t, fmt.Sprintf(verb+verb, token, held), secret)
	}
	_, err = ParseToken(id + ":" + secret)
	require.NotContains(t, err.Error(), secret)
	_, err = ParsePins(token.Reveal())
	require.NotContains(t, err.Error(), secret)
	require.Equal(t, "in -token=abcdef.[hidden]", Redact("in -token="+token.Reveal()))
}
