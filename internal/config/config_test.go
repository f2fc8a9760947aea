package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const clean = `namespace: glowpod-system
serviceAccount: glowpod-guard
mode: enforce
shareableRoles: [view]
podSecurity:
  enforce: baseline
network:
  platformNamespaces: [keda]
  podCIDRs: [198.51.100.0/24]
  logStore: {enabled: true, namespace: logging, podSelector: {matchLabels: {app: loki}}, allowFromNamespaces: [grafana]}
  metadata:
    blockedCIDRs: [192.0.2.0/24]
    exceptions: [{cidrs: [192.0.2.1/32], protocols: [TCP], port: 80}]
`

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path, "")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := load(t, clean)
	require.NoError(t, err)
	require.Equal(t, []string{"192.0.2.0/24"}, want.Network.Metadata.BlockedCIDRs)
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "# note\n\n---\n" + clean + "\n---\n"} {
		got, err := load(t, text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestEachBadValueIsNamed(t *testing.T) {
	for _, test := range []struct{ good, bad, want string }{
		{"mode: enforce", "mode: warn", `mode: Unsupported value: "warn"`},
		{"mode: enforce", "mode: audit\nselfService: {groups: [devs]}", "selfService.groups: Forbidden: needs mode enforce"},
		{"[view]", "[view, cluster-admin]", `shareableRoles[1]: Invalid value: "cluster-admin"`},
		{"enforce:", "enfroce:", `unknown field "enfroce"`},
		{"baseline", "strict", `podSecurity.enforce: Unsupported value: "strict": supported values: "privileged", "baseline", "restricted"`},
		{"[keda]", "[Keda]", `network.platformNamespaces[0]: Invalid value: "Keda"`},
		{"192.0.2.0/24", "192.0.2.1/24", `network.metadata.blockedCIDRs[0]: Invalid value: "192.0.2.1/24"`},
		{"192.0.2.0/24", "0.0.0.0/0", "must be narrower than all addresses"},
		{"[192.0.2.1/32]", "[]", "network.metadata.exceptions[0].cidrs: Required value"},
		{"198.51.100.0/24", "pods", `network.podCIDRs[0]: Invalid value: "pods"`},
		{"namespace: logging", "namespace: ''", `network.logStore.namespace: Invalid value: ""`},
		{"app: loki", "app: a b", `network.logStore.podSelector.matchLabels: Invalid value: "a b"`},
		{"[grafana]", "[grafana.io]", `network.logStore.allowFromNamespaces[0]: Invalid value: "grafana.io"`},
		{"[TCP]", "[]", "network.metadata.exceptions[0].protocols: Required value"},
		{"[TCP]", "[tcp]", `network.metadata.exceptions[0].protocols[0]: Unsupported value: "tcp"`},
		{", port: 80", "", "network.metadata.exceptions[0].port: Invalid value: 0"},
	} {
		_, err := load(t, strings.Replace(clean, test.good, test.bad, 1))
		require.ErrorContains(t, err, test.want)
	}
}
