package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Tools says where the programs are.
type Tools struct {
	// Root is the checkout, and Bin its folder of built binaries.
	Root, Bin string
	// ControlPlane holds etcd, kube-apiserver, kube-controller-manager and kubectl.
	ControlPlane string
	Helm         string
}

// foundTools spares each further cluster of a process the check that the binaries are current.
var foundTools = sync.OnceValues(func() (Tools, error) { return findTools(context.Background()) })

// findTools installs and builds whatever is missing or out of date.
func findTools(ctx context.Context) (tools Tools, err error) {
	if tools.Root, err = output(ctx, "go", "list", "-m", "-f", "{{.Dir}}"); err != nil {
		return tools, err
	}
	install := filepath.Join(tools.Root, "tools", "install.sh")
	if tools.ControlPlane, err = output(ctx, install, "control-plane"); err != nil {
		return tools, err
	}
	helm, err := output(ctx, install, "helm")
	if err != nil {
		return tools, err
	}
	tools.Helm, tools.Bin = filepath.Join(helm, "helm"), filepath.Join(tools.Root, "bin")
	_, err = output(ctx, "make", "--silent", "-C", tools.Root, "build")
	return tools, err
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = os.Stderr
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", filepath.Base(program), args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Env returns the variables under which kubectl and the plugin reach this cluster as its admin.
func (c *Cluster) Env() []string {
	return append(os.Environ(),
		"KUBECONFIG="+c.Path("kubeconfig"),
		"KUBECACHEDIR="+c.Path("kubectl-cache"),
		"KUBERC=off",
		"PATH="+strings.Join([]string{c.Tools.ControlPlane, c.Tools.Bin, os.Getenv("PATH")}, string(os.PathListSeparator)))
}

// Kubectl runs kubectl as the admin, and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, filepath.Join(c.Tools.ControlPlane, "kubectl"), args...)
	command.Env, command.Stdin = c.Env(), strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}
