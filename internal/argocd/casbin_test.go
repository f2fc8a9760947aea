package argocd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	"github.com/casbin/casbin/v2/util"
	"github.com/gobwas/glob"
	"github.com/stretchr/testify/require"
)

// enforcer gives casbin's whole engine the same lines, as Argo CD does.
func enforcer(t testing.TB, policy *Policy) *casbin.Enforcer {
	m := model.NewModel()
	m.AddDef("r", "r", "who, what, how, which")
	m.AddDef("p", "p", "who, what, how, which, eft")
	m.AddDef("g", "g", "_, _")
	m.AddDef("e", "e", "some(where (p.eft == allow)) && !some(where (p.eft == deny))")
	m.AddDef("m", "m", "g(r.who, p.who) && fits(r.what, p.what) && fits(r.how, p.how) && fits(r.which, p.which)")
	for _, r := range policy.global.rules {
		m["p"]["p"].Policy = append(m["p"]["p"].Policy, []string{r.subject, r.resource.text, r.action.text, r.object.text, r.effect})
	}
	for _, l := range policy.global.links {
		m["g"]["g"].Policy = append(m["g"]["g"].Policy, []string{l.member, l.role})
	}
	e, err := casbin.NewEnforcer(m)
	require.NoError(t, err)
	require.NoError(t, e.BuildRoleLinks())
	e.AddFunction("fits", func(args ...any) (any, error) {
		if policy.regex {
			return util.RegexMatchFunc(args...)
		}
		pattern, err := glob.Compile(args[1].(string))
		return err == nil && pattern.Match(args[0].(string)), nil
	})
	return e
}

type dice struct{ *rand.Rand }

func (d dice) pick(words string) string {
	choices := strings.Split(words, " ")
	return choices[d.IntN(len(choices))]
}

const someNames = "ann bob devs ops role:a role:b role:c"

func (d dice) line(objects string) string {
	if d.IntN(3) == 0 {
		return fmt.Sprintf("g, %s, %s", d.pick(someNames), d.pick("role:a role:b role:c role:readonly ops"))
	}
	return fmt.Sprintf("p, %s, %s, %s, %q, %s", d.pick(someNames), d.pick("applications applications logs *"), d.pick("get sync *"), d.pick(objects), d.pick("allow allow allow deny DENY"))
}

func (d dice) lines(count int, objects string) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = d.line(objects)
	}
	return lines
}

func TestEachIdentityAgreesWithCasbin(t *testing.T) {
	d, allowed := dice{rand.New(rand.NewPCG(1, 2))}, 0
	for range 150 {
		text := strings.Join(d.lines(14, `*/* prod/* */web {prod,dev}/db prod/[ .* ^prod/ prod/web{} ( d?v/*`), "\n")
		policy := load(t, source(text, matchModeKey, d.pick("glob glob regex")))
		reference := enforcer(t, policy)
		for range 20 {
			who, request := d.pick(someNames+" admin"), Request{d.pick("get sync"), d.pick("applications logs"), d.pick("prod/web prod/db dev/web dev/db")}
			want, err := reference.Enforce(who, request.Resource, request.Action, request.Object)
			require.Equal(t, want && err == nil, policy.global.passes(who, request), "%s %s under\n%s", who, request, text)
			if want {
				allowed++
			}
		}
	}
	require.Greater(t, allowed, 300)
}

func FuzzPolicy(f *testing.F) {
	f.Add("p, a, applications, *, {p,q}/[a-c]?*, allow\r\n# c\ng, \"x,\"\"y\", a\np, a, *, get, p/*, deny", "a", "p/ab", false)
	f.Add("p, a, ^logs$, .*, (?i)p/(x|[^y]+), allow\np, a, logs, (, x, deny\ng, , a\nm", "b", "p/x", true)
	f.Add("p, a, logs, get, 0{, allow\np, a, logs, get, {}, deny", "a", "0", false)
	f.Fuzz(func(t *testing.T, text, who, object string, regex bool) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s := source(text, matchModeKey, map[bool]string{true: "regex"}[regex])
		policy, err := Load(ctx, s)
		if problems, invalid := err.(Problems); invalid { //nolint:errorlint // Load does not wrap it
			for _, problem := range problems {
				require.Equal(t, strings.TrimSpace(strings.Split(text, "\n")[problem.Line.Number-1]), problem.Line.Text)
			}
		}
		if err != nil {
			return
		}
		for _, warning := range policy.Warnings(true) {
			require.NotContains(t, warning.Message, "\x1b")
		}
		request := Request{"get", "logs", object}
		got := policy.global.passes(who, request)
		require.NotEmpty(t, policy.Explain(Caller{Subject: who}, request))
		if changes := Diff(policy, policy); ctx.Err() == nil && !strings.Contains(text, "\x00") {
			require.Empty(t, changes)
			want, err := enforcer(t, policy).Enforce(who, request.Resource, request.Action, request.Object)
			require.Equal(t, want && err == nil, got)
		}
	})
}
