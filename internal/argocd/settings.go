package argocd

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Settings are the chart's values under `argocd`, where each is described.
type Settings struct {
	CheckPolicies       bool     `json:"checkPolicies"`
	ClusterName         string   `json:"clusterName"`
	Controllers         []string `json:"controllers"`
	TrustedApplications []string `json:"trustedApplications"`
	TrackingLabels      []string `json:"trackingLabels"`
}

// Validate refuses a pattern that would silently match nothing.
func (s Settings) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, controller := range s.Controllers {
		// The chart turns these into regular expressions, and knows no other wildcard.
		if controller == "" || strings.ContainsAny(controller, `?[]{}\`) {
			errs = append(errs, field.Invalid(path.Child("controllers").Index(i), controller, "must be a user name, whose only wildcard is *"))
		}
	}
	for i, name := range s.TrustedApplications {
		if name == "" || compileGlob(name).malformed != nil {
			errs = append(errs, field.Invalid(path.Child("trustedApplications").Index(i), name, "must be an Application's name, or a glob"))
		}
	}
	return errs
}

// IsController reports whether this user writes for Applications.
func (s Settings) IsController(user string) bool { return matchesAny(s.Controllers, user) }

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return globMatches(pattern, text) })
}
