package argocd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiff(t *testing.T) {
	const ci = "g, ci, role:deploy\np, role:deploy, applications, sync, "
	bot := func(object string, groups ...string) AppProject {
		return withRoles("pay", Role{Name: "bot", Groups: groups, Policies: []string{"p, proj:pay:bot, applications, sync, " + object + ", allow"}})
	}
	for name, test := range map[string]struct {
		before, after Source
		want          []string
	}{
		"narrowed":     {source(ci + "prod/*, allow"), source(ci + "prod/pay-*, allow"), []string{"ci loses [sync] applications prod/* [prod/pay-*]"}},
		"widened":      {source(ci + "prod/pay, allow"), source(ci + `"prod/{pay,shop}", allow`), []string{"ci gains [sync] applications prod/shop []"}},
		"rewritten":    {source(ci + "*, allow"), source("# same\np, role:x, applications, sync, */*, allow\ng, ci, role:x"), nil},
		"a deny goes":  {source(ci + "*/web, allow\np, ci, *, *, prod/*, deny"), source(ci + "*/web, allow"), []string{"ci gains [sync] applications prod/web []"}},
		"the default":  {source("p, role:x, projects, *, *, allow\ng, a, role:y"), source("p, role:x, projects, *, *, allow\ng, a, role:y", defaultKey, "role:x"), []string{"(anyone) gains [create delete get update] projects * []"}},
		"last g line":  {source("p, a, logs, get, */*, allow\ng, a, x"), source("p, a, logs, get, */*, allow"), []string{"a groups loses [get] logs */* []"}},
		"scopes":       {source(ci + "p/a, allow"), source(ci+"p/a, allow", scopesKey, "[email]"), []string{"ci email gains [sync] applications p/a []", "ci groups loses [sync] applications p/a []"}},
		"anchored":     {source(ci+"^p/web, allow", matchModeKey, "regex"), source(ci+"^p/web$, allow", matchModeKey, "regex"), []string{"ci loses [sync] applications p/web* [p/web]"}},
		"project role": {source("").with(bot("pay/*")), source("").with(bot("pay/api", "ops")), []string{"ops gains [sync] applications pay/api []", "ops gains [get] projects pay []", "proj:pay:bot loses [sync] applications pay/* [pay/api]"}},
	} {
		var got []string
		for _, c := range Diff(load(t, test.before), load(t, test.after)) {
			got = append(got, fmt.Sprintln(strings.TrimSpace(c.Who+" "+c.Claim), map[bool]string{true: "gains", false: "loses"}[c.Gains], c.Actions, c.Resource, c.Object, c.Except))
			got[len(got)-1] = strings.TrimSpace(got[len(got)-1])
		}
		assert.Equal(t, test.want, got, name)
	}
}

func TestDiffCoversEveryChangedVerdict(t *testing.T) {
	const objects = `*/* prod/* */web {prod,dev}/db prod/w* */*b dev/web`
	d, changed := dice{rand.New(rand.NewPCG(3, 4))}, 0
	for range 100 {
		lines := d.lines(10, objects)
		was := strings.Join(lines, "\n")
		lines[d.IntN(len(lines))] = d.line(objects)
		before, after := load(t, source(was)), load(t, source(strings.Join(lines, "\n")))
		changes := Diff(before, after)
		for _, text := range product(product([]string{"ann", "bob", "x+devs", "x+ops"}, []string{" get app ", " sync app ", " get logs "}), []string{"prod/web", "prod/db", "dev/web", "qa/api", "prod/x"}) {
			caller, request := question(text)
			if is := after.Allows(caller, request); is != before.Allows(caller, request) {
				changed++
				require.True(t, slices.ContainsFunc(changes, func(c Change) bool {
					return strings.Contains(text, c.Who+" ") && c.Gains == is && c.Resource == request.Resource && slices.Contains(c.Actions, request.Action) && globMatches(c.Object, request.Object)
				}), "%s is not in %v, from\n%s\nto\n%s", text, changes, was, strings.Join(lines, "\n"))
			}
		}
	}
	require.Greater(t, changed, 200)
}
