package argocd

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// source takes policy.csv, and then the other keys with their values.
func source(csv string, more ...string) Source {
	s := Source{Data: map[string]string{csvKey: csv}}
	for i := 0; i < len(more); i += 2 {
		s.Data[more[i]] = more[i+1]
	}
	return s
}

func (s Source) with(projects ...AppProject) Source {
	s.Projects = projects
	return s
}

func withRoles(name string, roles ...Role) AppProject {
	project := AppProject{Metadata: Metadata{Name: name, Namespace: "argocd"}}
	project.Spec.Roles = roles
	return project
}

func load(t testing.TB, s Source) *Policy {
	t.Helper()
	policy, err := Load(t.Context(), s)
	require.NoError(t, err)
	return policy
}

// question reads "subject+group+group action resource object".
func question(text string) (Caller, Request) {
	words := strings.SplitN(text, " ", 4)
	names := strings.Split(words[0], "+")
	return Caller{Subject: names[0], Claims: map[string][]string{GroupsClaim: names[1:]}}, Request{words[1], resourceMeant(words[2]), words[3]}
}

func chain(links int) string {
	var text strings.Builder
	for i := range links {
		text.WriteString("g, r" + strings.Repeat("x", i) + ", r" + strings.Repeat("x", i+1) + "\n")
	}
	return text.String() + "p, r" + strings.Repeat("x", links) + ", logs, get, */*, allow"
}

func TestVerdicts(t *testing.T) {
	fleet := withRoles("fleet",
		Role{Name: "bot", Policies: []string{"p, proj:fleet:bot, applications, sync, fleet/*, allow"}},
		Role{Name: "crew", Policies: []string{"p, proj:fleet:crew, logs, get, fleet/*, allow"}, Groups: []string{"crew", `"O=Fleet,C=NL"`}})
	for name, test := range map[string]struct {
		source  Source
		yes, no []string
	}{
		"built-in roles": {source("g, audit, role:readonly"),
			[]string{"admin delete/apps/Deployment/n/d app a/b", "admin create exec a/b", "admin get accounts x", "x+audit get write-repositories r", "x+admin sync app a/b"},
			[]string{"admin invoke extensions m", "admin update gpgkeys k", "admin get app bare", "x+audit sync app a/b", "x get app a/b"}},
		"a deny stays within its identity": {source("p, role:w, applications, *, */*, allow\np, zoe, applications, *, hr/*, deny\ng, zoe, role:w\ng, writers, role:w"),
			[]string{"zoe sync app web/a", "zoe+writers sync app hr/a"}, []string{"zoe sync app hr/a"}},
		"the default role takes only its own denies": {source("p, zoe, *, *, *, deny\np, role:readonly, logs, get, hr/*, deny", defaultKey, readonlyRole),
			[]string{"zoe get app hr/a"}, []string{"x get logs hr/a"}},
		"the default role is not trimmed": {source("", defaultKey, readonlyRole+"\n"), nil, []string{"x get app a/b"}},
		"a group needs a g line": {source("p, a, logs, get, */*, allow\np, b, logs, get, */*, allow\ng, b, anything"),
			[]string{"a get logs p/x", "x+b get logs p/x"}, []string{"x+a get logs p/x", "x+B get logs p/x"}},
		"scopes":             {source("g, a, role:admin", scopesKey, "[email]"), []string{"a get app p/x"}, []string{"x+a get app p/x"}},
		"no scopes":          {source("g, a, role:admin", scopesKey, "[]"), nil, []string{"x+a get app p/x"}},
		"blank scopes":       {source("g, a, role:admin", scopesKey, "# [email]\n"), nil, []string{"x+a get app p/x"}},
		"null scopes":        {source("g, a, role:admin", scopesKey, "null"), []string{"x+a get app p/x"}, nil},
		"a long list":        {source(`p, a, logs, get, "{` + strings.Repeat("x/*,", 2*maxWildcards) + `p/*}", allow`), []string{"a get logs p/x"}, nil},
		"an empty member":    {source("g, , role:readonly\np, zoe, *, *, *, deny"), []string{"zoe get app a/b"}, nil},
		"ten links":          {source(chain(10)), []string{"r get logs a/b"}, nil},
		"eleven links":       {source(chain(11)), []string{"rx get logs a/b"}, []string{"r get logs a/b"}},
		"a cycle":            {source("g, a, b\ng, b, a\np, b, logs, get, */*, allow"), []string{"a get logs a/b"}, []string{"a get app a/b"}},
		"inexact effects":    {source("p, a, logs, *, *, allow\np, a, logs, *, *, DENY\np, a, logs, *, *, deny # no\np, b, logs, *, *, Allow"), []string{"a get logs p/x"}, []string{"b get logs p/x"}},
		"spaces and quotes":  {source("\u00a0 p,a,\tlogs, \"get\", */*, allow \r\np, b , logs, get, */*, allow\ng, \"x,y\", a"), []string{"a get logs p/x", "z+x,y get logs p/x"}, []string{"b get logs p/x"}},
		"overlays":           {source("g, a, r", "policy.x.csv", "p, r, logs, get, */*, allow", "policy-y.csv", "g, b, r"), []string{"a get logs p/x"}, []string{"b get logs p/x"}},
		"a star spans slash": {source("p, a, applications, get, prod/*, allow\np, b, applications, get, p/*/web, allow"), []string{"a get app prod/ns/x", "b get app p/web"}, []string{"a get app production/x"}},
		"a malformed glob":   {source("p, a, logs, get, *, allow\np, a, logs, get, p/[x, deny"), []string{"a get logs p/[x"}, nil},
		"a glob that panics": {source("p, a, projects, get, *, allow\np, a, projects, get, x{}, allow"), []string{"a get projects y"}, []string{"a get projects x"}},
		"regex": {source("p, a, applications, get, p/web, allow\np, a, logs, get, (, allow\np, a, logs, .*, .*, allow", matchModeKey, "regex"),
			[]string{"a get app shop/web-2", "a list logs p/x"}, []string{"a get logs p/x", "admin get app p/x"}},
		"project roles": {source("p, proj:fleet:bot, *, get, *, allow\ng, ops, role:admin").with(fleet, withRoles("dock")),
			[]string{"proj:fleet:bot sync app fleet/x", "x+crew get logs fleet/x", "x+O=Fleet,C=NL get proj fleet", "proj:fleet:bot get app gone/x", "proj:fleet:bot+ops delete app gone/x"},
			[]string{"proj:fleet:bot get app dock/x", "proj:fleet:bot+ops delete app fleet/x", "x+crew get proj dock"}},
		"the default role inside a project": {source("", defaultKey, "proj:fleet:bot").with(fleet), []string{"x sync app fleet/x"}, []string{"proj:dock:bot sync app fleet/x"}},
		"one bad line costs a project its roles": {source("").with(withRoles("fleet", fleet.Spec.Roles[0], Role{Name: "x", Groups: []string{"a,b"}})),
			nil, []string{"proj:fleet:bot sync app fleet/x"}},
		"an unchecked role can name anyone": {source("").with(withRoles("fleet", Role{Name: "x", Policies: []string{"g, eve, role:admin"}})),
			[]string{"eve delete app fleet/x"}, []string{"eve delete app dock/x"}},
	} {
		policy := load(t, test.source)
		for _, text := range test.yes {
			assert.True(t, policy.Allows(question(text)), "%s: %s", name, text)
		}
		for _, text := range test.no {
			assert.False(t, policy.Allows(question(text)), "%s: %s", name, text)
		}
	}
}

func TestWhatDoesNotLoad(t *testing.T) {
	for line, want := range map[string]string{
		"p, a, logs, get, */*":              `the line has 5 fields. Give it the 6 of "p, subject, resource, action, object, effect"`,
		"g, O=Fleet,C=NL, role:admin":       `the line has 4 fields, not the 3 of "g, member, role". Quote a field that holds a comma`,
		"G, a, b":                           `the line's type is "G". Start it with "p," or "g,", or with "#" for a comment`,
		"g , a, b":                          `the line's type is "g ". Start it with "p," or "g,", or with "#" for a comment`,
		"\ufeff# note":                      "the line starts with a byte-order mark (BOM). Save the file as UTF-8 without one",
		"\xff\xfep\x00,\x00":                "the file is UTF-16. Save it as UTF-8 without a byte-order mark (BOM)",
		`g, "a" , b`:                        "a quote is out of place at column 6. Quote a whole field, double any quote in it, and put the comma right after it",
		`g, a"b, c`:                         "a quote is out of place at column 5. Quote a whole field, double any quote in it, and put the comma right after it",
		"p, a, logs, get, */*, deny # a, b": `the line has 7 fields, not the 6 of "p, subject, resource, action, object, effect". Quote a field that holds a comma`,
	} {
		_, err := Load(t.Context(), source("g, a, b", "policy.x.csv", "\n"+line))
		require.EqualError(t, err, "policy.x.csv:2: "+want)
	}
	_, err := Load(t.Context(), source("x", scopesKey, "groups"))
	require.Len(t, err, 2)
	require.ErrorContains(t, err, `scopes: "groups" is no YAML list of claims`)
}

func TestLimits(t *testing.T) {
	_, err := Load(t.Context(), source("p, a, logs, get, "+strings.Repeat("*a", maxWildcards+1)+", allow"))
	require.ErrorIs(t, err, ErrTooComplex)

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	policy, err := Load(ctx, source("p, a, logs, get, "+"*b*"+strings.Repeat("*a", 20)+"*, allow"))
	if err == nil {
		// Left alone, this match would outlast the test's time limit.
		require.False(t, policy.Allows(question("a get logs "+strings.Repeat("a", 200)+"c")))
	}
	require.Error(t, ctx.Err())
}

func TestExplain(t *testing.T) {
	policy := load(t, source("p, role:dev, applications, *, */*, allow\np, role:lead, applications, delete, prod/*, deny\ng, role:lead, role:dev\ng, leads, role:lead\ng, devs, role:dev"))
	var got []string
	for _, reason := range policy.Explain(question("zoe+leads+devs+other delete app prod/db")) {
		got = append(got, reason.Summary)
		for _, line := range reason.Lines {
			got = append(got, line.Where())
		}
	}
	require.Equal(t, []string{
		`subject "zoe": no line matches`,
		`groups claim "leads": denied`, "policy.csv:4", "policy.csv:2",
		`groups claim "devs": allowed`, "policy.csv:5", "policy.csv:1",
		"groups claim \"other\": not tried, as it is the member of no `g` line",
	}, got)
}
