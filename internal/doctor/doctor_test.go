package doctor

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func running(name, image string, args ...string) workload {
	return workload{daemonSet, metav1.ObjectMeta{Name: name}, &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: image, Args: args}}}}, false}
}

func TestWhatEnforcesPolicies(t *testing.T) {
	k3s := func(arguments string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{"k3s.io/node-args": arguments}}
	}
	gke := metav1.ObjectMeta{Labels: map[string]string{"cloud.google.com/gke-nodepool": "default"}}
	flannel := running("kube-flannel-ds", "")
	for name, test := range map[string]struct {
		workloads      []workload
		node           metav1.ObjectMeta
		enforced, idle bool
	}{
		"nothing known":       {},
		"Flannel":             {workloads: []workload{flannel}, idle: true},
		"Flannel with Calico": {workloads: []workload{flannel, running("calico-node", "")}, enforced: true},
		"AWS, switched on":    {workloads: []workload{running("aws-node", "", "--enable-network-policy=true")}, enforced: true},
		"kube-router":         {workloads: []workload{running("kube-router", "")}, enforced: true},
		"kube-router, off":    {workloads: []workload{running("kube-router", "", "--run-firewall=false")}, idle: true},
		"K3s":                 {node: k3s(`["server"]`), enforced: true},
		"K3s, off":            {node: k3s(`["server","--disable-network-policy"]`), idle: true},
		"GKE":                 {node: gke, idle: true},
		"GKE Dataplane V2":    {workloads: []workload{running("anetd", "")}, node: gke, enforced: true},
	} {
		enforcer, idle, err := new(exam).findEnforcer(t.Context(), test.workloads, []corev1.Node{{ObjectMeta: test.node}})
		require.NoError(t, err)
		require.Equal(t, []bool{test.enforced, test.idle}, []bool{enforcer != "", idle != ""}, name)
	}
}

func TestIngressControllersAreKnownByTheirImage(t *testing.T) {
	for image, want := range map[string]bool{
		"registry.k8s.io/ingress-nginx/controller:v1.12.0@sha256:0": true,
		"docker.io/traefik:v3":                               true,
		"haproxytech/kubernetes-ingress:3.1":                 true,
		"nginx/nginx-ingress:5":                              true,
		"registry.k8s.io/ingress-nginx/kube-webhook-certgen": false,
		"traefik/whoami":                                     false,
		"nginx:1.27":                                         false,
	} {
		require.Equal(t, want, isIngressController(running("a", image)), image)
	}
}

func TestExpiry(t *testing.T) {
	const day = 24 * time.Hour
	for _, test := range []struct {
		age, left time.Duration
		want      Level
	}{
		{59 * day, 31 * day, OK}, {61 * day, 29 * day, OK}, {80 * day, 10 * day, Warning}, {91 * day, -day, Problem},
		{time.Hour, day, OK}, {3000 * day, 60 * day, OK},
	} {
		var n notes
		noteExpiry(&n, "It", &x509.Certificate{NotBefore: time.Now().Add(-test.age), NotAfter: time.Now().Add(test.left)})
		require.Equal(t, test.want, n.findings[0].Level, test)
	}
}
