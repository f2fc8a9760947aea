package e2e

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A peer is a controller that copies a source namespace's objects into each namespace that names it in a label.
var (
	peerKubeconfig  = flag.String("peer.kubeconfig", "", "an admin's kubeconfig for a cluster in which a peer runs")
	peerLabel       = flag.String("peer.label", "", "the key of the label by which a namespace names its source")
	peerSourceLabel = flag.String("peer.source-label", "", "KEY=VALUE, the label of a source namespace")
	peerAnnotation  = flag.String("peer.annotation", "", "KEY=VALUE, the annotation of an object to copy")
	peerPID         = flag.Int("peer.pid", 0, "the peer's process, for its memory and CPU time")
)

const (
	benchMembers = 10
	benchObjects = benchMembers + 2
)

// contender is one way to get a project's objects written, on a cluster of its own, so that none pays for another's webhooks or watches.
type contender struct {
	*person
	name, label string
	// pid returns 0 for the floor, which has no process.
	pid      func() int
	seen     *tally
	policies []networkingv1.NetworkPolicySpec
}

func (c *contender) isFloor() bool { return c.name == "floor" }

// contenders returns the floor, the guard and any peer, and the guard's cluster.
func contenders(b *testing.B) ([]*contender, *env) {
	guarded := private(b).install("")
	all := []*contender{
		newContender(b, "floor", private(b).config, "floor", func() int { return 0 }),
		newContender(b, "guard", guarded.config, projectLabel, guarded.cluster.Guard.PID),
	}
	if *peerKubeconfig != "" {
		config, err := clientcmd.BuildConfigFromFlags("", *peerKubeconfig)
		require.NoError(b, err)
		config.QPS = -1
		all = append(all, newContender(b, "peer", config, *peerLabel, func() int { return *peerPID }))
	}
	return all, guarded
}

func newContender(b *testing.B, name string, config *rest.Config, label string, pid func() int) *contender {
	return &contender{person: newPerson(b, config, "admin"), name: name, label: label, pid: pid, seen: newTally(b, config), policies: []networkingv1.NetworkPolicySpec{
		teamPolicy(b, "", "", fmt.Sprintf(defaultIsolation, "project")).Spec, teamPolicy(b, "", "", defaultMetadata).Spec,
	}}
}

// fresh returns a name that an earlier run has not left on the peer's cluster.
func fresh(prefix string) string { return unique(fmt.Sprintf("%s%d-", prefix, os.Getpid())) }

func concurrently[T any](limit int, items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func (c *contender) createAll(objects ...client.Object) error {
	return concurrently(-1, objects, func(object client.Object) error { return c.Create(c.ctx, object) })
}

func (c *contender) member(project, namespace, name string) *rbacv1.RoleBinding {
	b := labelled(labelled(labelled(member(project, namespace, name, "edit"), managedBy, "glowpod"), roleLabel, "member"), projectLabel, project)
	return forPeer(c, annotated(annotated(b, "hub.glowpod.dev/subject-kind", "User"), "hub.glowpod.dev/subject-name", name))
}

func forPeer[T metav1.Object](c *contender, object T) T {
	if key, value, _ := strings.Cut(*peerAnnotation, "="); c.name == "peer" {
		return annotated(object, key, value)
	}
	return object
}

func (c *contender) contents(project, namespace string) (objects []client.Object) {
	for i := range benchMembers {
		objects = append(objects, c.member(project, namespace, fmt.Sprint("user", i)))
	}
	for i, spec := range c.policies {
		object := forPeer(c, policy(namespace, fmt.Sprint("policy", i)))
		spec.DeepCopyInto(&object.Spec)
		objects = append(objects, object)
	}
	return objects
}

// found starts a project, in a namespace of its name.
func (c *contender) found(project string) error {
	key, value, objects := c.label, project, c.contents(project, project)
	switch c.name {
	case "peer":
		key, value, _ = strings.Cut(*peerSourceLabel, "=")
	case "guard":
		objects = objects[:benchMembers]
	}
	if err := c.Create(c.ctx, labelled(namespace(project, ""), key, value)); err != nil {
		return err
	}
	return c.createAll(objects...)
}

// add creates a namespace in a project.
func (c *contender) add(project, name string) error {
	err := c.Create(c.ctx, labelled(namespace(name, ""), c.label, project))
	if err == nil && c.isFloor() {
		return c.createAll(c.contents(project, name)...)
	}
	return err
}

// join labels one that exists.
func (c *contender) join(project, name string) error {
	var group errgroup.Group
	group.Go(func() error { return c.merge(namespace(name, ""), setting("labels", c.label, project)) })
	if c.isFloor() {
		group.Go(func() error { return c.createAll(c.contents(project, name)...) })
	}
	return group.Wait()
}

// bindings returns what the contender must write or delete to give or take a member's access in all of these.
func (c *contender) bindings(project string, namespaces []string, name string) (objects []client.Object) {
	if !c.isFloor() {
		namespaces = []string{project}
	}
	for _, namespace := range namespaces {
		objects = append(objects, c.member(project, namespace, name))
	}
	return objects
}

// project returns a project's name and its namespaces, once they are complete.
func (c *contender) project(size int) (string, []string) {
	namespaces := freshNames(size)
	require.NoError(c.t, c.found(namespaces[0]))
	c.grow(namespaces[0], namespaces[1:])
	c.seen.await(benchObjects, namespaces[0])
	return namespaces[0], namespaces
}

// grow creates namespaces from 16 clients, and waits for their objects.
func (c *contender) grow(project string, namespaces []string) {
	require.NoError(c.t, concurrently(16, namespaces, func(name string) error { return c.add(project, name) }))
	c.seen.await(benchObjects, namespaces...)
}

func freshNames(count int) (names []string) {
	for range count {
		names = append(names, fresh("n"))
	}
	return names
}

// usage reads the process's resident memory and CPU time from Linux's /proc.
func (c *contender) usage() (mebibytes, seconds float64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.pid()))
	require.NoError(c.t, err)
	field := func(i int) float64 {
		value, err := strconv.ParseFloat(strings.Fields(string(text))[i-1], 64)
		require.NoError(c.t, err)
		return value
	}
	return field(24) * float64(os.Getpagesize()) / (1 << 20), (field(14) + field(15)) / 100
}

// peakMemory is the most that has been resident, in MiB.
func (c *contender) peakMemory() float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid()))
	require.NoError(c.t, err)
	_, line, _ := strings.Cut(string(text), "VmHWM:")
	kibibytes, err := strconv.ParseFloat(strings.Fields(line)[0], 64)
	require.NoError(c.t, err)
	return kibibytes / 1024
}

// rest waits until the process has finished what it does after the objects exist, so that the next trial does not pay for it.
func (c *contender) rest() {
	for before := -1.0; c.pid() != 0; {
		<-time.After(3 * tick)
		_, now := c.usage()
		if now == before {
			return
		}
		before = now
	}
}
