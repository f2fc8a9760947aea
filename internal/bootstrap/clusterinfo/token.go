package clusterinfo

import (
	"errors"
	"regexp"
	"strings"

	tokens "k8s.io/cluster-bootstrap/token/util"
)

// Token is a bootstrap token. However it is printed, only its ID shows.
type Token struct {
	id     string
	secret *string // fmt prints a pointer's address
}

// NewToken returns a random token.
func NewToken() (Token, error) {
	text, err := tokens.GenerateBootstrapToken()
	if err != nil {
		return Token{}, err
	}
	return ParseToken(text)
}

// ParseToken never repeats its input, which may be a good token with one slip in it.
func ParseToken(text string) (Token, error) {
	text = strings.TrimSpace(text)
	if !tokens.IsValidBootstrapToken(text) {
		return Token{}, errors.New("a token is 6 lower-case letters or digits, a dot, and 16 more: copy it from `kubectl glowpod invite`")
	}
	id, secret, _ := strings.Cut(text, ".")
	return Token{id: id, secret: &secret}, nil
}

// ID is the public half.
func (t Token) ID() string { return t.id }

// Secret is the half that must reach no log.
func (t Token) Secret() string { return *t.secret }

// Reveal returns both halves.
func (t Token) Reveal() string { return tokens.TokenFromIDAndSecret(t.id, *t.secret) }

func (t Token) String() string { return t.id }

var tokenLike = regexp.MustCompile(`([a-z0-9]{6})\.[a-z0-9]{16}\b`)

// Redact hides the secret of each token in text that came from elsewhere.
func Redact(text string) string { return tokenLike.ReplaceAllString(text, "$1.[hidden]") }
