package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

// sandbox runs make with its own temporary folder, which every process of a cluster has in its
// arguments, and with a kubeconfig of the user's that nothing may touch.
type sandbox struct {
	t                     *testing.T
	dir, temp, kubeconfig string
}

const usersKubeconfig = "this is the user's own: [and no YAML"

func newSandbox(t *testing.T) *sandbox {
	s := &sandbox{t: t, dir: filepath.Join(t.TempDir(), "dev dir"), temp: t.TempDir(), kubeconfig: filepath.Join(t.TempDir(), "config")}
	require.NoError(t, os.WriteFile(s.kubeconfig, []byte(usersKubeconfig), 0o600))
	return s
}

func (s *sandbox) make(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), "make", append([]string{"-C", "../..", "DEV_DIR=" + s.dir}, args...)...)
	command.Env = append(os.Environ(), "TMPDIR="+s.temp, "KUBECONFIG="+s.kubeconfig)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

func (s *sandbox) processes() (found []string) {
	out, err := exec.CommandContext(s.t.Context(), "ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(s.t, err)
	for args := range strings.Lines(string(out)) {
		if strings.Contains(args, s.temp) {
			found = append(found, filepath.Base(strings.Fields(args)[0]))
		}
	}
	return found
}

func (s *sandbox) leftNothing() {
	s.t.Helper()
	require.Empty(s.t, s.processes())
	files, err := os.ReadDir(s.temp)
	require.NoError(s.t, err)
	require.Empty(s.t, files)
	require.Equal(s.t, usersKubeconfig, s.read(s.kubeconfig))
}

func (s *sandbox) read(path string) string {
	text, _ := os.ReadFile(path) // "" until it is there
	return string(text)
}

func (s *sandbox) startDev(set string) (*exec.Cmd, *env) {
	command, output := s.make("dev", "SET="+set), &bytes.Buffer{}
	command.Stdout, command.Stderr = output, output
	require.NoError(s.t, command.Start())
	kubeconfig := filepath.Join(s.dir, "kubeconfig")
	require.Eventually(s.t, func() bool { return s.read(kubeconfig) != "" }, 4*patience, tick)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(s.t, err)
	require.NotEmpty(s.t, config.CertData)
	return command, &env{person: newPerson(s.t, config, "admin")}
}

func TestMakeDemo(t *testing.T) {
	t.Parallel()
	takeRoom(t)
	s := newSandbox(t)
	out, err := s.make("demo").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), `"user":"mallory"`)
	s.leftNothing()
}

func TestMakeDev(t *testing.T) {
	t.Parallel()
	takeRoom(t)
	s := newSandbox(t)
	command, e := s.startDev("podSecurity.enforce=restricted,network.metadata.enabled=false")
	require.ElementsMatch(t, []string{"etcd", "kube-apiserver", "kube-controller-manager", "glowpod-guard"}, s.processes())

	name := e.plainNamespace()
	e.move(name, "dev")
	require.Equal(t, []string{isolation}, e.contents(name))
	require.Equal(t, "restricted", get(e, namespace(name, "")).Labels[enforce])
	require.Contains(t, s.read(filepath.Join(s.dir, "guard.log")), `"project":"dev"`)

	out, err := s.make("dev").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), "another cluster is using")

	pid := s.read(filepath.Join(s.dir, "guard.pid"))
	id, err := strconv.Atoi(strings.TrimSpace(pid))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(id, syscall.SIGKILL))
	eventually(t, true, func() bool { return e.Create(e.ctx, namespace(unique("n"), "dev")) == nil })
	require.NotEqual(t, pid, s.read(filepath.Join(s.dir, "guard.pid")))

	require.NoError(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait() // make reports the signal
	s.leftNothing()
	require.NoFileExists(t, filepath.Join(s.dir, "kubeconfig"))
	require.NoFileExists(t, filepath.Join(s.dir, "guard.pid"))
}

func TestMakeDevStopsOnCtrlC(t *testing.T) {
	t.Parallel()
	takeRoom(t)
	s := newSandbox(t)
	command, _ := s.startDev("")
	require.NoError(t, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	_ = command.Wait() // make reports the signal
	s.leftNothing()
}

func TestMakeDevNamesABadValue(t *testing.T) {
	t.Parallel()
	takeRoom(t)
	s := newSandbox(t)
	out, err := s.make("dev", "SET=network.metadata.blockedCIDRs={10.0.0.0}").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), "network.metadata.blockedCIDRs[0]: Invalid value")
	s.leftNothing()
}
