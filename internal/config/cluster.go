package config

import (
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"glowpod.dev/guard/internal/project"
)

// Cluster returns what these settings mean for every project. Its ID is left for the caller to read.
func (c *Config) Cluster() *project.Cluster {
	return &project.Cluster{
		Guard:               serviceaccount.MakeUsername(c.Namespace, c.ServiceAccount),
		GuardNamespace:      c.Namespace,
		ProtectedNamespaces: c.ProtectedNamespaces,
		ShareableRoles:      c.ShareableRoles,
		SelfServiceGroups:   c.SelfService.Groups,
		PodSecurity:         c.PodSecurity.Enforce,
		Network:             c.Network,
	}
}
