package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const clean = `# A note
---
apiVersion: v1
kind: Namespace
metadata: {name: a}
--- # another

# Source: shop/templates/list.yaml
apiVersion: v1
kind: List
items:
  - &b
    apiVersion: v1
    kind: Namespace
    metadata: {name: b}
  - {<<: *b, kind: Pod}
---
---
kind: RoleBindingList
apiVersion: rbac.authorization.k8s.io/v1
items:
- metadata: {name: c}
`

func places(t *testing.T, objects []Object, err error) (described []string) {
	t.Helper()
	require.NoError(t, err)
	for _, object := range objects {
		described = append(described, strings.TrimSpace(fmt.Sprintf("%s:%d %s %s", filepath.Base(object.File), object.Line, object.Kind, object.Template)))
	}
	return described
}

func read(text string) ([]Object, error) { return Read([]string{Stdin}, strings.NewReader(text), nil) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	want, err := read(clean)
	require.Equal(t, []string{
		"<stdin>:3 Namespace", "<stdin>:12 Namespace shop/templates/list.yaml", "<stdin>:16 Pod shop/templates/list.yaml", "<stdin>:22 RoleBinding",
	}, places(t, want, err))
	for name, text := range map[string]string{
		"BOM":                "\ufeff" + clean,
		"BOM from cat":       strings.ReplaceAll(clean, "\n---", "\n\ufeff---"),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"PowerShell's UTF16": utf16,
		"no last line end":   strings.TrimSpace(clean),
		"last separator":     clean + "---\n# the end",
		"end marker":         clean + "...\n",
	} {
		got, err := read(text)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestJSON(t *testing.T) {
	objects, err := read("\n{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"x\":\"\\ud83d\\ude00\"}\n{\n\t\"apiVersion\": \"v1\", \"kind\": \"List\",\n\t\"items\": [\n" +
		"\t\t{\"apiVersion\":\"v1\",\"kind\":\"Namespace\"}\n]}\n---\n{apiVersion: v1, kind: Secret}\n")
	require.Equal(t, []string{"<stdin>:2 Pod", "<stdin>:6 Namespace", "<stdin>:9 Secret"}, places(t, objects, err))
}

func TestUnreadableInputNamesItsLine(t *testing.T) {
	const first = "apiVersion: v1\nkind: Pod\n---\n"
	for text, want := range map[string]string{
		"kind: Pod\n\tname: a\n":                       "<stdin>:5: not valid YAML: found a tab character",
		"kind: Pod\n":                                  "<stdin>:4: not a Kubernetes object, which has an apiVersion and a kind",
		"apiVersion: v1\nkind: Namespace.\n":           `<stdin>:4: "Namespace." is no kind`,
		"metadata:\n\tname: a\n":                       "indent with spaces, not tabs",
		"apiVersion:\u00a0v1\nkind: Pod\n":             "replace each no-break space",
		"just words\n":                                 "<stdin>:4: not a Kubernetes object",
		"[1]\n":                                        "<stdin>:4: not a Kubernetes object",
		"apiVersion: v1\nkind: List\nitems:\n- a: b":   "<stdin>:7: not a Kubernetes object",
		"{{- if .Values.on }}\nkind: Pod\n":            "if this is a template, pipe `helm template` into -f -",
		"apiVersion: v1\nkind: Pod\n...\nkind: Secret": "not valid YAML",
		`{"apiVersion":"v1","kind":"Pod"}` + "\n{":     "<stdin>:5: not valid JSON",
		"a: b\n--- c: d\n":                             "put --- on a line of its own",
	} {
		_, err := read(first + text)
		require.ErrorContains(t, err, want, text)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestInputPastTheLimitIsRefused(t *testing.T) {
	_, err := Read([]string{Stdin}, io.Reader(endless{}), nil)
	require.EqualError(t, err, "<stdin> is larger than 128 MiB; split it into several files")

	bomb := []byte("a0: &a0 [x, x]\n")
	for i := 1; i < 40; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	_, err = read(string(bomb))
	require.ErrorContains(t, err, "excessive aliasing")
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	const pod = "apiVersion: v1\nkind: Pod\n"
	twice := write("a.yaml", pod)
	write("sub/b.YML", pod)
	write("sub/values.yaml", "replicas: 1")
	write("sub/Chart.yaml", "apiVersion: v2\nname: shop")
	write(".github/c.yaml", pod)
	named := write("d.txt", pod)
	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "sub", "loop")))

	blank := write("e.yaml", "\n")
	var blanks []string
	objects, err := Read([]string{dir, twice, named}, nil, func(file string) { blanks = append(blanks, file) })
	require.Equal(t, []string{"a.yaml:1 Pod", "b.YML:1 Pod", "d.txt:1 Pod"}, places(t, objects, err))
	require.Equal(t, []string{blank}, blanks)

	write("sub/typo.yaml", "apiversion: v1\nkind: Namespace\nmetadata: {name: a}")
	_, err = Read([]string{dir, filepath.Join(dir, "missing")}, nil, func(string) {})
	require.ErrorContains(t, err, "typo.yaml:1: not a Kubernetes object")
	require.ErrorContains(t, err, "missing: no such file")
}
