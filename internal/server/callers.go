package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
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

// Validate refuses one of the two without the other.
func (c Callers) Validate() error {
	if (c.CAFile == "") != (len(c.Names) == 0) || slices.Contains(c.Names, "") {
		return errors.New("--client-ca-file and --client-name go together, as the same CA signs for nodes and people too")
	}
	return nil
}

// gate returns a wrapper that turns everyone else away, and follows CAFile until ctx ends.
func (c Callers) gate(ctx context.Context, logger *zap.Logger) (func(http.Handler) http.Handler, error) {
	if err := c.Validate(); err != nil || c.CAFile == "" {
		return func(next http.Handler) http.Handler { return next }, err
	}
	ca, err := dynamiccertificates.NewDynamicCAContentFromFile("client-ca", c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("reading --client-ca-file: %w", err)
	}
	go ca.Run(ctx, 1)
	// The verifier passes a good certificate on to a second authenticator, which has nothing to add.
	verifier := x509request.NewDynamicCAVerifier(ca.VerifyOptions, anonymous.NewAuthenticator(nil), x509request.StaticStringSlice(c.Names))
	// Anyone can cause this line, so it is rationed.
	refusals := &rate.Sometimes{First: 10, Interval: 10 * time.Second}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, ok, err := verifier.AuthenticateRequest(r)
			if ok {
				next.ServeHTTP(w, r)
				return
			}
			reason := "a client certificate is required: give the API server one in its --admission-control-config-file"
			if err != nil {
				reason = "the client certificate does not pass --client-ca-file and --client-name: " + err.Error()
			}
			refusals.Do(func() {
				logger.Warn("refused a caller", zap.String("from", r.RemoteAddr), zap.String("reason", reason))
			})
			http.Error(w, reason, http.StatusForbidden) // for a 401 the API server would show a text of its own
		})
	}, nil
}
