package argocd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachWarning(t *testing.T) {
	for want, s := range map[string]Source{
		`policy.csv:1: the object "web" is a bare name, and never matches. Write PROJECT/NAME, or */NAME for every AppProject`:              source("p, a, applications, get, web, allow"),
		`policy.csv:1: the resource "app" is unknown, and never matches. Write "applications"`:                                              source("p, a, app, get, */*, allow"),
		`policy.csv:1: the resource "pods" is unknown, and never matches. Use one of ` + resourceNames():                                    source("p, a, pods, get, */*, allow"),
		`policy.csv:1: the action "list" is unknown for logs, and never matches. Use one of get`:                                            source("p, a, logs, list, */*, allow"),
		`policy.csv:1: the effect "DENY" does nothing. Write allow or deny, in lower case`:                                                  source("p, a, logs, get, */*, DENY"),
		`policy.csv:1: the effect "deny # x" does nothing. Put the comment on a line of its own`:                                            source("p, a, logs, get, */*, deny # x"),
		`policy.csv:1: the pattern "p/[a" is malformed ("unexpected end of input"), and never matches. Correct it`:                          source("p, a, logs, get, p/[a, deny"),
		`policy.csv:1: the object "p/x " ends in a space, and never matches. Remove it`:                                                     source("p, a, logs, get, p/x , allow"),
		"policy.csv:1: the role \"role:dev\" is undefined, and grants nothing. Check its name, or give it a `p` line":                       source("g, a, role:dev"),
		"policy.default: the role \"role:admin\\n\" is undefined, and grants nothing. Check its name, or give it a `p` line":                source("", defaultKey, "role:admin\n"),
		`policy.csv:1: the member is empty, so the line applies to everyone. Name one, or use policy.default`:                               source("g, , role:admin"),
		`policy.csv:1: the member "a " ends in a space, which is part of its name. Remove it`:                                               source("g, a , role:admin"),
		`policy.csv:1: the member "team-*" is compared as it stands, and is no pattern. Name each one`:                                      source("g, team-*, role:admin"),
		"policy.csv:1: if \"org:a\" is a group, Argo CD ignores it, as it is the member of no `g` line. Give it a role":                     source("p, org:a, logs, get, */*, allow"),
		`policy.csv:1: the line does nothing. Start it with "p," or "g,"`:                                                                   source("r, a, b"),
		`policy.matchMode: "Regex" is taken for glob. Write glob or regex`:                                                                  source("", matchModeKey, "Regex"),
		`scopes: it lists no claim, so every group is ignored. Write '[groups]', or remove the key`:                                         source("", scopesKey, " "),
		`policy.defualt: Argo CD does not read this key. It reads policy.csv, policy.NAME.csv, policy.default, policy.matchMode and scopes`: source("", "policy.defualt", ""),

		`policy.matchMode: regex mode switches the built-in roles off, and admin with them, as their * is no regular expression. Define roles of your own`: source("", matchModeKey, "regex"),

		`policy.csv:1: policy.default ("role:readonly") overrides this deny: everyone may "get logs hr/*". Narrow the default role, or move the deny to it`: source("p, a, logs, *, hr/*, deny", defaultKey, readonlyRole),

		`policy.csv:1: a group overrides this deny: whoever is also in "devs" may "sync applications prod/web". Give that group the deny too, or take them out of it`: source(
			"p, role:frozen, applications, sync, prod/*, deny\np, role:dev, applications, *, */web, allow\ng, temps, role:frozen\ng, devs, role:dev\ng, temps, role:dev"),
	} {
		var got []string
		for _, warning := range load(t, s).Warnings(true) {
			got = append(got, warning.String())
		}
		assert.Equal(t, []string{want}, got)
	}
}

func TestASoundPolicyHasNoWarnings(t *testing.T) {
	policy := load(t, source(`
g, org:platform, role:admin
p, role:dev, applications, *, pay/*, allow
p, role:dev, applications, delete, pay/*-prod, deny
p, role:dev, applications, delete/*/Pod/*/*, *-dev, allow
p, role:dev, applications, */Pod/*, pay/*, allow
p, role:dev, applications, action/apps/Deployment/restart, pay/*, allow
p, role:dev, "{logs,exec}", *, pay/*, allow
p, role:dev, *, get, pay, allow
p, role:dev, repositories, get, git.example.com, allow
p, role:dev, extensions, invoke, metrics, allow
p, role:readonly, logs, get, hr/*, deny
p, role:base, projects, get, *, allow
p, ci, accounts, get, *, allow
g, org:pay, role:dev
g, ci, proj:elsewhere:bot
`, defaultKey, "role:base", scopesKey, "[groups, email]", matchModeKey, "glob").with(
		withRoles("pay", Role{Name: "bot", Policies: []string{"p, proj:pay:bot, applications, sync, pay/*, allow"}, Groups: []string{"org:bots"}})))
	require.Empty(t, policy.Warnings(true))
	require.Empty(t, policy.ProjectWarnings("pay", true))
}

func TestWarningsInRegexMode(t *testing.T) {
	s := source("p, a, ^logs$, get, ^pay/, allow\np, a, applications, .*, web, allow\np, a, logs, get, ^web$, allow\np, a, logs, *, .*, allow", matchModeKey, "regex")
	s.WithoutBuiltin = true
	warnings := load(t, s).Warnings(true)
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0].String(), `policy.csv:3: the object "^web$" is a bare name`)
	require.Contains(t, warnings[1].String(), `"a" fails every check that reaches it`)
}
