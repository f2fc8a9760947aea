package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podsStarted gives each pod of every cluster an address of its own.
var podsStarted atomic.Uint32

// runPod sees a pod of one container through its life. A crash, or a failed liveness probe, is an error.
func (n *Node) runPod(ctx context.Context, pod *corev1.Pod) error {
	c, root := n.cluster, n.cluster.Path(pod.Name)
	if err := c.client.SubResource("binding").Create(ctx, pod, &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Name: nodeName}}); err != nil {
		return err
	}
	container, address := pod.Spec.Containers[0], fmt.Sprintf("10.255.0.%d", podsStarted.Add(1))
	answers := func(p *corev1.Probe) bool {
		port := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == p.HTTPGet.Port.StrVal })
		return probe(ctx, fmt.Sprintf("http://%s:%d%s", address, container.Ports[port].ContainerPort, p.HTTPGet.Path))
	}
	var running *process
	defer func() {
		if running != nil {
			running.kill()
		}
	}()

	started, ready := false, false
	err := wait.PollUntilContextCancel(ctx, kubeletPeriod, true, func(ctx context.Context) (_ bool, err error) {
		if err := c.client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.DeletionTimestamp != nil {
			return true, err
		}
		if container.Image != n.image.Name {
			return false, nil
		}
		if err := c.mountVolumes(ctx, pod, root); apierrors.IsNotFound(err) && running == nil {
			return false, nil // cert-manager has yet to write the Secret
		} else if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if running == nil {
			running, err = n.startContainer(ctx, pod, root, address)
			return false, err
		}
		select {
		case <-running.exited:
			return false, fmt.Errorf("pod %s crashed:\n%s", pod.Name, tail(n.Log()))
		default:
		}
		if started = started || answers(container.StartupProbe); started && !answers(container.LivenessProbe) {
			return false, fmt.Errorf("pod %s failed its liveness probe", pod.Name)
		}
		if was := ready; started {
			if ready = answers(container.ReadinessProbe); ready != was {
				return false, c.reportStatus(ctx, pod, address, ready)
			}
		}
		return false, nil
	})
	if err != nil {
		return err
	}
	if running != nil {
		if err := running.stopWithin(time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second); err != nil {
			return err
		}
	}
	return c.client.Delete(ctx, pod, client.GracePeriodSeconds(0))
}

func (c *Cluster) reportStatus(ctx context.Context, pod *corev1.Pod, address string, ready bool) error {
	before := pod.DeepCopy()
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{condition}
	pod.Status.PodIP, pod.Status.PodIPs = address, []corev1.PodIP{{IP: address}}
	return c.client.Status().Patch(ctx, pod, client.MergeFrom(before))
}

// startContainer runs the image as its own user, in a root that it cannot write to, with the pod's
// own arguments, variables and service account. As all pods share one network, it adds an address.
func (n *Node) startContainer(ctx context.Context, pod *corev1.Pod, root, address string) (*process, error) {
	c, container := n.cluster, pod.Spec.Containers[0]
	token, err := c.token(ctx, metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName})
	if err != nil {
		return nil, err
	}
	api, err := url.Parse(c.Admin.Host)
	if err != nil {
		return nil, err
	}
	account := map[string][]byte{"token": []byte(token), "ca.crt": c.Admin.CAData, "namespace": []byte(pod.Namespace)}
	if err := project(filepath.Join(root, "var/run/secrets/kubernetes.io/serviceaccount"), "1", account); err != nil {
		return nil, err
	}
	// A binary written by this process could still be open in a child that it is forking, and would not run.
	if _, err := output(ctx, "cp", "-a", n.image.Root+"/.", root); err != nil {
		return nil, err
	}

	command := &exec.Cmd{
		Path: n.image.Entrypoint[0], Args: slices.Concat(n.image.Entrypoint, container.Args, []string{"--host=" + address}), Dir: "/",
		Env:         []string{"KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port()},
		SysProcAttr: &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: n.image.UID, Gid: n.image.GID}},
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
			variable.Value = strconv.FormatInt(container.Resources.Limits.Memory().Value(), 10)
		default:
			return nil, fmt.Errorf("this node cannot set the variable %s", variable.Name)
		}
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
		for i, argument := range command.Args {
			command.Args[i] = strings.ReplaceAll(argument, "$("+variable.Name+")", variable.Value)
		}
	}
	return startCommand(n.Log(), command)
}

func (c *Cluster) mountVolumes(ctx context.Context, pod *corev1.Pod, root string) error {
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		files, version, err := c.readVolume(ctx, pod, volume)
		if err != nil {
			return err
		}
		if err := project(filepath.Join(root, mount.MountPath), version, files); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) readVolume(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) (files map[string][]byte, version string, err error) {
	if volume.Secret != nil {
		var secret corev1.Secret
		err = c.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: volume.Secret.SecretName}, &secret)
		return secret.Data, secret.ResourceVersion, err
	}
	files = map[string][]byte{}
	for _, item := range volume.DownwardAPI.Items {
		key := strings.TrimSuffix(strings.TrimPrefix(item.FieldRef.FieldPath, "metadata.annotations['"), "']")
		files[item.Path] = []byte(pod.Annotations[key])
	}
	return files, "1", nil
}

// project writes files as a kubelet does: they are links through ..data, which moves to each new version at once.
func project(dir, version string, files map[string][]byte) error {
	data, folder := filepath.Join(dir, "..data"), ".."+version
	previous, _ := os.Readlink(data) // "" the first time
	if previous == folder {
		return nil
	}
	errs := []error{os.MkdirAll(filepath.Join(dir, folder), 0o755)}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(dir, folder, name), content, 0o644))
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
			errs = append(errs, err)
		}
	}
	errs = append(errs, os.Symlink(folder, data+".new"), os.Rename(data+".new", data))
	if previous != "" {
		errs = append(errs, os.RemoveAll(filepath.Join(dir, previous)))
	}
	return errors.Join(errs...)
}
