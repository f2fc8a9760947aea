package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestArgoCDOffline(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "absent")
	const policy = "p, role:pay, applications, sync, prod/pay-*, allow\ng, payments, role:pay\n"
	for name, text := range map[string]string{
		"old.csv":   policy,
		"new.csv":   strings.Replace(policy, "pay-*", "*", 1),
		"bom.csv":   "\ufeff" + policy,
		"weak.yaml": "kind: ConfigMap\nmetadata: {name: e, labels: {guard.glowpod.dev/argocd-expectations: ''}}\ndata:\n  t: |\n    ann,payments,sync,app,pay-api,deny\n    ann,payments,sync,app,,deny",
		"empty.csv": "",
		"typo.csv":  "p, a, app, get, */*, allow",
		"odd.csv":   "p, \x1b[2Ja, pods, get, *, allow\ng, a, \x1b[2Ja",
		"cm.yaml":   "kind: ConfigMap\ndata: {scopes: '[email]', policy.default: 'role:readonly', policy.csv: 'g, a@example.com, role:admin'}",
		"pay.yaml":  "kind: AppProject\nmetadata: {name: pay}\nspec: {roles: [{name: ci, groups: [bots], policies: ['p, proj:pay:ci, applications, sync, pay/*, allow']}]}",
		"bad.yaml":  "kind: AppProject\nmetadata: {name: pay}\nspec: {roles: [{name: '-'}]}",
		"t.csv":     "subject,groups,action,resource,object,expect\nann,payments,sync,app,prod/pay-api,allow\nann,payments,sync,app,prod/shop,deny\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	for _, test := range []struct {
		args         string
		code         int
		out, errText string
	}{
		{"validate --policy-file old.csv", 0, "Policy is valid.\n", ""},
		{"validate --policy-file empty.csv", 0, "Policy is valid.\n", ""},
		{"validate --policy-file bom.csv", 1, "Policy is invalid: bom.csv:1: the line starts with a byte-order mark (BOM). Save the file as UTF-8 without one\n", ""},
		{"validate --policy-file bom.csv -q", 1, "", ""},
		{"validate --policy-file odd.csv", 0, "Policy is valid.\n", `Warning: odd.csv:1: the resource "pods" is unknown`},
		{"validate --policy-file odd.csv --fail-on-warning -q", 1, "", ""},
		{"validate --policy-file odd.csv --strict=false", 0, "Policy is valid.\n", ""},
		{"validate --policy-file old.csv --project-file bad.yaml", 1, "Policy is invalid: AppProject \"pay\", role \"-\": the name is invalid. Use letters and digits, with - or _ between them\n", ""},
		{"validate", 1, "", "give exactly one of --policy-file and --namespace"},
		{"validate --policy-file missing.csv", 1, "", "missing.csv: no such file"},
		{"can ann sync app prod/pay-api --policy-file - --group payments", 0, "Yes\n", ""},
		{"can ann sync app prod/pay-api --policy-file old.csv", 1, "No\n", ""},
		{"can ann get apps --policy-file old.csv --default-role role:readonly -q", 0, "", ""},
		{"can admin get accounts --policy-file old.csv", 0, "Yes\n", ""},
		{"can admin get app --policy-file old.csv --use-builtin-policy=false", 1, "No\n", ""},
		{"can x delete repo r --policy-file cm.yaml --claim email=a@example.com", 0, "Yes\n", ""},
		{"can x sync app pay/a --policy-file old.csv --project-file pay.yaml --group bots", 0, "Yes\n", ""},
		{"can a get app p/x --policy-file typo.csv", 1, "No\n", ""},
		{"can a get app p/x --policy-file typo.csv --strict=false", 0, "Yes\n", ""},
		{"can admin get apps p/x --policy-file typo.csv --strict=false", 0, "Yes\n", ""},
		{"can a get pods --policy-file odd.csv", 1, "", `"pods" is not a valid resource name`},
		{"can a get pods --policy-file odd.csv --strict=false --explain", 0,
			"Yes\nsubject \"a\": allowed\n  odd.csv:2: g, a, \\x1b[2Ja\n  odd.csv:1: p, \\x1b[2Ja, pods, get, *, allow\n", ""},
		{"can admin get app --policy-file bom.csv", 1, "", "bom.csv is no policy that Argo CD could load"},
		{"test --policy-file old.csv --table t.csv", 0, "2 passed, 0 failed\n", ""},
		{"test --policy-file new.csv --table t.csv", 1, "t.csv:3: \"ann\" in [\"payments\"] can \"sync applications prod/shop\", and should not\n1 passed, 1 failed\n", ""},
		{"test --policy-file old.csv --table weak.yaml", 0, "2 passed, 0 failed\n", "Warning: e/t:1: the object \"pay-api\" is a bare name, which Argo CD never asks about. Write PROJECT/NAME\nWarning: e/t:2: the object \"*/*\" is taken as one name"},
		{"validate --policy-file weak.yaml", 1, "Policy is invalid: weak.yaml: it holds the ConfigMap \"e\", which has no policy. Give the file with argocd-rbac-cm\n", ""},
		{"can a get app web --policy-file old.csv", 1, "No\n", "is a bare name"},
		{"can a get app --policy-file old.csv --default-role readonly", 1, "No\n", `the role "readonly" is undefined`},
		{"can a sync app prod/pay-a --policy-file old.csv --group payments,x", 1, "No\n", "Repeat --group"},
		{"test --policy-file old.csv --table old.csv", 2, "", "old.csv has no header"},
		{"diff old.csv - --exit-code", 0, "Nobody gains or loses anything.\n", ""},
		{"diff old.csv new.csv -o csv", 0, "who,change,actions,resource,object,except\npayments,gains,sync,applications,prod/*,prod/pay-*\n", ""},
		{"diff old.csv new.csv --exit-code -o name", 1, "payments\n", ""},
		{"diff old.csv bom.csv", 2, "", "bom.csv:1"},
	} {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(policy)
		assert.Equal(t, test.code, Run(t.Context(), streams, strings.Fields("argocd "+test.args)), test.args)
		assert.Equal(t, test.out, out.String(), test.args)
		assert.Contains(t, errOut.String(), test.errText, test.args)
		assert.Equal(t, test.errText == "", errOut.Len() == 0, "%s: %s", test.args, errOut)
	}
}
