package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	tokens "k8s.io/cluster-bootstrap/token/util"

	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

// maxInviteTTL is short because whoever holds an invite can become the guard.
const maxInviteTTL = 24 * time.Hour

var errNoRightYet = errors.New("the token may not get a token of the guard's service account: the API server needs RBAC in --authorization-mode")

// Invite is an Invitation as people pass it on.
type Invite struct {
	Invitation
	Hashes  []string
	Expires time.Time
	// Warnings are for the admin: what has become public, and CAs that they may not know.
	Warnings []string
}

// InviteOptions have no defaults of their own.
type InviteOptions struct {
	// TTL is how long the token lasts, and Timeout how long to wait for the cluster to honour it.
	TTL, Timeout time.Duration
}

// NewInvite makes a token with the admin's rights, and returns once it can discover the cluster and
// get the guard's token. If it fails, it takes back what it created.
func NewInvite(ctx context.Context, config *rest.Config, options InviteOptions) (invite Invite, err error) {
	if options.TTL < time.Second || options.TTL > maxInviteTTL {
		return Invite{}, fmt.Errorf("an invite lasts from 1s to 24h, not %s", options.TTL)
	}
	if options.Timeout <= 0 {
		return Invite{}, fmt.Errorf("the timeout must be above zero, not %s", options.Timeout)
	}
	if config.Insecure {
		return Invite{}, errors.New("your kubeconfig skips TLS verification, so a CA hash read through it would prove nothing: pass --certificate-authority")
	}
	if invite.Server, err = ParseServer(config.Host); err != nil {
		return Invite{}, err
	}
	if config.Proxy != nil {
		if invite.Server.proxy, err = config.Proxy(&http.Request{URL: &invite.Server.url}); err != nil {
			return Invite{}, err
		}
	}
	admin, err := newInviter(config)
	if err != nil {
		return Invite{}, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, admin.takeBack(ctx))
		}
	}()
	account, err := admin.findAccount(ctx)
	if err != nil {
		return Invite{}, err
	}
	bundle, err := admin.publishClusterInfo(ctx)
	if err != nil {
		return Invite{}, err
	}
	invite.Hashes = bundle.Hashes()
	if invite.Pins, err = clusterinfo.ParsePins(invite.Hashes...); err != nil {
		return Invite{}, err
	}
	if invite.Token, err = clusterinfo.NewToken(); err != nil {
		return Invite{}, err
	}
	// Rounded up, as the Secret holds whole seconds.
	invite.Expires = time.Now().Add(options.TTL + time.Second - 1).Truncate(time.Second).UTC()
	if err := admin.allowJoining(ctx, account, invite.secret(account)); err != nil {
		return Invite{}, err
	}
	if err := invite.await(ctx, min(options.Timeout, time.Until(invite.Expires)), admin.opened); err != nil {
		return Invite{}, err
	}
	invite.Warnings = admin.warnings(bundle)
	return invite, nil
}

func (i Invite) secret(account *corev1.ServiceAccount) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokens.BootstrapTokenSecretName(i.Token.ID()), Labels: inviterLabels},
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenIDKey:               i.Token.ID(),
			bootstrapapi.BootstrapTokenSecretKey:           i.Token.Secret(),
			bootstrapapi.BootstrapTokenDescriptionKey:      "Lets Glowpod Guard join from outside the cluster.",
			bootstrapapi.BootstrapTokenExpirationKey:       i.Expires.Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageSigningKey:     "true",
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      invitedGroup(account),
		},
	}
}

// await rehearses the join until the signer, the authenticator and RBAC have all seen the new objects.
func (i Invite) await(ctx context.Context, limit time.Duration, justOpened bool) error {
	const goDirect = "name the API server itself with --server and --certificate-authority"
	var pending error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, limit, true, func(polling context.Context) (bool, error) {
		deadline, _ := polling.Deadline() // which can pass a moment before the context ends
		switch err := i.rehearse(polling); {
		case err == nil:
			return true, nil
		case pending != nil && !time.Now().Before(deadline): // cut short, so the last answer stands
		case errors.Is(err, clusterinfo.ErrNotSigned), errors.Is(err, clusterinfo.ErrUnknownToken):
			pending = errors.New("the cluster did not sign cluster-info: kube-controller-manager needs --controllers=*,bootstrapsigner,tokencleaner")
		case errors.Is(err, ErrTokenRefused):
			pending = errors.New("the API server did not accept the token: it needs --enable-bootstrap-token-auth")
		case errors.Is(err, errNoRightYet), justOpened && errors.Is(err, errForbidden):
			pending = err
		case errors.Is(err, ErrNotAnInvite):
			return false, fmt.Errorf("%s is a proxy that puts its own credential in the token's place: %s", i.Server, goDirect)
		case errors.Is(err, ErrUntrusted):
			return false, fmt.Errorf("the CA in kube-public/cluster-info does not verify %s. If that is a proxy, %s. If the CA is a former one, update or delete the ConfigMap", i.Server, goDirect)
		default:
			return false, fmt.Errorf("a join to %s would fail: %w", i.Server, err)
		}
		return false, nil
	})
	if wait.Interrupted(err) && pending != nil && ctx.Err() == nil {
		return fmt.Errorf("after %s, %w. If it has that, try a longer --timeout and --ttl, and check this machine's clock", limit.Round(time.Second), pending)
	}
	return err
}

func (i Invite) rehearse(ctx context.Context) error {
	roots, err := DiscoverCA(ctx, i.Invitation)
	if err != nil {
		return err
	}
	asToken, err := connect(i.Server, roots, i.Token.Reveal())
	if err != nil {
		return err
	}
	namespace, err := invitedTo(ctx, asToken, i.Token)
	if err != nil {
		return err
	}
	review, err := asToken.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "create", Resource: "serviceaccounts", Subresource: "token", Namespace: namespace, Name: Account,
		}},
	}, metav1.CreateOptions{})
	if err == nil && !review.Status.Allowed {
		return errNoRightYet
	}
	return err
}
