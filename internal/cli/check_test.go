package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"glowpod.dev/guard/internal/check"
	"glowpod.dev/guard/internal/project"
)

func runCheck(t testing.TB, input string, flags ...string) (code int, out, errOut string) {
	streams, in, stdout, stderr := genericiooptions.NewTestIOStreams()
	in.WriteString(input)
	code = Run(t.Context(), streams, append([]string{"check", "--kubeconfig=/none", "-f-"}, flags...))
	return code, stdout.String(), stderr.String()
}

// Each of these documents is one line, so that the nth begins on line 2n-1.
func documents(all ...string) string { return strings.Join(all, "\n---\n") }

func namespaceText(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

func shopProject(spec string) string {
	return fmt.Sprintf("{apiVersion: guard.glowpod.dev/v1alpha1, kind: Project, metadata: {name: shop}, spec: {%s}}", spec)
}

func bindingText(metadata, role, user string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {%s}, roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %s}]}", metadata, role, user)
}

func policyText(metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {%s}, spec: {podSelector: {}, %s}}", metadata, spec)
}

func TestCheckVerdicts(t *testing.T) {
	const inShop, bob = "hub.glowpod.dev/project: shop", "name: glowpod-project-shop-HASH"
	shop := namespaceText("shop-a", inShop)
	allowAll := policyText("name: all, namespace: shop-a", "ingress: [{}]")
	fromWeb := policyText("name: web, namespace: shop-a", "ingress: [{from: [{namespaceSelector: {matchLabels: {hub.glowpod.dev/project: web}}}]}]")
	sharesAdmin := bindingText("name: ci, namespace: shop-a, labels: {guard.glowpod.dev/share: project}", "cluster-admin", "ci")
	// want is for the first document. The others are its surroundings.
	for name, test := range map[string]struct {
		input, flags, want string
	}{
		"a namespace joins":                {shop, "", "patched pod-security, undecided found"},
		"a plain namespace":                {namespaceText("a", ""), "", ""},
		"a protected namespace":            {namespaceText("keda", inShop), "", "refused protected"},
		"the guard's own namespace":        {namespaceText("guard", inShop), "--guard-namespace=guard", "refused protected"},
		"no longer protected":              {namespaceText("traefik", ""), "--set=network.platformNamespaces={keda}", ""},
		"a claimed name":                   {documents(namespaceText("shop-x", ""), shopProject("claimPrefix: true")), "", "patched join, patched pod-security, warning"},
		"a member before their namespace":  {documents(bindingText(bob+", namespace: shop-a", "edit", "bob"), shop), "", "patched binding-shape, undecided grant"},
		"a member in an environment":       {documents(bindingText(bob+", namespace: shop-dev", "edit", "bob"), shopProject("environments: [dev]")), "", "patched binding-shape, undecided grant"},
		"a member in no project":           {documents(bindingText(bob+", namespace: a", "edit", "bob"), namespaceText("a", "")), "", "refused binding-name"},
		"a member in an unknown namespace": {bindingText(bob, "edit", "bob"), "", "undecided binding-name, patched binding-shape, undecided grant"},
		"a member of another project":      {bindingText(bob, "edit", "bob"), "--project=web", "refused binding-name"},
		"a wrong hash, wherever it goes":   {bindingText(bob, "edit", "ann"), "", "refused binding-name"},
		"an ordinary binding":              {bindingText("name: ci", "cluster-admin", "ci"), "", ""},
		"an unshareable role":              {documents(sharesAdmin, shop), "", "refused binding-shape"},
		"the same, in no known namespace":  {sharesAdmin, "", "undecided binding-shape"},
		"a policy that opens":              {documents(allowAll, shop), "", "refused widen"},
		"the same, by --project":           {policyText("name: all", "ingress: [{}]"), "--project=shop", "refused widen"},
		"the same, by -n":                  {documents(policyText("name: all", "ingress: [{}]"), shop), "-n=shop-a", "refused widen"},
		"the same, in a platform one":      {policyText("name: all, namespace: keda", "ingress: [{}]"), "--project=shop", ""},
		"the same, with no project known":  {allowAll, "", "undecided widen"},
		"the same, in an open project":     {documents(allowAll, shop, shopProject("network: {isolation: None}")), "", ""},
		"the same, with a reason":          {documents(policyText("name: all, namespace: shop-a, annotations: {guard.glowpod.dev/opens: why}", "ingress: [{}]"), shop), "", "undecided widen, warning"},
		"a guest's pods":                   {documents(fromWeb, shop, shopProject("network: {allowFromProjects: [web]}")), "", "warning"},
		"a guest that comes later":         {documents(shopProject("network: {allowFromProjects: [web]}"), namespaceText("w", "hub.glowpod.dev/project: web")), "", ""},
		"a guest that never comes":         {shopProject("network: {allowFromProjects: [web]}"), "", "warning"},
		"a bad range":                      {shopProject("network: {allowFromCIDRs: [10.0.0.0/33]}"), "", "refused schema"},
		"a long environment":               {shopProject("environments: [" + strings.Repeat("a", 60) + "]"), "", "refused schema"},
		"an unknown field":                 {shopProject("environment: [a]"), "", "refused schema"},
		"a label that YAML reads as true":  {namespaceText("a", "hub.glowpod.dev/project: yes"), "", "refused schema"},
		"a plural kind":                    {strings.Replace(allowAll, "NetworkPolicy", "NetworkPolicies", 1), "", "refused schema"},
		"an unknown kind of RBAC's":        {strings.Replace(sharesAdmin, "RoleBinding", "RoleBindng", 1), "", "refused schema"},
		"a misspelt group":                 {strings.Replace(shopProject(""), "glowpod.dev", "glowpod.io", 1), "", "refused schema"},
		"a Role":                           {strings.Replace(sharesAdmin, "RoleBinding", "Role", 1), "", ""},
		"a chart's own namespace":          {documents(allowAll, namespaceText("shop-a", "")), "--project=shop", "refused widen"},
		"one that opts out":                {documents(allowAll, namespaceText("shop-a", `hub.glowpod.dev/project: ""`)), "--project=shop", ""},
		"a misspelt kind":                  {strings.Replace(shop, "Namespace", "NameSpace", 1), "", "refused schema"},
		"another tool's kind of that name": {strings.Replace(allowAll, "networking.k8s.io/v1", "projectcalico.org/v3", 1), "--project=shop", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			input := strings.ReplaceAll(test.input, "HASH", project.Subject{Kind: "User", Name: "bob"}.Hash())
			code, out, errOut := runCheck(t, input, append(strings.Fields(test.flags), "-ojson")...)
			var report check.Report
			require.NoError(t, json.Unmarshal([]byte(out), &report), errOut)
			var got []string
			for _, finding := range report.Findings {
				if finding.Line == 1 {
					got = append(got, strings.TrimSpace(fmt.Sprint(finding.Verdict, " ", finding.Rule)))
				}
			}
			require.Equal(t, test.want, strings.Join(got, ", "), out)
			require.Equal(t, strings.Count(test.want, "refused"), code)
		})
	}
}

func TestCheckText(t *testing.T) {
	t.Parallel()
	input := documents(namespaceText("a", ""), namespaceText("a", "hub.glowpod.dev/project: Shop"),
		"# Source: shop/templates/\x1b[2J.yaml\n"+namespaceText("kube-x", "hub.glowpod.dev/project: shop"), "{apiVersion: v1, kind: Pod}")
	code, out, _ := runCheck(t, input)
	require.Equal(t, 1, code)
	require.Equal(t, `<stdin>:3: warning: Namespace a: it is also defined at <stdin>:1
<stdin>:3: refused: Namespace a: [join] "Shop" cannot be a project's name. Set hub.glowpod.dev/project to at most 63 lower-case letters, digits and inner hyphens.
<stdin>:6: refused: Namespace kube-x (shop/templates/\x1b[2J.yaml): [protected] Namespace "kube-x" belongs to the platform, and cannot be in project "shop". Use another namespace.
Objects: 4 read, 3 judged, 2 refused, 0 patched, 0 undecided without a cluster.
`, out)
	_, quiet, _ := runCheck(t, input, "-q")
	require.Equal(t, out[strings.Index(out, "\n")+1:], quiet)
}

func TestCheckGivesTheRightNameWithoutTheNamespace(t *testing.T) {
	t.Parallel()
	_, out, _ := runCheck(t, bindingText("name: glowpod-project-my-shop-bob", "edit", "bob"))
	require.Contains(t, out, `must be named "`+project.BindingName("my-shop", project.Subject{Kind: "User", Name: "bob"}))
}

func TestCheckExplainsWhatItCannotDecide(t *testing.T) {
	t.Parallel()
	_, out, _ := runCheck(t, documents(namespaceText("a", "hub.glowpod.dev/project: shop"), policyText("name: all", "ingress: [{}]")), "--explain")
	require.Contains(t, out, "[found] Depends on the writer's rights.\n  Without them: There is no project \"shop\"")
	require.Contains(t, out, `{"hub.glowpod.dev/project":"<project>"}`)
}

func TestCheckTakesTheChartsValues(t *testing.T) {
	t.Parallel()
	values := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(values, []byte("\ufeffpodSecurity:\r\n  enforce: restricted\r\n"), 0o600))
	shop := namespaceText("a", "hub.glowpod.dev/project: shop")
	_, out, _ := runCheck(t, shop)
	require.Contains(t, out, "Added pod-security.kubernetes.io/enforce=baseline.")
	_, out, _ = runCheck(t, shop, "--values", values)
	require.Contains(t, out, "Added pod-security.kubernetes.io/enforce=restricted.")
}

func TestCheckExitsTwoWhenItCannotJudge(t *testing.T) {
	t.Parallel()
	fine := namespaceText("a", "")
	for _, test := range []struct{ input, flag, want string }{
		{"", "-q", "holds no Kubernetes object"},
		{"a: [", "-q", "not valid YAML"},
		{fine, "-f=missing.yaml", "missing.yaml: no such file"},
		{fine, "--values=missing.yaml", "reading --values"},
		{fine, "--set=podSecurity.enforce=strict", "enforce"},
		{fine, "--project=Shop", "--project: "},
		{fine, "--unknown", "unknown flag"},
	} {
		code, out, errOut := runCheck(t, test.input, test.flag)
		require.Equal(t, 2, code)
		require.Empty(t, out)
		require.Contains(t, errOut, test.want)
	}
}

// BenchmarkCheck has projects of ten namespaces and ten members, and a policy in each namespace.
func BenchmarkCheck(b *testing.B) {
	for _, projects := range []int{1, 100} {
		var input []string
		for i := range projects * 10 {
			name, namespace, user := fmt.Sprint("p", i/10), fmt.Sprint("n", i), project.Subject{Kind: "User", Name: fmt.Sprint("u", i)}
			input = append(input, namespaceText(namespace, "hub.glowpod.dev/project: "+name),
				bindingText("name: "+project.BindingName(name, user)+", namespace: "+namespace, "edit", user.Name),
				policyText("name: own, namespace: "+namespace, "ingress: [{from: [{podSelector: {}}]}]"))
		}
		b.Run(fmt.Sprint(len(input), " objects"), func(b *testing.B) {
			for b.Loop() {
				code, _, errOut := runCheck(b, documents(input...))
				require.Zero(b, code, errOut)
			}
		})
	}
}
