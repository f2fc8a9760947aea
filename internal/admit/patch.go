package admit

import (
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/project"
)

// marks are an object's labels and annotations, the only things that the guard patches.
type marks struct{ labels, annotations map[string]string }

func marksOf(object metav1.Object) marks {
	return marks{maps.Clone(object.GetLabels()), maps.Clone(object.GetAnnotations())}
}

// keys names some labels and annotations.
type keys struct{ labels, annotations []string }

// copy makes these keys of to what they are in from, absent ones included.
func (k keys) copy(to *metav1.ObjectMeta, from metav1.ObjectMeta) {
	for _, key := range k.labels {
		if value, ok := from.Labels[key]; ok {
			metav1.SetMetaDataLabel(to, key, value)
		} else {
			delete(to.Labels, key)
		}
	}
	for _, key := range k.annotations {
		if value, ok := from.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(to, key, value)
		} else {
			delete(to.Annotations, key)
		}
	}
}

func (k keys) differ(a, b metav1.ObjectMeta) bool {
	return slices.ContainsFunc(k.labels, func(key string) bool { return a.Labels[key] != b.Labels[key] }) ||
		slices.ContainsFunc(k.annotations, func(key string) bool { return a.Annotations[key] != b.Annotations[key] })
}

// patchFrom turns what the rules changed into explicit operations: a patch made from the whole
// object would drop any field that this build does not know.
func (r *review) patchFrom(sent, wanted marks) {
	labels, labelPatch := difference("/metadata/labels", sent.labels, wanted.labels)
	annotations, annotationPatch := difference("/metadata/annotations", sent.annotations, wanted.annotations)
	changed := project.List(slices.Concat(labels, annotations))
	switch {
	case changed == "" || r.Denied():
		r.Patched = nil
	case r.phase == Validating:
		r.refuse(Managed.says("%q must have the guard's values for %s, which were changed after it had set them. "+
			"Send the request again; if it is refused again, make the other mutating webhooks leave those alone.", r.Name, changed))
	default:
		r.Patch = slices.Concat(labelPatch, annotationPatch)
		if len(r.Patched) == 0 {
			r.Patched = []Finding{Managed.says("Reset %s, which only the guard sets.", changed)}
		}
	}
	if r.AuditOnly {
		r.Patch = r.stripUnearned(sent.annotations, wanted.annotations)
	}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func difference(path string, sent, wanted map[string]string) (changed []string, patch []jsonpatch.Operation) {
	for _, key := range sets.List(sets.KeySet(sent).Union(sets.KeySet(wanted))) {
		was, had := sent[key]
		value, has := wanted[key]
		operation := jsonpatch.NewOperation("add", path+"/"+pointerEscaper.Replace(key), value)
		if had == has && was == value {
			continue
		} else if !has {
			operation.Operation, operation.Value = "remove", nil
		}
		changed, patch = append(changed, key), append(patch, operation)
	}
	if len(sent) == 0 && len(wanted) > 0 {
		patch = []jsonpatch.Operation{jsonpatch.NewOperation("add", path, wanted)}
	}
	return changed, patch
}
