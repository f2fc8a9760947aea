package admit

// This file takes a create through admission as the API server would, with no cluster.

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/internal/access"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// UnknownWriter is how messages name the sender of a rehearsed request.
const UnknownWriter = "<writer>"

// Rehearsal is what the rules say of a create whose writer is not known.
type Rehearsal struct {
	// Decision is the one for a writer with every right, so its refusals hold for anyone.
	Decision
	// WithoutRights are the refusals of an otherwise allowed request, for a writer with no right.
	WithoutRights []Finding
	// Admitted is the object as it would be stored. It is nil if the request is denied.
	Admitted project.Object
}

// Rehearse judges the creation of an object, which must name its kind, against a store.Offline. It stores nothing.
func Rehearse(ctx context.Context, known *store.Store, object project.Object) (*Rehearsal, error) {
	decision, admitted, err := (&Judge{Store: known, Access: access.Fixed(true)}).create(ctx, object)
	if err != nil {
		return nil, err
	}
	rehearsal := &Rehearsal{Decision: *decision, Admitted: admitted}
	if decision.Denied() {
		return rehearsal, nil
	}
	if decision, _, err = (&Judge{Store: known, Access: access.Fixed(false)}).create(ctx, object); err != nil {
		return nil, err
	}
	rehearsal.WithoutRights = decision.Refusals
	return rehearsal, nil
}

// create mutates and then validates, and returns both decisions as one.
func (j *Judge) create(ctx context.Context, object project.Object) (*Decision, project.Object, error) {
	mutation, err := j.decideCreate(ctx, object, Mutating)
	if err != nil || mutation.Denied() {
		return mutation, nil, err
	}
	sent := marksOf(object)
	if object, err = patched(object, mutation); err != nil {
		return nil, nil, err
	}
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + "xxxxx")
	}
	decision, err := j.decideCreate(ctx, object, Validating)
	if err != nil || decision.Denied() {
		return decision, nil, err
	}
	decision.Patch, decision.Patched = mutation.Patch, namingKeys(mutation.Patched, sent, marksOf(object))
	decision.Warnings = slices.Compact(slices.Sorted(slices.Values(append(decision.Warnings, mutation.Warnings...))))
	return decision, object, nil
}

// namingKeys keeps the findings that name a changed label or annotation. The others tell of the guard's own records, such as a stamp.
func namingKeys(findings []Finding, sent, stored marks) []Finding {
	labels, _ := difference("", sent.labels, stored.labels)
	annotations, _ := difference("", sent.annotations, stored.annotations)
	return slices.DeleteFunc(findings, func(finding Finding) bool {
		return !slices.ContainsFunc(slices.Concat(labels, annotations), func(key string) bool { return strings.Contains(finding.Message, key) })
	})
}

func (j *Judge) decideCreate(ctx context.Context, object project.Object, phase Phase) (_ *Decision, err error) {
	request := &admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(object.GetObjectKind().GroupVersionKind()), Operation: admissionv1.Create,
		Namespace: object.GetNamespace(), Name: object.GetName(), UserInfo: authenticationv1.UserInfo{Username: UnknownWriter},
	}
	if request.Object.Raw, err = json.Marshal(object); err != nil {
		return nil, err
	}
	return j.Decide(ctx, request, phase)
}

// patched returns a copy of the object, with the decision's patch applied.
func patched(object project.Object, decision *Decision) (project.Object, error) {
	if len(decision.Patch) == 0 {
		return object.DeepCopyObject().(project.Object), nil
	}
	operations, err := json.Marshal(decision.Patch)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if text, err = patch.Apply(text); err != nil {
		return nil, err
	}
	result := reflect.New(reflect.TypeOf(object).Elem()).Interface().(project.Object)
	return result, json.Unmarshal(text, result)
}
