package project

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	podsecurity "k8s.io/pod-security-admission/api"

	"glowpod.dev/guard/internal/network"
)

// Cluster is what holds for every project of one cluster.
type Cluster struct {
	// ID is the UID of kube-system. Marks that name another cluster count for nothing.
	ID types.UID
	// Guard is the user name that the guard acts as.
	Guard string
	// GuardNamespace is where it runs.
	GuardNamespace      string
	ProtectedNamespaces []string
	ShareableRoles      []string
	// SelfServiceGroups is empty while self-service is off.
	SelfServiceGroups []string
	// PodSecurity is the level of a namespace that enters a project without one.
	PodSecurity podsecurity.Level
	Network     network.Settings
}

// Protects reports whether a namespace of this name may never be in a project.
func (c *Cluster) Protects(namespace string) bool {
	return namespace == "default" || strings.HasPrefix(namespace, "kube-") || slices.Contains(c.ProtectedNamespaces, namespace)
}

// BindableRoles lists the ClusterRoles that the guard must be able to bind.
func (c *Cluster) BindableRoles() []string {
	roles := slices.Clone(c.ShareableRoles)
	for _, role := range Roles {
		roles = append(roles, role.ClusterRole())
	}
	if len(c.SelfServiceGroups) > 0 {
		roles = append(roles, OwnersRole)
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// Shares reports whether a binding to this role may be shared.
func (c *Cluster) Shares(role rbacv1.RoleRef) bool {
	return role.Kind == "ClusterRole" && slices.Contains(c.ShareableRoles, role.Name)
}
