package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPolicyThatArgoCDCannotLoadIsRefused(t *testing.T) {
	t.Parallel()
	a := shared(t).argoCD()
	editor := a.adminOf(a.home)
	refused(t, editor.Create(a.ctx, a.policy("g, ops, role:admin\np, ci, applications, sync, */*")),
		`[argocd-policy] Argo CD could not load ConfigMap "argocd-rbac-cm", which can lock out everyone, admin included. `+
			`policy.csv:2: the line has 5 fields. Give it the 6 of "p, subject, resource, action, object, effect".`)
	editor.create(a.configMap("other", "policy.csv", "anything"), a.policy("p, ci, applications, sync, web, allow"))
	require.Equal(t, []string{`policy.csv:1: the object "web" is a bare name, and never matches. Write PROJECT/NAME, or */NAME for every AppProject`}, editor.warned())
	require.ErrorContains(t, editor.Update(a.ctx, a.policy("", "policy.x.csv", "\ufeffg, a, b")), "policy.x.csv:1: the line starts with a byte-order mark")
	require.ErrorContains(t, editor.Update(a.ctx, a.policy("", "scopes", "groups")), `scopes: "groups" is no YAML list`)
	require.Empty(t, a.logged(func(l line) bool { return l.Namespace == a.home && l.Name == "other" }))

	require.NoError(t, editor.Update(a.ctx, a.policy("p, ci, logs, get, "+strings.Repeat("*a", 100)+", allow")))
	require.Contains(t, editor.warned()[0], "did not finish its check of Argo CD's permissions: policy.csv:1: the policy is too complex")
}

func TestAnInvalidAppProjectRoleIsRefused(t *testing.T) {
	t.Parallel()
	a := shared(t).argoCD()
	const roles = `spec: {roles: [{name: ci, policies: [%q]}]}`
	refused(t, a.put("AppProject", "pay", fmt.Sprintf(roles, "p, proj:pay:ci, applications, sync, */*, allow")),
		`[argocd-policy] Argo CD's own API would refuse these roles. AppProject "pay", role "ci": the policy "p, proj:pay:ci, applications, sync, */*, allow" `+
			`must have the object pay/NAME or pay/NAMESPACE/NAME, written with letters, digits and _-.*.`)
	require.NoError(t, a.put("AppProject", "pay", fmt.Sprintf(roles, "p, proj:pay:ci, applications, sync, pay/*, allow")))
	require.Empty(t, a.warned())

	a.create(a.policy(""), a.expectations("proj:pay:ci,,sync,applications,pay/api,allow"))
	refusedBy(t, a.put("AppProject", "pay", fmt.Sprintf(roles, "p, proj:pay:ci, applications, sync, pay/web, allow")), "argocd-expectations")
}

func TestBothIncidentsAreRefused(t *testing.T) {
	t.Parallel()
	a := shared(t).argoCD()
	policy := func(ci, payments string) string {
		return fmt.Sprintf("p, ci, applications, sync, %s, allow\np, role:pay, applications, sync, %s, allow\ng, payments, role:pay", ci, payments)
	}
	const rows = "ci,,sync,applications,prod/shop-web,allow\nann,payments,sync,applications,prod/shop-web,%s\nann,payments,sync,applications,prod/pay-api,allow\n"
	require.NoError(t, a.sync("argocd", a.policy(policy("prod/*", "prod/pay-*"))))
	a.create(a.expectations(fmt.Sprintf(rows, "deny")))
	require.Empty(t, a.warned())

	// A table in another namespace has no say.
	elsewhere := a.expectations("ci,,sync,applications,qa/x,deny")
	elsewhere.Namespace = a.plainNamespace()
	a.create(elsewhere)
	require.Contains(t, a.warned()[0], "this table guards nothing yet")
	require.NoError(t, a.apply("argocd", a.policy(policy("*/*", "prod/pay-*"))))

	require.ErrorContains(t, a.sync("argocd", a.policy(policy("prod/*", "prod/*"))),
		`[argocd-expectations] This change breaks what is expected of Argo CD. expected/ci.csv:3: "ann" in ["payments"] can "sync applications prod/shop-web", and should not. If that is meant, change those rows first.`)
	require.ErrorContains(t, a.sync("argocd", a.policy(policy("prod/pay-*", "prod/pay-*"))), `expected/ci.csv:2: "ci" cannot "sync applications prod/shop-web", and should.`)

	// The table changes first, and a row that fails already blocks nothing.
	require.NoError(t, a.Update(a.ctx, a.expectations(fmt.Sprintf(rows, "allow"))))
	require.Contains(t, a.warned()[0], "this expectation fails now: expected/ci.csv:3")
	require.NoError(t, a.Update(a.ctx, a.policy(policy("prod/*", "prod/pay-*"))))
	require.Contains(t, a.warned()[0], "this expectation failed before too: expected/ci.csv:3")
	require.NoError(t, a.Update(a.ctx, a.policy(policy("prod/*", "prod/*"))))
	require.Empty(t, a.warned())

	require.ErrorContains(t, a.Update(a.ctx, a.expectations("ci,,sync,applications,prod/a,maybe")), `expected/ci.csv:2: expect is "maybe"`)
}

func TestArgoCDGaps(t *testing.T) {
	t.Parallel()
	a := shared(t).argoCD()
	pay, payNamespaces := a.project(2)
	shop, shopNamespaces := a.project(1)
	a.create(member(pay, payNamespaces[0], "oidc:ann", "edit"), member(pay, payNamespaces[0], "oidc:rex", "view"),
		a.configMap("argocd-cm", "admin.enabled", "false"), a.policy(`
			p, role:pay, applications, sync, prod/*, allow
			g, ann, role:pay
			g, rex, role:pay
			p, ci, applications, create, dev/*, allow
			p, frozen, applications, *, prod/*, allow
			p, frozen, applications, *, */*, deny
			g, auditors, role:readonly`))
	a.appProject("prod", "", payNamespaces[1], shopNamespaces[0])
	a.appProject("dev", `roles: [{name: bot, policies: ["p, proj:dev:bot, applications, update, dev/pay-dev, allow"]}]`, payNamespaces[0])
	a.application("pay-dev", "dev", payNamespaces[0], "", "")
	a.application("pay", "prod", payNamespaces[1], "", "")
	a.application("shop", "prod", shopNamespaces[0], "", "")

	var gaps struct {
		Outsiders []struct {
			Project, Who, Can string
			Namespaces        []string
		}
		AppProjects []struct {
			AppProject string
			Projects   []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(a.kubectl("", "glowpod", "argocd", "gaps", "-n", a.home, "--subject-prefix=oidc:", "-ojson")), &gaps))
	var got []string
	for _, o := range gaps.Outsiders {
		got = append(got, strings.Join(append([]string{o.Project, o.Who, o.Can}, o.Namespaces...), ", "))
	}
	require.ElementsMatch(t, []string{
		pay + ", ci, create applications dev/*, " + payNamespaces[0],
		pay + ", proj:dev:bot, update applications dev/pay-dev, " + payNamespaces[0],
		pay + ", rex, sync applications prod/pay, " + payNamespaces[1],
		shop + ", ann, sync applications prod/shop, " + shopNamespaces[0],
		shop + ", rex, sync applications prod/shop, " + shopNamespaces[0],
	}, got)
	require.Len(t, gaps.AppProjects, 1)
	require.Equal(t, a.home+"/prod", gaps.AppProjects[0].AppProject)
	require.ElementsMatch(t, []string{pay, shop}, gaps.AppProjects[0].Projects)

	require.Equal(t, "Yes\n", a.kubectl("", "glowpod", "argocd", "can", "proj:dev:bot", "update", "app", "dev/pay-dev", "-n", a.home))
	_, err := a.cluster.Kubectl(a.ctx, "", "glowpod", "argocd", "gaps", "--as=stranger")
	require.ErrorContains(t, err, `User "stranger" cannot list resource "appprojects"`)
}
