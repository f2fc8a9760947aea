// Package project knows what a project is: its stored format, who its members are, and the
// writes that it lacks. It imports no client.
package project

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The format that Glowpod reads and writes too.
const (
	Label                 = "hub.glowpod.dev/project"
	RoleLabel             = "hub.glowpod.dev/member-role"
	SubjectKindAnnotation = "hub.glowpod.dev/subject-kind"
	SubjectNameAnnotation = "hub.glowpod.dev/subject-name"
	ManagedByLabel        = "app.kubernetes.io/managed-by"
	ManagedByGlowpod      = "glowpod"

	Prefix              = "glowpod-"
	MemberPrefix        = Prefix + "project-"
	ClusterMemberPrefix = Prefix + "member-"
	SharedPrefix        = Prefix + "shared-"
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
