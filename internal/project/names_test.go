package project

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBindingName(t *testing.T) {
	// printf 'User\0alice' | sha256sum
	assert.Equal(t, "glowpod-project-payments-5a984c390805", BindingName("payments", Subject{"User", "alice"}))
	assert.Equal(t, "glowpod-member-643b06bf7732", BindingName("", Subject{"Group", "auditors"}))
}

func TestOfBindingName(t *testing.T) {
	for name, want := range map[string]string{
		"glowpod-project-payments-5a984c390805":       "payments",
		"glowpod-project-a-b-c-5a984c390805":          "a-b-c",
		"glowpod-project-a-5a984c390805-643b06bf7732": "a-5a984c390805",
		"glowpod-project--5a984c390805":               "",
		"glowpod-project-payments-bob":                "",
		"glowpod-project-":                            "",
		"glowpod-member-5a984c390805":                 "",
	} {
		assert.Equal(t, want, OfBindingName(name), name)
	}
}

func TestSubjectValidate(t *testing.T) {
	for _, name := range []string{"ldap:bob", "Ann Lee", "oidc:system:x", strings.Repeat("é", 253)} {
		require.NoError(t, Subject{"User", name}.Validate())
	}
	for subject, want := range map[Subject]string{
		{"ServiceAccount", "ci"}:           `the subject is of kind "ServiceAccount", and a member is a User or a Group`,
		{"User", ""}:                       "the subject has no name",
		{"User", strings.Repeat("a", 254)}: "the subject's name has 254 characters, and the limit is 253",
		{"Group", "system:authenticated"}:  `Group "system:authenticated" starts with "system:", which Kubernetes reserves`,
		{"User", "bob\r"}:                  `User "bob\r" starts or ends with white space`,
		{"User", "\u00a0bob"}:              `User "\u00a0bob" starts or ends with white space`,
		{"User", "a\tb"}:                   `User "a\tb" contains a tab or a line break`,
		{"User", "a\u2028b"}:               `User "a\u2028b" contains a tab or a line break`,
	} {
		assert.EqualError(t, subject.Validate(), want)
	}
}
