package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

const (
	// Account is the chart's name for the guard's service account and its ClusterRoleBinding.
	Account = "glowpod-guard"
	// invitedPrefix starts the group of an invite's token.
	invitedPrefix = "system:bootstrappers:glowpod-guard:"
)

// The ways in which the cluster turns a token down.
var (
	ErrTokenRefused = errors.New("the API server does not accept the token")
	ErrNotAnInvite  = errors.New("the token is not an invite's")
)

// bearer sends a token to one verified server. client-go alone would send it after any redirect.
type bearer struct {
	roots cabundle.Bundle
	next  http.RoundTripper
}

func newBearer(server Server, roots cabundle.Bundle, token string) (bearer, error) {
	if len(roots.Hashes()) == 0 {
		return bearer{}, errors.New("no CA to verify the server by") // client-go would use the system's
	}
	next, err := rest.TransportFor(&rest.Config{Host: server.String(), Proxy: server.route(), BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: roots.PEM()}})
	return bearer{roots: roots, next: next}, err
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, explainTLS(err, b.roots)
	}
	if answer.StatusCode/100 == 3 && answer.StatusCode != http.StatusNotModified {
		return nil, errors.Join(statusError(answer.StatusCode, ""), answer.Body.Close())
	}
	return answer, nil
}

// connect returns a client for the few small calls of joining and renewing.
func connect(server Server, roots cabundle.Bundle, token string) (kubernetes.Interface, error) {
	transport, err := newBearer(server, roots, token)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(&rest.Config{Host: server.String(), Transport: capped{transport}, Timeout: requestTimeout})
}

type capped struct{ next http.RoundTripper }

func (c capped) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := c.next.RoundTrip(request)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxBody)
	}
	return answer, err
}

// invitedGroup has the account's UID, so that no invite outlives the account that it was for.
func invitedGroup(account *corev1.ServiceAccount) string {
	return invitedPrefix + account.Namespace + ":" + string(account.UID)
}

// invitedTo asks the cluster who the token is, and so learns the guard's namespace.
func invitedTo(ctx context.Context, asToken kubernetes.Interface, token clusterinfo.Token) (string, error) {
	review, err := asToken.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if apierrors.IsUnauthorized(err) {
		return "", fmt.Errorf("%w: token %s has expired or was deleted. Get a new one from `kubectl glowpod invite`", ErrTokenRefused, token)
	} else if err != nil {
		return "", fmt.Errorf("presenting token %s: %w", token, err)
	}
	for _, group := range review.Status.UserInfo.Groups {
		if account, found := strings.CutPrefix(group, invitedPrefix); found {
			namespace, _, _ := strings.Cut(account, ":")
			return namespace, nil
		}
	}
	return "", fmt.Errorf("%w: token %s was made for something else, such as a node. Get one from `kubectl glowpod invite`", ErrNotAnInvite, token)
}

// withNewToken asks, as the caller, for a token of the guard's service account.
func (c Credentials) withNewToken(ctx context.Context, caller kubernetes.Interface) (Credentials, error) {
	now := time.Now().UTC()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(c.TokenTTL.Seconds()))}}
	granted, err := caller.CoreV1().ServiceAccounts(c.Namespace).CreateToken(ctx, Account, request, metav1.CreateOptions{})
	if apierrors.IsUnauthorized(err) {
		err = ErrTokenRefused
	}
	if errors.Is(err, ErrTokenRefused) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w. It has expired, or its access was withdrawn: run `kubectl glowpod invite`, and join again", err)
	}
	if err != nil {
		return c, fmt.Errorf("getting a token of ServiceAccount %s/%s: %w", c.Namespace, Account, err)
	}
	c.Token, c.Issued, c.Expires = granted.Status.Token, now, now.Add(granted.Status.ExpirationTimestamp.Sub(granted.CreationTimestamp.Time))
	return c, nil
}
