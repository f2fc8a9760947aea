package admit

// The API server calls the validating webhook and the fill together, with the same review. Where
// both reach one replica, the fill takes the other's decision and asks no question twice.

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"glowpod.dev/guard/internal/project"
)

// twinLag is how long a decision waits for its fill. It is short, as rights change.
const twinLag = 50 * time.Millisecond

type twins struct {
	mu      sync.Mutex
	offered map[[sha256.Size]byte]*offer
}

type offer struct {
	done chan struct{}
	// decision stays nil if none could be made.
	decision *Decision
}

// fingerprint covers all of a review but its UID, which each call has anew. So a forged call can
// offer only what the guard would decide about the real one.
func fingerprint(request admissionv1.AdmissionRequest) [sha256.Size]byte {
	request.UID = ""
	encoded, _ := request.Marshal() // has no failing path
	return sha256.Sum256(encoded)
}

// offer returns what to call with the decision.
func (t *twins) offer(request *admissionv1.AdmissionRequest) func(*Decision) {
	key, o := fingerprint(*request), &offer{done: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.offered == nil {
		t.offered = map[[sha256.Size]byte]*offer{}
	}
	t.offered[key] = o
	return func(decision *Decision) {
		o.decision = decision
		close(o.done)
		time.AfterFunc(twinLag, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.offered[key] == o {
				delete(t.offered, key)
			}
		})
	}
}

// take returns nil if there is no decision to be had.
func (t *twins) take(ctx context.Context, request *admissionv1.AdmissionRequest) *Decision {
	key := fingerprint(*request)
	t.mu.Lock()
	o := t.offered[key]
	delete(t.offered, key)
	t.mu.Unlock()
	if o == nil {
		return nil
	}
	select {
	case <-o.done:
		// It may be from an earlier try of this request, and an old refusal would leave this one unfilled.
		if o.decision != nil && o.decision.Denied() {
			return nil
		}
	default:
	}
	select {
	case <-o.done:
		return o.decision
	case <-ctx.Done():
		return nil
	}
}

// DecideForFill is Decide, while Validating, for a call that has the validating webhook's beside it.
func (j *Judge) DecideForFill(ctx context.Context, request *admissionv1.AdmissionRequest) (*Decision, error) {
	if decision := j.twins.take(ctx, request); decision != nil {
		return decision, nil
	}
	return j.Decide(ctx, request, Validating)
}

// decideAndOffer is Decide for a webhook's call.
func (j *Judge) decideAndOffer(ctx context.Context, request *admissionv1.AdmissionRequest, phase Phase) (decision *Decision, err error) {
	if kind := project.Kind(request.Kind.Kind); phase == Validating && (kind == project.KindNamespace || kind == project.KindBinding) {
		share := j.twins.offer(request)
		defer func() { share(decision) }()
	}
	return j.Decide(ctx, request, phase)
}
