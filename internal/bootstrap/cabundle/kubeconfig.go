package cabundle

import (
	"fmt"

	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// FromKubeconfig returns the inline CA of a kubeconfig's one cluster, and the extensions of both.
// It opens no file that the kubeconfig names.
func FromKubeconfig(text string) (Bundle, []clientcmdv1.NamedExtension, error) {
	var config clientcmdv1.Config
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return Bundle{}, nil, fmt.Errorf("its kubeconfig does not parse: %.200q", err.Error())
	}
	if len(config.Clusters) != 1 {
		return Bundle{}, nil, fmt.Errorf("its kubeconfig names %d clusters, and must name one", len(config.Clusters))
	}
	cluster := config.Clusters[0].Cluster
	bundle, err := Parse(cluster.CertificateAuthorityData)
	return bundle, append(config.Extensions, cluster.Extensions...), err
}
