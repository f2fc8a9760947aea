package bootstrap

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxBody is generous: a ConfigMap holds 1 MiB.
const maxBody = 4 << 20

var requestTimeout = 15 * time.Second // a test shortens it

// The ways in which a fetch fails.
var (
	ErrRedirect  = errors.New("the server answered with a redirect")
	ErrTooLarge  = errors.New("the server's answer is too large")
	ErrTimeout   = errors.New("the server did not answer in time")
	ErrAnonymous = errors.New("the cluster forbids anonymous reads")
	ErrNotFound  = errors.New("not found")

	// errForbidden is the ErrAnonymous that RBAC causes.
	errForbidden = fmt.Errorf("%w (403)", ErrAnonymous)
)

type response struct {
	body []byte
	peer []*x509.Certificate
}

// fetch moves the bytes of a ConfigMap in kube-public. It has no credential to send, and makes a
// new connection each time, so that peer is the chain that the server shows now.
func fetch(ctx context.Context, server Server, trust *tls.Config, name string) (response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("%w (%s): check the address, and any firewall on the way", ErrTimeout, requestTimeout))
	defer cancel()
	address := server.url.JoinPath("api/v1/namespaces", metav1.NamespacePublic, "configmaps", name)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return response{}, err
	}
	request.Header.Set("Accept", "application/json")
	// A transport, unlike a client, follows no redirect.
	transport := &http.Transport{TLSClientConfig: trust, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	if route := server.route(); route != nil {
		transport.Proxy = route
	}
	defer transport.CloseIdleConnections() // ends a handshake that hangs
	answer, err := transport.RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	if err := statusError(answer.StatusCode, name); err != nil {
		if server.url.Path != "" {
			err = fmt.Errorf("%w. Or the address should not have the path %q", err, server.url.Path)
		}
		return response{}, err
	}
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxBody+1))
	if len(body) > maxBody {
		return response{}, fmt.Errorf("%w (over %d MiB) for a ConfigMap: check that this is the API server's address", ErrTooLarge, maxBody>>20)
	}
	return response{body: body, peer: answer.TLS.PeerCertificates}, cmp.Or(context.Cause(ctx), err) // a body that we cut short can end cleanly
}

// statusError shows none of the server's own text.
func statusError(code int, name string) error {
	switch {
	case code == http.StatusOK:
		return nil
	case code/100 == 3:
		return fmt.Errorf("%w (%d), which is never followed: use the API server's own address", ErrRedirect, code)
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%w (401): the API server must allow anonymous requests for /api/v1/namespaces/kube-public/configmaps/%s", ErrAnonymous, name)
	case code == http.StatusForbidden:
		return fmt.Errorf("%w: let User system:anonymous get ConfigMap kube-public/%s", errForbidden, name)
	case code == http.StatusNotFound:
		return fmt.Errorf("ConfigMap kube-public/%s was %w", name, ErrNotFound)
	default:
		return fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	}
}
