package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// workload is a controller of pods.
type workload struct {
	kind string
	metav1.ObjectMeta
	pods      *corev1.PodTemplateSpec
	inProject bool
}

func (w workload) String() string { return w.kind + " " + w.Namespace + "/" + w.Name }

func (w workload) hasArgument(argument string) bool {
	return slices.ContainsFunc(w.pods.Spec.Containers, func(c corev1.Container) bool {
		return slices.Contains(c.Args, argument) || slices.Contains(c.Command, argument)
	})
}

const daemonSet = "DaemonSet"

// readWorkloads leaves out those that want no pod: providers keep DaemonSets for features that are off.
func (e *exam) readWorkloads(ctx context.Context) (workloads []workload, err error) {
	add := func(kind string, meta metav1.ObjectMeta, pods *corev1.PodTemplateSpec, wanted int32) {
		if namespace := e.store.Namespace(meta.Namespace); wanted > 0 && namespace != nil {
			workloads = append(workloads, workload{kind, meta, pods, namespace.Project != ""})
		}
	}
	daemonSets, err := e.clients.AppsV1().DaemonSets("").List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, d := range daemonSets.Items {
		add(daemonSet, d.ObjectMeta, &d.Spec.Template, d.Status.DesiredNumberScheduled)
	}
	deployments, err := e.clients.AppsV1().Deployments("").List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, d := range deployments.Items {
		add("Deployment", d.ObjectMeta, &d.Spec.Template, *d.Spec.Replicas)
	}
	statefulSets, err := e.clients.AppsV1().StatefulSets("").List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, s := range statefulSets.Items {
		add("StatefulSet", s.ObjectMeta, &s.Spec.Template, *s.Spec.Replicas)
	}
	return workloads, nil
}

// agent finds the DaemonSet that has one of these names, or a container of one. A tenant's says nothing of the platform.
func agent(workloads []workload, names ...string) *workload {
	for i, w := range workloads {
		named := func(c corev1.Container) bool { return slices.Contains(names, c.Name) }
		if w.kind == daemonSet && !w.inProject && (slices.Contains(names, w.Name) || slices.ContainsFunc(w.pods.Spec.Containers, named)) {
			return &workloads[i]
		}
	}
	return nil
}
