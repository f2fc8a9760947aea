package check

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/manifest"
)

var (
	appProject       = &kind{GroupVersionKind: schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "AppProject"}}
	argoCDPolicy     = &kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap")}
	expectationTable = &kind{GroupVersionKind: argoCDPolicy.GroupVersionKind}
	// argoCDKinds are in the order in which they are judged.
	argoCDKinds = []*kind{appProject, argoCDPolicy, expectationTable}
)

// argoCDEntry returns nil for an object that is not one of those.
func argoCDEntry(source manifest.Object) *entry {
	kind := source.GroupVersionKind()
	if kind != appProject.GroupVersionKind && kind != argoCDPolicy.GroupVersionKind {
		return nil
	}
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(source.JSON, &object) // the rules report what is malformed
	switch {
	case kind == appProject.GroupVersionKind:
		return &entry{source: source, kind: appProject, object: &object}
	case object.Name == argocd.PolicyConfigMap:
		return &entry{source: source, kind: argoCDPolicy, object: &object}
	case metav1.HasLabel(object.ObjectMeta, argocd.ExpectationsLabel):
		return &entry{source: source, kind: expectationTable, object: &object}
	}
	return nil
}

func (c *checker) checkArgoCD(ctx context.Context, e *entry) error {
	namespace := cmp.Or(e.object.GetNamespace(), c.Namespace)
	if e.object.SetNamespace(namespace); c.argoCD[namespace] == nil {
		c.argoCD[namespace] = &admit.OfflineArgoCD{}
	}
	decision, err := c.argoCD[namespace].Create(ctx, c.known, e.kind.Kind, e.object.GetName(), e.source.JSON)
	if errors.Is(err, admit.ErrMalformed) {
		e.invalid(err)
		return nil
	} else if err != nil {
		return err
	}
	e.record(&admit.Rehearsal{Decision: *decision})
	return nil
}
