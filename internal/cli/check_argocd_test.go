package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheckJudgesArgoCDsObjects(t *testing.T) {
	t.Parallel()
	configMap := func(metadata, key, text string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: {%s: %q}}", metadata, key, text)
	}
	policy := func(text string) string { return configMap("name: argocd-rbac-cm", "policy.csv", text) }
	table := configMap("name: expected, labels: {guard.glowpod.dev/argocd-expectations: ''}", "rows.csv", "subject,groups,action,resource,object,expect\nci,,sync,applications,shop/web,allow\n")
	appProject := func(line string) string {
		return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: shop}, spec: {roles: [{name: ci, policies: [%q]}]}}", line)
	}
	for _, test := range []struct {
		input, flag string
		code        int
		want        string
	}{
		{policy("p, ci, applications"), "-q", 1, "refused: ConfigMap argocd-rbac-cm: [argocd-policy] Argo CD could not load"},
		{policy("p, ci, applications"), "--set=argocd.checkPolicies=false", 0, "1 read, 0 judged"},
		{configMap("name: other", "policy.csv", "p, ci"), "-q", 0, "1 read, 0 judged"},
		{appProject("p, proj:other:ci, applications, sync, shop/*, allow"), "-q", 1, "refused: AppProject shop: [argocd-policy]"},
		{appProject("p, proj:shop:ci, applications, sync, shop/*, allow"), "-q", 0, "1 judged, 0 refused"},
		{documents(table, policy("p, ci, applications, get, shop/*, allow")), "-n=argocd", 0, "<stdin>:1: warning: ConfigMap argocd/expected: this expectation fails now"},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-rbac-cm}, data: [a]}", "-q", 1, "[schema]"},
	} {
		code, out, errOut := runCheck(t, test.input, test.flag)
		require.Equal(t, test.code, code, out+errOut)
		require.Contains(t, out, test.want)
	}
	_, out, _ := runCheck(t, documents(table, policy("p, ci, applications, sync, shop/*, allow")))
	require.NotContains(t, out, "warning")
}
