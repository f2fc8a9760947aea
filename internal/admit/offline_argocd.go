package admit

import (
	"context"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/store"
)

// argoCDObjects is what the rules for Argo CD's own objects read, by namespace.
type argoCDObjects interface {
	AppProjects(ctx context.Context, namespace string) ([]argocd.AppProject, error)
	Source(ctx context.Context, namespace string) (argocd.Source, error)
	Tables(ctx context.Context, namespace string) ([]corev1.ConfigMap, error)
}

func (j *Judge) argoCDObjects() argoCDObjects {
	if j.offlineArgoCD != nil {
		return j.offlineArgoCD
	}
	return j.ArgoCD
}

// OfflineArgoCD is one Argo CD with no cluster. It holds the policy and the AppProjects that it has admitted.
type OfflineArgoCD struct{ source argocd.Source }

// Create judges an AppProject, the policy's ConfigMap or an expectation table. No right bears on those.
func (o *OfflineArgoCD) Create(ctx context.Context, known *store.Store, kind, name string, text []byte) (*Decision, error) {
	request := &admissionv1.AdmissionRequest{Kind: metav1.GroupVersionKind{Kind: kind}, Operation: admissionv1.Create, Name: name, Object: runtime.RawExtension{Raw: text}}
	decision, err := (&Judge{Store: known, Access: access.Fixed(true), offlineArgoCD: o}).Decide(ctx, request, Validating)
	switch {
	case err != nil || decision.Denied():
	case kind == "AppProject":
		var project argocd.AppProject
		err = json.Unmarshal(text, &project)
		o.source.Projects = append(slices.DeleteFunc(o.source.Projects, func(p argocd.AppProject) bool { return p.Name == name }), project)
	case name == argocd.PolicyConfigMap:
		policy := corev1.ConfigMap{Data: map[string]string{}}
		err = json.Unmarshal(text, &policy)
		o.source.Data = policy.Data
	}
	return decision, err
}

// AppProjects returns a copy, as the rules change it.
func (o *OfflineArgoCD) AppProjects(context.Context, string) ([]argocd.AppProject, error) {
	return slices.Clone(o.source.Projects), nil
}

// Source returns a copy too.
func (o *OfflineArgoCD) Source(context.Context, string) (argocd.Source, error) {
	return argocd.Source{Data: o.source.Data, Projects: slices.Clone(o.source.Projects)}, nil
}

// Tables returns none: they refuse only a change from a stored policy, which is not known.
func (*OfflineArgoCD) Tables(context.Context, string) ([]corev1.ConfigMap, error) { return nil, nil }
