package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/audit"
	"glowpod.dev/guard/internal/project"
)

// Barrier holds a pod until its namespace has its policies. Anyone can call it, so it takes only
// a namespace's name from the call, and writes only what committed state calls for.
type Barrier struct{ *Writer }

// Handle fills the pod's namespace, and lets the pod in.
func (b Barrier) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Kind.Kind != "Pod" || !project.ValidName(request.Namespace) {
		return admission.Errored(http.StatusBadRequest, fmt.Errorf("the barrier reviews Pods in a namespace, not a %q in %q", request.Kind.Kind, request.Namespace))
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()

	decision, response := audit.Decision{Name: request.Name, Outcome: audit.Allowed}, admission.Allowed("")
	var err error
	if decision.Project, err = b.secure(ctx, request.Namespace, request.DryRun != nil && *request.DryRun); err != nil {
		decision.Outcome, decision.Rule = audit.Denied, "barrier"
		decision.Reason = fmt.Sprintf("[barrier] Namespace %q does not have its network policies yet: %v. "+
			"Try again, and remove that obstacle if it persists.", request.Namespace, err)
		response = admission.Denied(decision.Reason)
	}
	b.Audit.Admission(&request.AdmissionRequest, decision)
	response.AuditAnnotations = decision.Annotations()
	return response
}

func (b Barrier) secure(ctx context.Context, name string, dryRun bool) (owner string, err error) {
	if err := b.Store.WaitUntilFull(ctx); err != nil {
		return "", err
	}
	if err := errors.Join(b.Store.Refresh(ctx, project.NamespaceRef(name)), b.Store.RefreshPolicies(ctx, name)); err != nil {
		return "", err
	}
	namespace := b.Store.Namespace(name)
	if namespace == nil || namespace.Project == "" {
		return "", nil
	}
	if dryRun || !namespace.Filling {
		return namespace.Project, nil
	}
	if err := b.Store.Refresh(ctx, project.SettingsRef(namespace.Project)); err != nil {
		return namespace.Project, err
	}
	failed := b.carryOut(ctx, func() []project.Write {
		state := b.Store.State(namespace.Project)
		return slices.DeleteFunc(state.PlanNamespace(name), func(w project.Write) bool {
			if w.Ref.IsPolicy() {
				return w.Change == project.Removed
			}
			return w.Change != project.Added || w.NotBefore.After(state.Now)
		})
	})
	// A binding that failed is the syncer's to retry: it does not endanger the pod.
	for _, ref := range slices.SortedFunc(maps.Keys(failed), project.Ref.Compare) {
		if ref.IsPolicy() {
			return namespace.Project, failed[ref]
		}
	}
	return namespace.Project, nil
}
