package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const stopTimeout = 10 * time.Second

type process struct {
	*exec.Cmd
	log    string
	exited chan struct{}
}

func startProcess(log, program string, args ...string) (*process, error) {
	return startCommand(log, exec.Command(program, args...))
}

func startCommand(log string, command *exec.Cmd) (*process, error) {
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := &process{Cmd: command, log: log, exited: make(chan struct{})}
	p.Stdout, p.Stderr = file, file
	// In a group of its own, Ctrl-C does not reach it, and the cluster stops in order.
	p.SysProcAttr = cmp.Or(p.SysProcAttr, &syscall.SysProcAttr{})
	p.SysProcAttr.Setpgid = true
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Wait() // the log says why
		close(p.exited)
	}()
	return p, nil
}

func (p *process) stop() error { return p.stopWithin(stopTimeout) }

func (p *process) stopWithin(grace time.Duration) error {
	_ = p.Process.Signal(syscall.SIGTERM) // it may have exited
	select {
	case <-p.exited:
		return nil
	case <-time.After(grace):
		p.kill()
		return fmt.Errorf("%s did not stop in %s, and was killed", filepath.Base(p.Path), grace)
	}
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have exited
	<-p.exited
}

// await waits for something that the process must bring about, and gives up if it exits.
func (p *process) await(ctx context.Context, what string, done func(context.Context) bool) error {
	err := poll(ctx, func(ctx context.Context) (bool, error) {
		select {
		case <-p.exited:
			return false, fmt.Errorf("%s exited", filepath.Base(p.Path))
		default:
			return done(ctx), nil
		}
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w\n%s", what, err, tail(p.log))
	}
	return nil
}

func tail(path string) string {
	text, _ := os.ReadFile(path) // only adds detail to another error
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(ports ...*int) error {
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}
