// Package admit decides on writes to namespaces, bindings, policies and Projects. Each rule has its own file.
package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// Phase is the stage of admission that asks.
type Phase int

// While Mutating, what is missing is patched in. While Validating, it is too late for that.
const (
	Mutating Phase = iota
	Validating
)

// ErrMalformed marks a review that no API server would send.
var ErrMalformed = errors.New("malformed review")

// Judge makes decisions. It writes nothing to the cluster.
type Judge struct {
	Store  *store.Store
	Access *access.Checker
	// AuditOnly turns refusals and patches into warnings.
	AuditOnly bool
	// ArgoCD has no controllers if it is the zero value.
	ArgoCD argocd.Reader
	// offlineArgoCD takes its place where there is no cluster.
	offlineArgoCD *OfflineArgoCD
	twins         twins
}

// review is one pass over one request.
type review struct {
	*Judge
	Decision
	// Access hides the judge's, so that the deputy rule can narrow it.
	Access  rights
	checker access.Checker
	phase   Phase
	person  authenticationv1.UserInfo
	// fieldManager is the one that the request names, if any.
	fieldManager string
	// uid and version identify the object as it is stored; a create has no version.
	uid               types.UID
	version           string
	storedAnnotations map[string]string
	// reliedOn is the cached state behind a refusal, if there is one.
	reliedOn *project.State
	// lackedIn is one of its namespaces in which the writer lacks the right, if that is the cause.
	lackedIn string
}

// Decide applies every rule. An error means that no decision could be made.
func (j *Judge) Decide(ctx context.Context, request *admissionv1.AdmissionRequest, phase Phase) (*Decision, error) {
	if err := j.Store.WaitUntilFull(ctx); err != nil {
		return nil, err
	}
	r, err := j.review(ctx, request, phase)
	if err == nil && r.reliedOn != nil {
		var stands bool
		if stands, err = r.stands(ctx, request.Kind.Kind); err == nil && !stands {
			r, err = j.review(ctx, request, phase)
		}
	}
	if err == nil {
		err = r.concludeDeputy(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &r.Decision, nil
}

func (j *Judge) review(ctx context.Context, request *admissionv1.AdmissionRequest, phase Phase) (*review, error) {
	r := &review{Judge: j, phase: phase, person: request.UserInfo, checker: *j.Access}
	r.checker.TrustsCache = r.validatesLater()
	var options metav1.UpdateOptions // a create's has the same field
	if json.Unmarshal(request.Options.Raw, &options) == nil {
		r.fieldManager = options.FieldManager
	}
	r.deputise(request)
	switch request.Kind.Kind {
	case "ConfigMap", "AppProject":
		return r, r.argoCD(ctx, request)
	case "Project":
		return r, decodeFor(ctx, r, request, r.settings)
	case "Namespace":
		return r, decodeFor(ctx, r, request, r.namespace)
	case "RoleBinding", "ClusterRoleBinding":
		// The two have the same fields; a ClusterRoleBinding is one with no namespace.
		return r, decodeFor(ctx, r, request, r.binding)
	case "NetworkPolicy":
		return r, decodeFor(ctx, r, request, r.policy)
	}
	return r, fmt.Errorf("%w: the guard does not review the kind %q", ErrMalformed, request.Kind.Kind)
}

type kind interface {
	corev1.Namespace | rbacv1.RoleBinding | networkingv1.NetworkPolicy | v1alpha1.Project
}

type pointerTo[T kind] interface {
	*T
	project.Object
}

// decodeFor hands the rules the stored object (nil for a create) and the written one (nil for a
// delete). What they change in the latter's labels and annotations becomes the patch.
func decodeFor[T kind, P pointerTo[T]](ctx context.Context, r *review, request *admissionv1.AdmissionRequest, rules func(ctx context.Context, old, object P) error) error {
	var old, object P
	if request.Operation != admissionv1.Create {
		old = new(T)
		if err := json.Unmarshal(request.OldObject.Raw, old); err != nil {
			return fmt.Errorf("%w: oldObject: %w", ErrMalformed, err)
		}
		r.Name, r.uid, r.version, r.storedAnnotations = old.GetName(), old.GetUID(), old.GetResourceVersion(), old.GetAnnotations()
	}
	if request.Operation == admissionv1.Delete {
		return rules(ctx, old, nil)
	}
	object = new(T)
	if err := json.Unmarshal(request.Object.Raw, object); err != nil {
		return fmt.Errorf("%w: object: %w", ErrMalformed, err)
	}
	r.Name, r.uid = object.GetName(), cmp.Or(r.uid, object.GetUID())
	sent := marksOf(object)
	err := rules(ctx, old, object)
	r.patchFrom(sent, marksOf(object))
	return err
}

// namespaceIn reads the namespace live if the cache does not show it in the project that the
// request speaks of. It returns nil if there is no such namespace.
func (r *review) namespaceIn(ctx context.Context, name, expected string) (*project.Namespace, error) {
	if namespace := r.Store.Namespace(name); expected != "" && namespace != nil && namespace.Project == expected {
		return namespace, nil
	}
	err := r.Store.Refresh(ctx, project.NamespaceRef(name))
	return r.Store.Namespace(name), err
}

// validatesLater lets a check that patches nothing and reads live wait for the second pass.
func (r *review) validatesLater() bool { return r.phase == Mutating && !r.AuditOnly }

func (r *review) creates() bool { return r.version == "" }

// subjects lists what a member's binding could call the writer.
func (r *review) subjects() []project.Subject {
	subjects := []project.Subject{{Kind: rbacv1.UserKind, Name: r.person.Username}}
	for _, group := range r.person.Groups {
		subjects = append(subjects, project.Subject{Kind: rbacv1.GroupKind, Name: group})
	}
	return subjects
}

// affect records what the request means for a project, should it be allowed.
func (r *review) affect(name string, object project.Ref, removes bool, writes func(*project.State, project.Request) []project.Write) {
	doubt := project.Doubt{Object: object, UID: r.uid, Version: r.version}
	r.Effects = append(r.Effects, Effect{name, project.Request{Doubt: doubt, User: r.person.Username, Removes: removes}, writes})
}

// requireUpdate refuses unless the writer has `update` on the project, or on all if name is empty.
func (r *review) requireUpdate(ctx context.Context, name string, refusal Finding) error {
	allowed, err := r.Access.CanOnProject(ctx, r.person, "update", name)
	if err == nil && !allowed {
		r.refuse(refusal)
	}
	return err
}
