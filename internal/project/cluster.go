package project

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"glowpod.dev/guard/internal/network"
)

// Cluster is what holds for every project of one cluster.
type Cluster struct {
	// ID is the UID of kube-system. Marks that name another cluster count for nothing.
	ID types.UID
	// Guard is the user name that the guard acts as.
	Guard               string
	ProtectedNamespaces []string
	Network             network.Settings
}

// Protects reports whether a namespace of this name may never be in a project.
func (c *Cluster) Protects(namespace string) bool {
	return namespace == "default" || strings.HasPrefix(namespace, "kube-") || slices.Contains(c.ProtectedNamespaces, namespace)
}
