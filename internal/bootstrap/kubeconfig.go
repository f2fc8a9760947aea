package bootstrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/moby/sys/atomicwriter"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
	"glowpod.dev/guard/internal/bootstrap/clusterinfo"
)

// joinExtension marks a kubeconfig as one that the guard may rewrite.
const joinExtension = "guard.glowpod.dev/join"

// ErrNotJoined is returned for a kubeconfig that join did not write.
var ErrNotJoined = errors.New("the kubeconfig was not written by `glowpod-guard join`")

// Credentials are the content of a joined kubeconfig.
type Credentials struct {
	Server Server
	Roots  cabundle.Bundle
	Token  string
	Record
}

// Record is what renewal needs and a kubeconfig has no field for.
type Record struct {
	Namespace string `json:"namespace"`
	// TokenTTL is what to ask for. The cluster may give less.
	TokenTTL metav1.Duration `json:"tokenTTL"`
	// Issued and Expires are by this machine's clock, so that no skew can delay a renewal.
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
	// ClientCAMode stays as the signed payload gave it.
	ClientCAMode      clusterinfo.ClientCAMode `json:"clientCAMode"`
	ClientCAConfigMap string                   `json:"clientCAConfigMap"`
}

// ClientCAPath names the file in which the client CA of this kubeconfig is kept.
func ClientCAPath(kubeconfig string) string { return kubeconfig + ".client-ca.crt" }

// WriteBootstrapKubeconfig replaces the file at once or not at all. It is 0600 from its first byte.
func WriteBootstrapKubeconfig(path string, credentials Credentials) error {
	text, err := credentials.kubeconfig()
	if err != nil {
		return err
	}
	return writeFile(path, text)
}

func (c Credentials) kubeconfig() ([]byte, error) {
	record, err := json.Marshal(c.Record)
	if err != nil {
		return nil, err
	}
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{Account: {Server: c.Server.String(), CertificateAuthorityData: c.Roots.PEM()}},
		AuthInfos:      map[string]*api.AuthInfo{Account: {Token: c.Token}},
		Contexts:       map[string]*api.Context{Account: {Cluster: Account, AuthInfo: Account}},
		CurrentContext: Account,
		Extensions:     map[string]runtime.Object{joinExtension: &runtime.Unknown{Raw: record}},
	})
}

func writeFile(path string, text []byte) error {
	if err := atomicwriter.WriteFile(path, text, 0o600); err != nil {
		return fmt.Errorf("writing %s, which must be a plain file in a writable folder: %w", path, err)
	}
	return nil
}

func parseKubeconfig(text []byte) (credentials Credentials, err error) {
	config, err := clientcmd.Load(text)
	if err != nil {
		return credentials, errors.New("the kubeconfig does not parse") // the cause could quote the token
	}
	record, joined := config.Extensions[joinExtension].(*runtime.Unknown)
	if !joined {
		return credentials, ErrNotJoined
	}
	cluster, user := config.Clusters[Account], config.AuthInfos[Account]
	// A rewrite would lose whatever had been merged in.
	if cluster == nil || user == nil || len(config.Clusters) != 1 || len(config.AuthInfos) != 1 {
		return credentials, errors.New("a joined kubeconfig must hold its own cluster and user, and no other: join again, into a file of its own")
	}
	credentials.Token = user.Token
	if credentials.Server, err = ParseServer(cluster.Server); err != nil {
		return credentials, err
	}
	if credentials.Roots, err = cabundle.Parse(cluster.CertificateAuthorityData); err != nil {
		return credentials, err
	}
	return credentials, json.Unmarshal(record.Raw, &credentials.Record)
}
