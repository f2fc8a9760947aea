package project

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	rbacv1 "k8s.io/api/rbac/v1"
)

const (
	hashLength       = 12
	maxSubjectLength = 253
)

// Subject is the one User or Group that a member binding names.
type Subject struct {
	Kind string
	Name string
}

// SubjectOf returns the only subject in the list, or what keeps the list from naming a member.
func SubjectOf(subjects []rbacv1.Subject) (Subject, error) {
	if len(subjects) != 1 {
		return Subject{}, fmt.Errorf("it has %d subjects, and a member is exactly one User or Group", len(subjects))
	}
	subject := Subject{Kind: subjects[0].Kind, Name: subjects[0].Name}
	return subject, subject.Validate()
}

// Validate says why the subject cannot be a member.
func (s Subject) Validate() error {
	switch length := utf8.RuneCountInString(s.Name); {
	case length > maxSubjectLength:
		return fmt.Errorf("the subject's name has %d characters, and the limit is %d", length, maxSubjectLength)
	case s.Kind != rbacv1.UserKind && s.Kind != rbacv1.GroupKind:
		return fmt.Errorf("the subject is of kind %q, and a member is a User or a Group", s.Kind)
	case s.Name == "":
		return errors.New("the subject has no name")
	case strings.HasPrefix(s.Name, "system:"):
		return fmt.Errorf(`%s starts with "system:", which Kubernetes reserves`, s)
	case strings.TrimSpace(s.Name) != s.Name:
		return fmt.Errorf("%s starts or ends with white space", s)
	case strings.ContainsAny(s.Name, "\t\n\v\f\r\u0085\u2028\u2029"):
		return fmt.Errorf("%s contains a tab or a line break", s)
	}
	return nil
}

// Hash is the part of a binding's name that stands for the subject.
func (s Subject) Hash() string { return hash(s.Kind, s.Name) }

func hash(first, second string) string {
	sum := sha256.Sum256([]byte(first + "\x00" + second))
	return hex.EncodeToString(sum[:hashLength/2])
}

// String quotes the name, which is a user's text.
func (s Subject) String() string {
	return fmt.Sprintf("%s %q", s.Kind, s.Name)
}
