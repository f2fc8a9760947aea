//go:build packets

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// This file makes the test's own network namespace a node: kube-router enforces policies in it, and
// routes between hosts that each have a network namespace.

const nodeName, nodeIP = "node", "10.255.0.1"

// Every host listens on these. A pod calls the first "http".
var listening = []int32{8080, 8081, 8082}

type node struct {
	*env
	hosts int
	// sentinel is a pod whose policy changes last, to show that the enforcer has caught up.
	sentinel, watcher *host
	rounds            int
}

// host is a pod, or with no namespace a machine outside the cluster.
type host struct {
	name, namespace string
	labels          map[string]string
	ip              netip.Addr
	netns           *os.File
}

func run(commands string) error {
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(commands)
	if out, err := ip.CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %w: %s", err, out)
	}
	return nil
}

// onOwnThread runs f on a thread that ends with it, so that f may change the thread's network namespace.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return <-result
}

func (h *host) inside(f func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(h.netns.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return f()
	})
}

// isolateNode refuses to touch a network namespace that leads anywhere.
func isolateNode(t require.TestingT) {
	for _, program := range []string{"ip", "iptables", "ipset"} {
		_, err := exec.LookPath(program)
		require.NoError(t, err, "install iproute2, iptables and ipset")
	}
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, link := range interfaces {
		require.Zero(t, link.Flags&net.FlagUp, "%s is up: run `make test-packets`, which makes an empty network namespace", link.Name)
	}
	require.NoError(t, run("link set lo up\naddress add "+nodeIP+"/32 dev lo\n"))
	// With no limit on ICMP, each block is a quick refusal.
	for name, value := range map[string]string{"ip_forward": "1", "icmp_ratemask": "0"} {
		require.NoError(t, os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0))
	}
}

func startNode(e *env) *node {
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}
	object.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP}}
	e.create(object)

	log, err := os.Create(e.cluster.Path("kube-router.log"))
	require.NoError(e.t, err)
	enforcer := exec.Command(os.Getenv("KUBE_ROUTER"), "--kubeconfig="+e.cluster.Path("kubeconfig"), "--hostname-override="+nodeName,
		"--run-firewall=true", "--run-router=false", "--run-service-proxy=false", "--enable-cni=false", "--health-port=0")
	enforcer.Stdout, enforcer.Stderr = log, log
	require.NoError(e.t, enforcer.Start())
	e.t.Cleanup(func() {
		require.NoError(e.t, enforcer.Process.Kill())
		_ = enforcer.Wait() // it was killed
		text, err := os.ReadFile(log.Name())
		require.NoError(e.t, err)
		require.NotContains(e.t, string(text), "Aborting sync", "the enforcer gave up, which lets everything through")
	})

	n := &node{env: e}
	home := e.plainNamespace()
	n.sentinel, n.watcher = n.pod(home, "sentinel"), n.pod(home, "watcher")
	e.create(teamPolicy(e.t, home, "sentinel", "podSelector: {matchLabels: {app: sentinel}}"))
	n.catchUp()
	return n
}

// machine adds a host outside the cluster.
func (n *node) machine(name, ip string) *host {
	n.hosts++
	h, link := &host{name: name, ip: netip.MustParseAddr(ip)}, fmt.Sprint("veth", n.hosts)
	require.NoError(n.t, onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			h.netns, err = os.Open("/proc/thread-self/ns/net")
		}
		return err
	}))
	require.NoError(n.t, run(fmt.Sprintf("link add %s up type veth peer name eth0 netns /proc/%d/fd/%d\nroute add %s/32 dev %[1]s\n", link, os.Getpid(), h.netns.Fd(), ip)))
	require.NoError(n.t, h.inside(func() error {
		for _, port := range listening {
			listener, err := net.Listen("tcp4", fmt.Sprint(":", port))
			if err != nil {
				return err
			}
			n.t.Cleanup(func() { _ = listener.Close() }) // nothing is lost
			go func() {
				for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
					_ = connection.Close() // the handshake was all
				}
			}()
		}
		return run(fmt.Sprintf("link set eth0 up\naddress add %s/32 dev eth0\nroute add default via %s dev eth0 onlink\n", ip, nodeIP))
	}))
	return h
}

// pod adds one labelled app=<app>, and with any further keys and values.
func (n *node) pod(namespace, app string, more ...string) *host {
	h := n.machine(namespace+"/"+app, fmt.Sprint("10.244.0.", n.hosts+1))
	h.namespace, h.labels = namespace, map[string]string{"app": app}
	for i := 0; i < len(more); i += 2 {
		h.labels[more[i]] = more[i+1]
	}
	object := pod(namespace)
	object.Labels, object.Spec.NodeName = h.labels, nodeName
	object.Spec.Containers[0].Ports = httpPort
	n.create(object)
	object.Status = corev1.PodStatus{Phase: corev1.PodRunning, HostIP: nodeIP, PodIP: h.ip.String()}
	require.NoError(n.t, n.Status().Update(n.ctx, object))
	return h
}

var httpPort = []corev1.ContainerPort{{Name: "http", ContainerPort: listening[0]}}

// catchUp waits until the enforcer has applied every policy that is stored now.
func (n *node) catchUp() {
	n.rounds++
	open, shut := listening[n.rounds%2], listening[(n.rounds+1)%2]
	sentinel := get(n.env, policy(n.sentinel.namespace, "sentinel"))
	sentinel.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(open))}}}}
	require.NoError(n.t, n.Update(n.ctx, sentinel))
	eventually(n.t, []bool{true, false}, func() []bool { return send(probe{n.watcher, n.sentinel, open}, probe{n.watcher, n.sentinel, shut}) })
}

type probe struct {
	from, to *host
	port     int32
}

func (p probe) String() string { return fmt.Sprintf("%s -> %s:%d", p.from.name, p.to.name, p.port) }

// send reports which of the probes make a TCP connection.
func send(probes ...probe) []bool {
	connected := make([]bool, len(probes))
	var group sync.WaitGroup
	for i, p := range probes {
		group.Go(func() {
			connected[i] = nil == p.from.inside(func() error {
				connection, err := net.DialTimeout("tcp4", netip.AddrPortFrom(p.to.ip, uint16(p.port)).String(), 3*time.Second)
				if err != nil {
					return err
				}
				return connection.Close()
			})
		})
	}
	group.Wait()
	return connected
}
