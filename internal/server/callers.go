package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

// Callers says who may call the plain webhooks. The zero value lets anyone.
type Callers struct {
	// CAFile must verify the caller's certificate, and one of Names must be its common name.
	CAFile string
	Names  []string
}

// gate returns a wrapper that turns everyone else away, and follows CAFile until ctx ends.
func (c Callers) gate(ctx context.Context) (func(http.Handler) http.Handler, error) {
	if c.CAFile == "" && len(c.Names) == 0 {
		return func(next http.Handler) http.Handler { return next }, nil
	}
	if c.CAFile == "" || len(c.Names) == 0 || slices.Contains(c.Names, "") {
		return nil, errors.New("--client-ca-file and --client-name go together, as the same CA signs for nodes and people too")
	}
	ca, err := dynamiccertificates.NewDynamicCAContentFromFile("client-ca", c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("reading --client-ca-file: %w", err)
	}
	go ca.Run(ctx, 1)
	// The verifier passes a good certificate on to a second authenticator, which has nothing to add.
	verifier := x509request.NewDynamicCAVerifier(ca.VerifyOptions, anonymous.NewAuthenticator(nil), x509request.StaticStringSlice(c.Names))
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch _, ok, err := verifier.AuthenticateRequest(r); {
			case ok:
				next.ServeHTTP(w, r)
			case err != nil:
				http.Error(w, "the client certificate does not pass --client-ca-file and --client-name: "+err.Error(), http.StatusForbidden)
			default:
				// Not 401, for which the API server would show a text of its own.
				http.Error(w, "a client certificate is required: give the API server one in its --admission-control-config-file", http.StatusForbidden)
			}
		})
	}, nil
}
