package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Caller is what a token says of someone.
type Caller struct {
	Subject string
	// Claims holds the token's other claims, such as GroupsClaim.
	Claims map[string][]string
}

// AddClaim takes a claim written as NAME=VALUE.
func (c *Caller) AddClaim(claim string) error {
	name, value, found := strings.Cut(claim, "=")
	if !found || name == "" {
		return fmt.Errorf("the claim %q must be written as NAME=VALUE, such as email=ann@example.com", claim)
	}
	if c.Claims == nil {
		c.Claims = map[string][]string{}
	}
	c.Claims[name] = append(c.Claims[name], value)
	return nil
}

// identity is one name under which a caller is tried. Any one that passes grants the request.
type identity struct {
	kind, name string
	rules      *ruleSet
	// skipped says why Argo CD does not try it.
	skipped string
}

const everyone = "everyone"

func (p *Policy) identities(caller Caller, request Request) []identity {
	project := request.project()
	rules := cmp.Or(p.inProject[project], p.global)
	subject := identity{kind: "subject", name: caller.Subject, rules: rules}
	tokenOf, isToken := projectOfRole(caller.Subject)
	if isToken = isToken && rules != p.global; isToken && tokenOf != project {
		subject.skipped = "it is a role of another AppProject"
	}
	identities := []identity{subject}
	for _, claim := range slices.Sorted(maps.Keys(caller.Claims)) {
		for _, value := range caller.Claims[claim] {
			group := identity{kind: claim + " claim", name: value, rules: rules}
			switch {
			case isToken:
				group.skipped = "an AppProject's token has no groups"
			case !slices.Contains(p.scopes, claim):
				group.skipped = "`scopes` does not list that claim"
			case len(rules.linksOf(value)) == 0:
				group.skipped = "it is the member of no `g` line"
			}
			identities = append(identities, group)
		}
	}
	if p.defaultRole != "" {
		identities = append(identities, identity{kind: defaultKey, name: p.defaultRole, rules: p.global})
		if rules != p.global && subject.skipped == "" {
			identities = append(identities, identity{kind: defaultKey, name: p.defaultRole, rules: rules})
		}
	}
	return append(identities, identity{kind: everyone, rules: p.global})
}

// projectOfRole reads a name of the form proj:PROJECT:ROLE.
func projectOfRole(name string) (project string, ok bool) {
	rest, prefixed := strings.CutPrefix(name, "proj:")
	project, _, _ = strings.Cut(rest, ":")
	return project, prefixed && strings.Count(rest, ":") == 1
}

// Allows answers as Argo CD's server does.
func (p *Policy) Allows(caller Caller, request Request) bool {
	return p.ctx.Err() == nil && slices.ContainsFunc(p.identities(caller, request), func(id identity) bool {
		return id.skipped == "" && id.rules.passes(id.name, request)
	})
}
