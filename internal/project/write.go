package project

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Change says what a write does.
type Change string

// The changes to bindings appear in the audit log under these words.
const (
	Added       Change = "added"
	Removed     Change = "removed"
	RoleChanged Change = "role-changed"
	// SubjectsChanged is for the copies of a shared binding, and the owners' binding.
	SubjectsChanged Change = "subjects-changed"
	Repaired        Change = "repaired"
	// Relinked only tells a copy where its grant now is.
	Relinked  Change = "relinked"
	Promoted  Change = "promoted"
	Stamped   Change = "stamped"
	Unstamped Change = "unstamped"
	// Settled makes a grant of a copy whose member Glowpod granted.
	Settled Change = "settled"
	// Labelled puts a listed environment into its project.
	Labelled Change = "labelled"
	// Unmarked takes the guard's marks off a namespace.
	Unmarked Change = "unmarked"
)

// Write is one change to one object. The writes of a plan are independent of each other: one
// that must follow another appears in a later plan.
type Write struct {
	Ref    Ref
	Change Change
	// Old is nil for a create and New for a delete. The write must fail if Old is no longer current.
	// Both share their maps and slices with other objects, so replace those and never change them.
	Old, New Object

	Project  string
	Subjects []rbacv1.Subject
	Role     Role
	// By is the person who caused the write, or the guard for a repair.
	By string

	// Confirm lists what must be read live first, as the write cannot be taken back.
	Confirm []Ref
	// NotBefore holds the write back for a grace, or while a request is in doubt.
	NotBefore time.Time
	// Origin is the standing grant that a relinked copy is to name.
	Origin *Origin
}

func (w *Write) holdUntil(t time.Time) { w.NotBefore = latest(w.NotBefore, t) }
