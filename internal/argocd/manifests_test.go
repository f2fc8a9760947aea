package argocd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPolicyFiles(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-rbac-cm}\ndata:\n  policy.csv: |\n    g, ann, role:admin\n"
	for name, text := range map[string]string{
		"CSV":                    "g, ann, role:admin",
		"CSV that is YAML too":   "# data: x\ng, Team: A, role:admin\ng, ann, role:admin # kind: y\ng, ann, role:admin",
		"ConfigMap":              configMap,
		"BOM, CRLF and comments": "\ufeff# note\r\n" + strings.ReplaceAll(configMap, "\n", "\r\n"),
		"among others":           "---\n---\n# empty\n---\nkind: ConfigMap\nmetadata: {name: argocd-cm}\ndata: {a: 1}\n---\n" + configMap + "---\nkind: Secret\ndata: {}\n",
		"only its data":          "data: {policy.csv: 'g, ann, role:admin'}",
		"a List in JSON":         `{"kind": "List", "items": [{"kind": "ConfigMap", "data": {"policy.csv": "g, ann, role:admin"}}]}`,
	} {
		s, err := ParseSource("f", []byte(text))
		require.NoError(t, err, name)
		assert.True(t, load(t, s).Allows(question("ann sync app a/b")), name)
	}
	for text, want := range map[string]string{
		"kind: Secret": "f: it must hold one ConfigMap argocd-rbac-cm, and holds 0",
		"kind: ConfigMap\nmetadata: {name: argocd-cm}\ndata: {url: x}": `f: it holds the ConfigMap "argocd-cm", which has no policy`,
		"kind: ConfigMap\npolicy.csv: x":                               "f: policy.csv is outside `data`",
		configMap + "  scopes: [mail]":                                 "f: each value under `data` must be a string",
		configMap + "\tx":                                              "line 7",
	} {
		_, err := ParseSource("f", []byte(text))
		require.ErrorContains(t, err, want)
	}
	_, err := ParseProjects("f", []byte(configMap))
	require.EqualError(t, err, "f holds no AppProject")
}
