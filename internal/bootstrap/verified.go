package bootstrap

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

const clientCAKey = "ca.crt"

// The ways in which a peer fails verification.
var (
	ErrUntrusted = errors.New("the server's certificate is not trusted")
	ErrHostName  = errors.New("the server's certificate is trusted, but is for another host name")
)

// FetchClusterCAVerified returns the CAs that the cluster now publishes, and the chain that it
// showed. Verify one by the other before replacing roots, or a bad bundle locks the caller out.
func FetchClusterCAVerified(ctx context.Context, server Server, roots cabundle.Bundle) (cabundle.Bundle, []*x509.Certificate, error) {
	data, peer, err := fetchVerified(ctx, server, roots, bootstrapapi.ConfigMapClusterInfo)
	if err != nil {
		return cabundle.Bundle{}, nil, fmt.Errorf("fetching cluster-info: %w", err)
	}
	bundle, _, err := cabundle.FromKubeconfig(data[bootstrapapi.KubeConfigKey])
	if err != nil {
		return cabundle.Bundle{}, nil, fmt.Errorf("%w: %w", clusterinfo.ErrMalformed, err)
	}
	return bundle, peer, nil
}

// FetchKubeletClientCA returns the client CA that a split cluster publishes in this ConfigMap.
// ErrNotFound does not show that the cluster is legacy: only the signed payload can say so.
func FetchKubeletClientCA(ctx context.Context, server Server, roots cabundle.Bundle, configMap string) (cabundle.Bundle, error) {
	data, _, err := fetchVerified(ctx, server, roots, configMap)
	// RBAC answers before the store does, so an absent ConfigMap is most often a 403.
	if errors.Is(err, ErrNotFound) || errors.Is(err, errForbidden) {
		return cabundle.Bundle{}, fmt.Errorf("the client CA was %w: publish it as key %s of ConfigMap kube-public/%s, and let User system:anonymous get that", ErrNotFound, clientCAKey, configMap)
	} else if err != nil {
		return cabundle.Bundle{}, fmt.Errorf("fetching the client CA: %w", err)
	}
	bundle, err := cabundle.Parse([]byte(data[clientCAKey]))
	if err != nil {
		return cabundle.Bundle{}, fmt.Errorf("key %s of ConfigMap kube-public/%s: %w", clientCAKey, configMap, err)
	}
	return bundle, nil
}

func fetchVerified(ctx context.Context, server Server, roots cabundle.Bundle, name string) (map[string]string, []*x509.Certificate, error) {
	answer, err := fetch(ctx, server, &tls.Config{RootCAs: roots.Pool()}, name)
	if err != nil {
		return nil, nil, explainTLS(err, roots)
	}
	var configMap corev1.ConfigMap
	if err := json.Unmarshal(answer.body, &configMap); err != nil {
		return nil, nil, fmt.Errorf("the answer is no ConfigMap: %w", err)
	}
	return configMap.Data, answer.peer, nil
}

// explainTLS checks the chain again, because Go checks the name first: a stranger's certificate
// would pass for a slip in the address.
func explainTLS(err error, roots cabundle.Bundle) error {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	if cause := roots.Verify(failed.UnverifiedCertificates); cause != nil {
		return fmt.Errorf("%w (%.300q): check the address and any proxy on the way. If the CA was replaced with no overlap, update cluster-info and join again", ErrUntrusted, cause.Error())
	}
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(mismatch.Certificate.DNSNames)
		for _, ip := range mismatch.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		return fmt.Errorf("%w than %q: use one of %q as the server", ErrHostName, mismatch.Host, names)
	}
	return err
}
