package project

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IsTracked reports whether Argo CD, Flux or Helm has marked the object as its own.
func IsTracked(meta metav1.ObjectMeta) bool {
	return hasAny(meta.Annotations, trackingAnnotations) || hasAny(meta.Labels, trackingLabels)
}
