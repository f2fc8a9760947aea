package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/internal/version"
)

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command, complaints := exec.CommandContext(t.Context(), program, args...), &bytes.Buffer{}
	command.Dir, command.Stderr = dir, complaints
	out, err := command.Output()
	require.NoError(t, err, "%s %s\n%s%s", program, args, out, complaints)
	return strings.TrimSpace(string(out))
}

func inCheckout(t *testing.T, program string, args ...string) string {
	t.Helper()
	return runIn(t, "../..", program, args...)
}

// worksAnywhere runs both binaries away from the checkout, with no cluster and no home.
func worksAnywhere(t *testing.T, bin, guard string) {
	run := func(args ...string) string {
		return runIn(t, t.TempDir(), "env", append([]string{"-i", "PATH=" + bin}, args...)...)
	}
	require.Regexp(t, `^glowpod-guard version \Q`+version.Release+`\E( \(build v\S+\))?$`, run(guard, "--version"))
	require.Contains(t, run("kubectl-glowpod", "--version"), "kubectl glowpod version "+version.Release)
	require.Contains(t, run(guard, "--help"), "Usage:\n  glowpod-guard --config FILE --cert-dir FOLDER")
	require.Contains(t, run("kubectl-glowpod", "--help"), "member")

	for args, want := range map[string]string{
		"":        "--config and --cert-dir are required",
		"--confg": "unknown flag: --confg",
		"serve":   `unknown command "serve"`,
		"--config=a --cert-dir=b --stall-limit=0": "--stall-limit must be above zero",
	} {
		out, err := exec.CommandContext(t.Context(), filepath.Join(bin, guard), strings.Fields(args)...).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(out), want)
	}
}

func TestTheReleaseArchive(t *testing.T) {
	t.Parallel()
	inCheckout(t, "make", "dist")
	runIn(t, "../../dist", "shasum", "--check", "SHA256SUMS")
	bin := t.TempDir()
	// The name comes from the chart's appVersion, so this also keeps the two versions in step.
	inCheckout(t, "tar", "-xzf", "dist/glowpod-guard_"+version.Release+"_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz", "-C", bin)
	worksAnywhere(t, bin, "glowpod-guard")
}

func TestGoInstallFromAClone(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	inCheckout(t, "git", "clone", "--depth=1", "file://"+inCheckout(t, "git", "rev-parse", "--show-toplevel"), clone)
	runIn(t, clone, "env", "GOBIN="+bin, "go", "install", "-ldflags=-s -w", "./cmd/...")
	require.NoError(t, os.RemoveAll(clone))
	worksAnywhere(t, bin, "webhook")
}
