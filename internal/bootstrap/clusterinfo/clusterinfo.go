// Package clusterinfo interprets a kube-public/cluster-info that came from an unverified peer.
// Nothing can be read from such a payload but through Authenticate.
package clusterinfo

import (
	"crypto/hmac"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"k8s.io/cluster-bootstrap/token/jws"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
)

// The ways in which a payload fails.
var (
	ErrMalformed    = errors.New("cluster-info is malformed")
	ErrNotSigned    = errors.New("cluster-info is signed for no token")
	ErrUnknownToken = errors.New("cluster-info is not signed for this token")
	ErrAlgorithm    = errors.New("cluster-info's signature is not HS256")
	ErrWrongSecret  = errors.New("the token does not match the cluster's signature")
	ErrTampered     = errors.New("cluster-info does not match its signature")
	ErrWrongHash    = errors.New("the cluster's CA does not match the CA hash")
	ErrUnpinnedCA   = errors.New("cluster-info holds a CA that no CA hash covers")
	ErrClientCAMode = errors.New("cluster-info has no valid client-CA mode")
)

// Unverified is what an unknown peer sent.
type Unverified struct {
	body []byte
	peer []*x509.Certificate
}

// Received wraps a response. The peer's chain serves only to explain a failure.
func Received(body []byte, peer []*x509.Certificate) Unverified {
	return Unverified{body: body, peer: peer}
}

// Authenticated is a payload that passed both checks.
type Authenticated struct {
	bundle     cabundle.Bundle
	extensions []clientcmdv1.NamedExtension
}

// Bundle returns the CAs by which to verify the API server.
func (a Authenticated) Bundle() cabundle.Bundle { return a.bundle }

// Authenticate requires the token's signature and a pin for each CA. Neither is enough: whoever
// holds the token can sign, and the pins cover nothing else in the payload.
func (u Unverified) Authenticate(token Token, pins Pins) (Authenticated, error) {
	var info corev1.ConfigMap
	if err := json.Unmarshal(u.body, &info); err != nil || info.Kind != "ConfigMap" {
		return Authenticated{}, fmt.Errorf("%w: the answer is no ConfigMap, so check that this is the API server's address", ErrMalformed)
	}
	content, found := info.Data[bootstrapapi.KubeConfigKey]
	if !found {
		return Authenticated{}, fmt.Errorf("%w: it has no key %q", ErrMalformed, bootstrapapi.KubeConfigKey)
	}
	signature, err := signatureFor(token, info.Data)
	if err != nil {
		return Authenticated{}, err
	}
	// The library's own comparison does not take constant time.
	want, err := jws.ComputeDetachedSignature(content, token.ID(), token.Secret())
	if err != nil {
		return Authenticated{}, err
	}
	if !hmac.Equal([]byte(signature), []byte(want)) {
		return Authenticated{}, u.explainMismatch(content, signature, token, pins)
	}
	bundle, extensions, err := cabundle.FromKubeconfig(content)
	if err != nil {
		return Authenticated{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := pins.check(bundle); err != nil {
		return Authenticated{}, err
	}
	return Authenticated{bundle: bundle, extensions: extensions}, nil
}

func signatureFor(token Token, data map[string]string) (string, error) {
	if signature, found := data[bootstrapapi.JWSSignatureKeyPrefix+token.ID()]; found {
		return signature, nil
	}
	for key := range data {
		if strings.HasPrefix(key, bootstrapapi.JWSSignatureKeyPrefix) {
			return "", fmt.Errorf("%w: token %s has expired, was deleted, or is another cluster's. Get a new one from `kubectl glowpod invite`", ErrUnknownToken, token)
		}
	}
	return "", fmt.Errorf("%w: token %s has expired, or the cluster does not sign. `kubectl glowpod invite` makes a new one, and checks the signer", ErrNotSigned, token)
}

// explainMismatch only chooses among errors. A wrong secret and a changed payload look alike, but
// what the pinned cluster itself sent was not changed on its way.
func (u Unverified) explainMismatch(content, signature string, token Token, pins Pins) error {
	encoded, _, _ := strings.Cut(signature, ".")
	var header struct{ Alg string }
	if text, err := base64.RawURLEncoding.DecodeString(encoded); err != nil || json.Unmarshal(text, &header) != nil || header.Alg != "HS256" {
		return fmt.Errorf("%w but %.20q, so Kubernetes did not make it. Do not trust this server", ErrAlgorithm, header.Alg)
	}
	if bundle, _, err := cabundle.FromKubeconfig(content); err == nil && pins.check(bundle) == nil && bundle.Verify(u.peer) == nil {
		return fmt.Errorf("%w: the secret of token %s is wrong, or cluster-info was edited and not signed again. Copy the whole command from `kubectl glowpod invite`", ErrWrongSecret, token)
	}
	return fmt.Errorf("%w, and does not come from the cluster that the CA hash names. Something may have tampered with it: check the address and any proxy on the way", ErrTampered)
}
