package cluster

import (
	"context"
	"os/exec"
	"path/filepath"
)

// StartCertManager installs cert-manager's CRDs and runs its controllers, which `make test-install` builds.
func (c *Cluster) StartCertManager(ctx context.Context) error {
	source, err := output(ctx, "go", "-C", filepath.Join(c.Tools.Root, "test", "certmanager"), "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager")
	if err != nil {
		return err
	}
	crds := "--filename=" + filepath.Join(source, "deploy", "crds")
	if _, err := c.Kubectl(ctx, "", "create", crds); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "wait", "--for=condition=Established", crds); err != nil {
		return err
	}
	command := exec.Command(filepath.Join(c.Tools.Bin, "certmanager"))
	command.Env = c.Env()
	controllers, err := startCommand(c.Path("cert-manager.log"), command)
	if err == nil {
		c.cleanups = append(c.cleanups, controllers.stop)
	}
	return err
}
