package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/metrics"
	"glowpod.dev/guard/internal/project"
)

// Fill makes a request complete on return, by writing what it implies while it is being admitted.
// It must be served only to the API server itself.
type Fill struct {
	*Writer
	Judge   *admit.Judge
	Notices *Notices
}

// Handle allows every request whatever happens: the syncer finishes what the fill could not.
func (f *Fill) Handle(ctx context.Context, request admission.Request) admission.Response {
	response := admission.Allowed("")
	if request.DryRun != nil && *request.DryRun {
		return response
	}
	until := time.Now().Add(project.DoubtWindow)
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()

	// The validating webhook runs at the same time, so the request may be one that it refuses.
	decision, err := f.Judge.DecideForFill(ctx, &request.AdmissionRequest)
	if err != nil {
		log.FromContext(ctx).Error(err, "the fill could not decide; leaving the request to the syncer")
		metrics.Filled(false)
		return response
	}
	if decision.Denied() {
		return response
	}
	failed := map[project.Ref]error{}
	for _, effect := range decision.Effects {
		effect.Request.Until = until
		maps.Copy(failed, f.fill(ctx, effect, request.Operation == admissionv1.Create))
	}
	metrics.Filled(len(failed) == 0)
	return response.WithWarnings(report(ctx, failed)...)
}

func (f *Fill) fill(ctx context.Context, effect admit.Effect, creates bool) map[project.Ref]error {
	request := effect.Request
	state, err := f.catchUp(ctx, effect, creates)
	if err != nil {
		log.FromContext(ctx).Error(err, "the fill goes by its cache")
	}
	if creates && state.Holds(request.Object) {
		return nil // the request will end in AlreadyExists
	}
	f.Store.Expect(effect.Project, request)
	if effect.Writes == nil {
		return nil
	}
	if request.Removes {
		f.Notices.PostIfSlow(effect.Project, request.Doubt)
	}
	return f.carryOut(ctx, func() []project.Write { return effect.Writes(f.Store.State(effect.Project), request) })
}

// catchUp reads live what earlier requests may have committed a moment ago. A watch takes about
// as long to bring that as a script takes to send its next request.
func (f *Fill) catchUp(ctx context.Context, effect admit.Effect, creates bool) (*project.State, error) {
	own, state := effect.Request.Object, f.Store.State(effect.Project)
	var refs []project.Ref
	if effect.Writes != nil {
		refs = slices.DeleteFunc(state.Doubted(), func(ref project.Ref) bool { return !own.DependsOn(ref) })
	}
	if creates && state.Holds(own) && !slices.Contains(refs, own) {
		refs = append(refs, own)
	}
	if len(refs) == 0 {
		return state, nil
	}
	err := f.Store.Refresh(ctx, refs...)
	return f.Store.State(effect.Project), err
}

// report logs the failures, and words them for the person who made the request.
func report(ctx context.Context, failed map[project.Ref]error) []string {
	var namespaces []string
	for ref, err := range failed {
		log.FromContext(ctx).Error(err, "the fill could not write; leaving it to the syncer")
		namespaces = append(namespaces, ref.Namespace)
	}
	if len(namespaces) == 0 {
		return nil
	}
	slices.Sort(namespaces)
	return []string{fmt.Sprintf("not yet applied in %s; the guard keeps trying, and its log has the cause", project.List(slices.Compact(namespaces)))}
}
