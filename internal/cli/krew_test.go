package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestTheKrewManifestNamesEachArchive(t *testing.T) {
	dist := t.TempDir()
	manifestOf := func(sums string) ([]byte, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dist, "SHA256SUMS"), []byte(sums), 0o600))
		return exec.CommandContext(t.Context(), "../../tools/krew.sh", "https://example.com/v1/", dist).CombinedOutput()
	}
	out, err := manifestOf("01  glowpod-guard_1.2.3_linux_arm64.tar.gz\n02  glowpod-guard_1.2.3_windows_386.tar.gz\n03  glowpod-guard-1.2.3.tgz\n")
	require.NoError(t, err)
	type platform struct {
		Selector         metav1.LabelSelector
		URI, Sha256, Bin string
	}
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []platform
		}
	}
	require.NoError(t, yaml.Unmarshal(out, &manifest))
	on := func(os, arch string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{"os": os, "arch": arch}}
	}
	require.Equal(t, "v1.2.3", manifest.Spec.Version)
	require.Equal(t, []platform{
		{on("linux", "arm64"), "https://example.com/v1/glowpod-guard_1.2.3_linux_arm64.tar.gz", "01", "kubectl-glowpod"},
		{on("windows", "386"), "https://example.com/v1/glowpod-guard_1.2.3_windows_386.tar.gz", "02", "kubectl-glowpod.exe"},
	}, manifest.Spec.Platforms)

	out, err = manifestOf("")
	require.Error(t, err)
	require.Contains(t, string(out), "lists no archive: run make dist")
}
