package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"glowpod.dev/guard/internal/project"
)

func (h *holding) who() string { return project.Subject{Kind: h.Kind, Name: h.Name}.String() }

func (h *holding) role() string {
	if h.Role == project.Custom {
		return fmt.Sprintf("%s (%s)", h.Role, h.RoleRef)
	}
	return cmp.Or(string(h.Role), h.RoleRef)
}

// from says where the access comes from.
func (h *holding) from() string {
	var text string
	switch {
	case h.Source == asClusterMember:
		text = "cluster member"
	case h.Source == byClusterBinding:
		text = "ClusterRoleBinding " + h.Binding
	case h.Source == bySharedBinding:
		text = "shared RoleBinding " + h.Binding
	case h.Source == bySelfService:
		text = "self-service"
	case h.Source == byBinding:
		text = "RoleBinding " + h.Binding
	case len(h.GrantedIn) > 2:
		text = fmt.Sprintf("grants in %d namespaces", len(h.GrantedIn))
	case len(h.GrantedIn) > 0:
		text = "grant in " + project.List(h.GrantedIn)
	case len(h.originals()) > 0:
		text = "unstamped binding"
	default:
		text = "copies"
	}
	if h.Git {
		text += " (Git or Helm)"
	}
	return text
}

func (h *holding) where() string { return cmp.Or(project.List(h.Namespaces), "all") }

// gaps says where a member lacks this role.
func (h *holding) gaps() string {
	var notes []string
	if len(h.NotIn) > 0 {
		notes = append(notes, "Not in "+project.List(h.NotIn))
	}
	if h.elsewhere {
		notes = append(notes, "This role in "+project.List(h.Namespaces)+" only")
	}
	return strings.Join(notes, ". ")
}

// holdingRecords has every field in full, for an access review.
func holdingRecords(holdings []*holding) table {
	records := table{columns: []string{"name", "kind", "project", "role", "role_ref", "source", "binding", "namespaces", "not_in", "granted_in", "granted_by", "git"}}
	for _, h := range holdings {
		records.add(h.Name, h.Kind, h.Project, string(h.Role), h.RoleRef, string(h.Source), h.Binding, cmp.Or(strings.Join(h.Namespaces, " "), "*"),
			strings.Join(h.NotIn, " "), strings.Join(h.GrantedIn, " "), strings.Join(h.GrantedBy, "; "), strconv.FormatBool(h.Git))
	}
	return records
}
