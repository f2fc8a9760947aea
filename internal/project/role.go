package project

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Role is the value of RoleLabel.
type Role string

// Project members are ReadOnly, Editor or Owner; cluster members are ReadOnly, Owner or Custom.
const (
	ReadOnly Role = "read-only"
	Editor   Role = "member"
	Owner    Role = "owner"
	Custom   Role = "custom"
)

// Roles are the roles of a project's members, weakest first.
var Roles = []Role{ReadOnly, Editor, Owner}

var (
	projectRoles = map[Role]string{ReadOnly: "view", Editor: "edit", Owner: "admin"}
	clusterRoles = map[Role]string{ReadOnly: "view", Owner: "cluster-admin"}
)

// ClusterRole is what a project member of this role is bound to, or "" if there is no such role.
func (r Role) ClusterRole() string { return projectRoles[r] }

// ClusterWideRole is what a cluster member of this role is bound to, or "" if that is not fixed.
func (r Role) ClusterWideRole() string { return clusterRoles[r] }

// Exceeds reports whether r is a stronger project role than other.
func (r Role) Exceeds(other Role) bool { return r.strength() > other.strength() }

func (r Role) strength() int { return slices.Index(Roles, r) }

// RoleOf returns the project role that binds ref, or "" if none does.
func RoleOf(ref rbacv1.RoleRef) Role {
	return roleBinding(projectRoles, ref, "")
}

// ClusterMemberRoleOf returns the cluster members' role that binds ref.
func ClusterMemberRoleOf(ref rbacv1.RoleRef) Role {
	return roleBinding(clusterRoles, ref, Custom)
}

func roleBinding(roles map[Role]string, ref rbacv1.RoleRef, otherwise Role) Role {
	for role, clusterRole := range roles {
		if ref.Kind == "ClusterRole" && ref.Name == clusterRole {
			return role
		}
	}
	return otherwise
}
