package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"glowpod.dev/guard/internal/config"
)

// selfServicePath follows a stage's path in the chart's webhooks for namespaces, and is itself
// followed by a digest of each self-service group. An upgrade gives those groups their rights at
// once, while replicas that would not hold them to their projects still answer.
const selfServicePath = "/self-service/"

func groupDigest(group string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(group)))[:12]
}

// selfServiceReviews is reviews for calls under selfServicePath.
func selfServiceReviews(stage string, settings *config.Config, handler admission.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, digests, _ := strings.Cut(r.URL.Path, selfServicePath)
		unknown := func(group string) bool {
			return !slices.Contains(settings.SelfService.Groups, group) && slices.Contains(strings.Split(digests, "/"), groupDigest(group))
		}
		reviews(stage, admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
			// Owners get rights over their namespaces too, which a replica in audit mode would not check.
			if settings.Mode == config.Audit || slices.ContainsFunc(request.UserInfo.Groups, unknown) {
				return admission.Denied("[upgrade] Self-service has been switched on, and this replica of the guard has older settings. Try again when its rollout has finished.")
			}
			return handler.Handle(ctx, request)
		})).ServeHTTP(w, r)
	})
}
