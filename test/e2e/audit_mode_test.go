package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAuditMode(t *testing.T) {
	t.Parallel()
	e := private(t)
	e.create(namespace("shop-a", "shop"), namespace("shop-b", "shop"))
	earned := fmt.Sprintf(`{"user":"admin","project":"shop","cluster":%q}`, get(e, namespace("kube-system", "")).UID)
	source := annotated(sharedBinding("shop-a", "ci", "edit", user("ci")), stamp, earned)
	e.create(source) // as an enforcing guard would have left it
	e.install("mode=audit")
	local := e.adminOf("shop-a")
	warnedOf := func(p *person, prefix string) {
		t.Helper()
		require.Contains(t, "\n"+strings.Join(p.warned(), "\n"), "\n"+prefix)
	}

	local.create(binding("shop-a", "glowpod-project-shop-bob", "edit", user("bob")))
	warnedOf(local, "would refuse: [binding-name] ")
	eventually(t, 1, func() int {
		return len(e.logged(func(l line) bool { return l.User == local.name && l.Decision == "denied" }))
	})

	grant := member("shop", "shop-a", "bob", "edit")
	e.create(grant)
	warnedOf(e.person, "would patch: [binding-shape] Added ")
	require.Empty(t, grant.Labels)
	joined := namespace("shop-c", "shop")
	e.create(joined, pod("shop-c"), settings("shop", "prod"))
	require.False(t, hasGuardMarks(joined))

	withheld := func(msg, namespace string) func() int {
		return func() int {
			return len(e.logged(func(l line) bool { return l.Msg == "would change "+msg && l.Namespace == namespace }))
		}
	}
	eventually(t, 2, withheld("policy", "shop-c"))
	eventually(t, 1, withheld("access", "shop-b"))
	eventually(t, 1, withheld("namespace", "shop-prod"))
	consistently(t, []string(nil), pastGrace, func() []string { return append(e.contents("shop-b"), e.contents("shop-c")...) })
	require.False(t, e.exists(namespace("shop-prod", "")))
	require.Empty(t, get(e, settings("shop")).Status)

	local.create(teamPolicy(t, "shop-a", "open", admitsAll))
	warnedOf(local, "would refuse: [widen] ")
	e.create(namespace("shop-e", ""), teamPolicy(t, "shop-e", "open", admitsAll))
	e.move("shop-e", "shop")
	warnedOf(e.person, "would refuse: [widen] ")

	forged := annotated(sharedBinding("shop-a", "forged", "admin", user("mallory")), stamp, earned)
	local.create(forged)
	require.NotContains(t, forged.Annotations, stamp)
	require.NoError(t, local.merge(source, setting("annotations", "example.com/note", "a")))
	require.Contains(t, source.Annotations, stamp)
	require.NoError(t, e.as("another admin", "system:masters").merge(source, `{"subjects":[{"kind":"User","name":"ci"},{"kind":"User","name":"cd"}]}`))
	require.Contains(t, source.Annotations, stamp)
	require.NoError(t, local.merge(source, `{"subjects":[{"kind":"User","name":"ci"},{"kind":"User","name":"mallory"}]}`))
	warnedOf(local, "[managed] Removed a mark")
	require.NotContains(t, source.Annotations, stamp)

	e.cluster.Guard.Kill()
	e.create(namespace("shop-d", "shop"), member("shop", "shop-a", "eve", "view"))
	require.ErrorContains(t, local.merge(forged, setting("annotations", stamp, earned)), "failed calling webhook")
}
