package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/metrics"
)

// maxReview is above anything that an API server can send: two objects of 3 MiB, in which JSON may
// spell each byte with six. controller-runtime's own limit is lower, and a webhook that fails
// open would be skipped for any object that its writer had padded past it.
const maxReview = 40 << 20

var allowAll = admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })

func reviews(stage string, handler admission.Handler) http.Handler {
	hook := &admission.Webhook{Handler: metrics.Measured(stage, handler)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, done, err := awaitRoom(w, r)
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		if err != nil && !tooLarge {
			http.Error(w, "could not take in the review: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		var review admissionv1.AdmissionReview
		var response admission.Response
		if err == nil {
			defer done()
			err = json.Unmarshal(body, &review)
		}
		switch {
		case tooLarge:
			response = admission.Errored(http.StatusRequestEntityTooLarge, fmt.Errorf("the review is larger than %d MiB", maxReview>>20))
		case err != nil:
			response = admission.Errored(http.StatusBadRequest, fmt.Errorf("the body is no AdmissionReview: %w", err))
		case review.Request == nil:
			response = admission.Errored(http.StatusBadRequest, errors.New("the review has no request"))
		default:
			response = hook.Handle(r.Context(), admission.Request{AdmissionRequest: *review.Request})
		}
		// As an answer this would be a refusal, even from a webhook that fails open.
		if result := response.Result; result != nil && result.Code == http.StatusInternalServerError {
			http.Error(w, result.Message, http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{ // fails only if the caller has gone
			TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
			Response: &response.AdmissionResponse,
		})
	})
}
