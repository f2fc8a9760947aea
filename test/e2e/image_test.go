//go:build install

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"glowpod.dev/guard/internal/version"
	"glowpod.dev/guard/test/cluster"
)

// ownNetwork puts the addresses of pods and Services on the loopback device.
var ownNetwork = sync.OnceValue(func() error {
	if devices, err := net.Interfaces(); err != nil || devices[0].Flags&net.FlagUp != 0 {
		return errors.New("these tests need a new network namespace: run `make test-install`")
	}
	if out, err := exec.Command("sh", "-c", "ip link set lo up && ip address add 10.0.0.1/8 dev lo").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// container builds the Dockerfile around the binary of `make dist`, in a store of its own.
func container(t *testing.T) (name string, buildah func(...string) string) {
	require.NoError(t, ownNetwork())
	bin, store := inCheckout(t, "tools/install.sh", "buildah"), t.TempDir()
	policy := filepath.Join(store, "policy.json")
	require.NoError(t, os.WriteFile(policy, []byte(`{"default":[{"type":"insecureAcceptAnything"}]}`), 0o600))
	buildah = func(args ...string) string {
		return inCheckout(t, "env", append([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "BUILDAH_RUNTIME=runc", "CONTAINERS_HELPER_BINARY_DIR=" + bin + "/../lib/podman",
			"buildah", "--storage-driver=vfs", "--root=" + store + "/root", "--runroot=" + store + "/run"}, args...)...)
	}
	buildah("build", "--quiet", "--signature-policy="+policy, "--pull=never", "--build-context=build=dist/linux_"+runtime.GOARCH, "--tag=guard", ".")
	// The default limits are higher than a build machine may grant.
	return buildah("from", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024", "--signature-policy="+policy, "--pull=never", "guard"), buildah
}

func image(t *testing.T) (image cluster.Image) {
	name, buildah := container(t)
	var inspected struct {
		OCIv1 struct {
			Config struct {
				User       string
				Entrypoint []string
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(buildah("inspect", name)), &inspected))
	_, err := fmt.Sscanf(inspected.OCIv1.Config.User, "%d:%d", &image.UID, &image.GID)
	require.NoError(t, err, "a kubelet can tell that a user is not root only from a number")
	require.NotZero(t, image.UID)
	image.Name = cluster.Name + ":" + version.Release
	image.Root, image.Entrypoint = buildah("mount", name), inspected.OCIv1.Config.Entrypoint
	return image
}

func TestInstallImageStarts(t *testing.T) {
	t.Parallel()
	name, buildah := container(t)
	out := buildah("run", "--network=host", "--cap-drop=all", name, "--", "/glowpod-guard", "--version")
	require.True(t, strings.HasPrefix(out, "glowpod-guard version "+version.Release), out)
}
