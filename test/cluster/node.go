package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	nodeName = "local"
	// proxyPeriod is kube-proxy's default between two updates, so a pod that stops still gets connections for a while.
	proxyPeriod   = time.Second
	kubeletPeriod = 100 * time.Millisecond
)

// NodeControllers are those that a cluster with a Node needs.
var NodeControllers = []string{"endpoint", "endpointslice", "disruption"}

// Image is a container image, unpacked.
type Image struct {
	Name, Root string
	Entrypoint []string
	UID, GID   uint32
}

// Node stands in for the scheduler, a kubelet and kube-proxy, for the guard's namespace. It needs
// root, and a network namespace with 10.0.0.0/8 on its loopback device.
type Node struct {
	cluster *Cluster
	image   Image
	running sync.WaitGroup

	pods      sets.Set[types.UID]
	services  sets.Set[netip.AddrPort]
	endpoints atomic.Pointer[[]netip.AddrPort]

	mu     sync.Mutex
	faults []error
}

// StartNode runs those of the guard's pods that name the image. The others wait, as for one that cannot be pulled.
func (c *Cluster) StartNode(ctx context.Context, image Image) (*Node, error) {
	if err := c.client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}); err != nil {
		return nil, err
	}
	n := &Node{cluster: c, image: image, pods: sets.New[types.UID](), services: sets.New[netip.AddrPort]()}
	n.endpoints.Store(&[]netip.AddrPort{})
	ctx, stop := context.WithCancel(ctx)
	n.every(ctx, kubeletPeriod, n.startPods)
	n.every(ctx, proxyPeriod, n.routeService)
	c.node, c.cleanups = n, append(c.cleanups, func() error {
		stop()
		n.running.Wait()
		return nil
	})
	return n, nil
}

// Faults returns all that has gone wrong on the node, such as a container that crashed.
func (n *Node) Faults() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return errors.Join(n.faults...)
}

// Log is the output of all pods.
func (n *Node) Log() string { return n.cluster.Path("pods.log") }

func (n *Node) note(ctx context.Context, fault error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if fault != nil && ctx.Err() == nil {
		n.faults = append(n.faults, fault)
	}
}

func (n *Node) await(ctx context.Context, what string, done func(context.Context) bool) error {
	if err := poll(ctx, func(ctx context.Context) (bool, error) { return done(ctx), n.Faults() }); err != nil {
		return fmt.Errorf("waiting for %s: %w\n%s", what, err, tail(n.Log()))
	}
	return nil
}

func (n *Node) every(ctx context.Context, period time.Duration, step func(context.Context) error) {
	n.running.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { n.note(ctx, step(ctx)) }, period) })
}

func (n *Node) startPods(ctx context.Context) error {
	var pods corev1.PodList
	err := n.cluster.client.List(ctx, &pods, client.InNamespace(Namespace))
	for _, pod := range pods.Items {
		if !n.pods.Has(pod.UID) {
			n.pods.Insert(pod.UID)
			n.running.Go(func() {
				n.note(ctx, client.IgnoreNotFound(n.runPod(ctx, &pod)))
				_ = os.RemoveAll(n.cluster.Path(pod.Name)) // the cluster's folder goes in the end
			})
		}
	}
	return err
}

// routeService gives each connection to one ready endpoint and, like kube-proxy, tries no other.
func (n *Node) routeService(ctx context.Context) error {
	var service corev1.Service
	if err := n.cluster.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Name}, &service); err != nil {
		return client.IgnoreNotFound(err)
	}
	var slices discoveryv1.EndpointSliceList
	if err := n.cluster.client.List(ctx, &slices, client.InNamespace(Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: Name}); err != nil {
		return err
	}
	served := service.Spec.Ports[0]
	var endpoints []netip.AddrPort
	for _, slice := range slices.Items {
		for _, port := range slice.Ports {
			for _, endpoint := range slice.Endpoints {
				if *port.Name == served.Name && ptr.Deref(endpoint.Conditions.Ready, true) {
					endpoints = append(endpoints, netip.AddrPortFrom(netip.MustParseAddr(endpoint.Addresses[0]), uint16(*port.Port)))
				}
			}
		}
	}
	n.endpoints.Store(&endpoints)

	address := netip.AddrPortFrom(netip.MustParseAddr(service.Spec.ClusterIP), uint16(served.Port))
	if n.services.Has(address) {
		return nil
	}
	n.services.Insert(address)
	listener, err := forward(address, func(turn int) []netip.AddrPort {
		ready := *n.endpoints.Load()
		if len(ready) == 0 {
			return nil
		}
		return []netip.AddrPort{ready[turn%len(ready)]}
	})
	if err == nil {
		context.AfterFunc(ctx, func() { listener.Close() })
	}
	return err
}
