package admit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/audit"
)

// deadline is shorter than the chart's timeouts, so that a slow decision ends in a message.
const deadline = 8 * time.Second

// Handler serves the mutating or the validating webhook.
type Handler struct {
	Judge *Judge
	Phase Phase
	Audit audit.Log
}

// Handle decides, and records the decision.
func (h Handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	phase := h.Phase
	if h.Judge.AuditOnly {
		phase = Mutating // the object is still as it was sent
	}
	decision, err := h.Judge.decideAndOffer(ctx, &request.AdmissionRequest, phase)
	if errors.Is(err, ErrMalformed) && h.Phase == Mutating && request.Kind.Kind == "Project" {
		return admission.Allowed("") // its schema has yet to be checked, and names the field
	}
	if errors.Is(err, ErrMalformed) {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err != nil {
		h.Audit.Admission(&request.AdmissionRequest, audit.Decision{Name: request.Name, Outcome: audit.Failed, Reason: err.Error()})
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("the guard could not decide, so try again: %w", err))
	}

	record := decision.Audit()
	response := admission.Patched("", decision.Patch...).WithWarnings(decision.Warnings...)
	switch {
	case h.Judge.AuditOnly && h.Phase == Mutating:
		if len(decision.Patch) == 0 {
			return admission.Allowed("") // validation sees the same object, and reports on it
		}
		record = audit.Decision{Name: record.Name, Project: record.Project, Outcome: audit.Patched, Rule: string(Managed), Reason: strippedMark}
		response = admission.Patched("", decision.Patch...).WithWarnings(strippedMark)
	case h.Judge.AuditOnly:
		response = admission.Allowed("").WithWarnings(auditWarnings(decision)...)
	case decision.Denied():
		response = admission.Denied(record.Reason)
	case h.Phase == Mutating && record.Outcome == audit.Allowed:
		return response // nothing is decided until validation
	}
	h.Audit.Admission(&request.AdmissionRequest, record)
	response.AuditAnnotations = record.Annotations()
	return response
}
