package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

// Kubernetes issues no shorter token, and a longer one would make an old backup a key.
const minTokenTTL, maxTokenTTL = 10 * time.Minute, 30 * 24 * time.Hour

// JoinOptions have no defaults of their own.
type JoinOptions struct {
	Kubeconfig string
	TokenTTL   time.Duration
	// ClientCAExtension names the kubeconfig extension that gives the mode, and ClientCAConfigMap
	// the ConfigMap in which a split cluster publishes its client CA.
	ClientCAExtension, ClientCAConfigMap string
}

// Join trades an invitation for the guard's own credentials, and writes them. It writes nothing
// until the cluster has passed every check, and the kubeconfig last.
func Join(ctx context.Context, invitation Invitation, options JoinOptions) (Record, error) {
	if err := options.validate(); err != nil {
		return Record{}, err
	}
	joined := Credentials{Server: invitation.Server, Record: Record{TokenTTL: metav1.Duration{Duration: options.TokenTTL}, ClientCAConfigMap: options.ClientCAConfigMap}}
	var err error
	if joined.Roots, joined.ClientCAMode, err = DiscoverJoin(ctx, invitation, options.ClientCAExtension); err != nil {
		return Record{}, err
	}
	clientCA, err := joined.clientCA(ctx)
	if err != nil {
		return Record{}, err
	}
	asToken, err := connect(joined.Server, joined.Roots, invitation.Token.Reveal())
	if err != nil {
		return Record{}, err
	}
	if joined.Namespace, err = invitedTo(ctx, asToken, invitation.Token); err != nil {
		return Record{}, err
	}
	if joined, err = joined.withNewToken(ctx, asToken); err != nil {
		return Record{}, err
	}
	if err := writeFile(ClientCAPath(options.Kubeconfig), clientCA.PEM()); err != nil {
		return Record{}, err
	}
	return joined.Record, WriteBootstrapKubeconfig(options.Kubeconfig, joined)
}

func (o JoinOptions) validate() error {
	if o.TokenTTL < minTokenTTL || o.TokenTTL > maxTokenTTL {
		return fmt.Errorf("the guard's token must last from 10m to 720h, not %s", o.TokenTTL)
	}
	if len(validation.IsDNS1123Subdomain(o.ClientCAConfigMap)) > 0 || o.ClientCAExtension == "" {
		return errors.New("the client CA's ConfigMap and extension must each have a valid name")
	}
	if o.Kubeconfig == "" || o.Kubeconfig == "-" {
		return errors.New("name a file for the kubeconfig, as the guard replaces it at each renewal")
	}
	return checkReplaceable(o.Kubeconfig)
}

// checkReplaceable keeps a slip of the hand from costing someone a file of their own.
func checkReplaceable(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("make the folder for %s first: %w", path, err)
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file: name one, as the guard replaces it at each renewal", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := parseKubeconfig(text); err != nil && len(text) > 0 {
		return fmt.Errorf("%s holds something that join did not write, and would lose it: name a new file, or delete that one", path)
	}
	return nil
}

func (c Credentials) clientCA(ctx context.Context) (cabundle.Bundle, error) {
	if c.ClientCAMode == clusterinfo.Legacy {
		return c.Roots, nil
	}
	bundle, err := FetchKubeletClientCA(ctx, c.Server, c.Roots, c.ClientCAConfigMap)
	if err != nil {
		return bundle, fmt.Errorf("cluster-info says that the cluster is split: %w", err)
	}
	return bundle, nil
}
