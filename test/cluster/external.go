package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
)

// InstallExternal installs the chart with external.url naming a guard on loopback, which has yet to
// join and start. caFile must verify the certificate in Path("serving").
func (c *Cluster) InstallExternal(ctx context.Context, caFile string) (err error) {
	if c.Guard, err = c.newGuard(filepath.Join(c.dir, "guard.log")); err != nil {
		return err
	}
	c.Guard.Flags = []string{"--config="} // it reads the chart's from the cluster
	helm := exec.CommandContext(ctx, c.Tools.Helm, "install", Name, filepath.Join(c.Tools.Root, "charts", Name), "--namespace", Namespace, "--create-namespace",
		"--set", "external.url=https://127.0.0.1:"+strconv.Itoa(c.Guard.Port), "--set-file", "tls.caBundle="+caFile)
	helm.Env = c.Env()
	if out, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("helm install: %w: %s", err, out)
	}
	return nil
}

// Join runs `glowpod-guard join` with no access to the admin's kubeconfig, and returns all that it printed.
func (c *Cluster) Join(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, filepath.Join(c.Tools.Bin, Name), append([]string{"join"}, args...)...)
	command.Env = []string{}
	out, err := command.CombinedOutput()
	return string(out), err
}
