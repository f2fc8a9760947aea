// Package project knows what a project is: its stored format, who its members are, and the
// writes that it lacks. It imports no client.
package project

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"glowpod.dev/guard/internal/network"
)

// The format that Glowpod reads and writes too.
const (
	Label                 = network.ProjectLabel
	RoleLabel             = "hub.glowpod.dev/member-role"
	SubjectKindAnnotation = "hub.glowpod.dev/subject-kind"
	SubjectNameAnnotation = "hub.glowpod.dev/subject-name"
	ManagedByLabel        = "app.kubernetes.io/managed-by"
	ManagedByGlowpod      = "glowpod"
	// HelmStandInLabel takes the place of ManagedByLabel on a member's binding from a Helm release.
	// Helm puts its own name there, and does not uninstall a binding that has lost it.
	HelmStandInLabel = "guard.glowpod.dev/managed-by"

	Prefix              = "glowpod-"
	MemberPrefix        = Prefix + "project-"
	ClusterMemberPrefix = Prefix + "member-"
)

// Shared bindings, and the binding by which self-service lets owners manage their namespaces.
const (
	ShareLabel       = "guard.glowpod.dev/share"
	ShareWithProject = "project"
	SharedPrefix     = Prefix + "shared-"
	SourceAnnotation = "guard.glowpod.dev/source"

	OwnersPrefix = Prefix + "owners-"
	// OwnersRole is a ClusterRole of the chart's.
	OwnersRole = "glowpod-guard-namespace-owner"
)

// The marks that only the guard sets.
const (
	ManagedByGuard = "glowpod-guard"

	CopyLabel        = "guard.glowpod.dev/copy"
	StampAnnotation  = "guard.glowpod.dev/granted-by"
	OriginAnnotation = "guard.glowpod.dev/copy-of"
	DoubtAnnotation  = "guard.glowpod.dev/written-for"

	FillingLabel      = "guard.glowpod.dev/filling"
	LeftAnnotation    = "guard.glowpod.dev/left"
	MovedByAnnotation = "guard.glowpod.dev/moved-by"

	ListingAnnotation = "guard.glowpod.dev/listed-by"

	// True is the value of CopyLabel and FillingLabel.
	True = "true"
)

// ValidName reports whether a project may have this name.
func ValidName(name string) bool {
	return len(validation.IsDNS1123Label(name)) == 0
}

// BindingName is the name of a member's RoleBinding in each namespace of the project, or of a
// cluster member's ClusterRoleBinding if project is empty.
func BindingName(project string, subject Subject) string {
	if project == "" {
		return ClusterMemberPrefix + subject.Hash()
	}
	return MemberPrefix + project + "-" + subject.Hash()
}

// OfBindingName returns the project that a member binding's name refers to, or "" for any other name.
func OfBindingName(name string) string {
	rest, isMember := strings.CutPrefix(name, MemberPrefix)
	dash := len(rest) - hashLength - 1
	if !isMember || dash < 1 || rest[dash] != '-' {
		return ""
	}
	return rest[:dash]
}

// HasGuardName reports whether a RoleBinding of this name is one that only the guard writes.
func HasGuardName(name string) bool {
	return strings.HasPrefix(name, SharedPrefix) || strings.HasPrefix(name, OwnersPrefix)
}

// CopyName is the name that a binding's copies have, or would have if it were shared.
func CopyName(binding Ref) string {
	if strings.HasPrefix(binding.Name, MemberPrefix) || HasGuardName(binding.Name) {
		return binding.Name
	}
	return SharedPrefix + hash(binding.Namespace, binding.Name)
}

// Prefixes lists the projects that a namespace of this name could be named after, longest first.
func Prefixes(namespace string) []string {
	var names []string
	namespace = namespace[:min(len(namespace), validation.DNS1123LabelMaxLength)] // it may not have been validated yet
	for dash := strings.LastIndex(namespace, "-"); dash > 0; dash = strings.LastIndex(namespace[:dash], "-") {
		if ValidName(namespace[:dash]) {
			names = append(names, namespace[:dash])
		}
	}
	return names
}
