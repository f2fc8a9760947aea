// Package config reads the guard's settings, which the chart renders from its values.
package config

import (
	"cmp"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/validation/field"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/yaml"

	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/network"
)

// Config has no defaults of its own: they are all in the chart's values.yaml.
type Config struct {
	// Namespace and ServiceAccount say where the guard runs, and as whom.
	Namespace           string           `json:"namespace"`
	ServiceAccount      string           `json:"serviceAccount"`
	ProtectedNamespaces []string         `json:"protectedNamespaces"`
	Mode                Mode             `json:"mode"`
	ShareableRoles      []string         `json:"shareableRoles"`
	SelfService         SelfService      `json:"selfService"`
	Fill                Fill             `json:"fill"`
	PodSecurity         PodSecurity      `json:"podSecurity"`
	Network             network.Settings `json:"network"`
	ArgoCD              argocd.Settings  `json:"argocd"`
}

// Mode is whether the guard acts, or only says what it would do.
type Mode string

// In Audit mode refusals and patches become warnings, and the guard's writes become log lines.
const (
	Enforce Mode = "enforce"
	Audit   Mode = "audit"
)

// SelfService configures who may create namespaces in the projects that they own.
type SelfService struct {
	Groups []string `json:"groups"`
}

// Fill configures writing during admission.
type Fill struct {
	Enabled bool `json:"enabled"`
}

// PodSecurity configures the level with which a namespace enters a project.
type PodSecurity struct {
	Enforce podsecurity.Level `json:"enforce"`
}

// Load reads a file strictly, and reports all of its invalid values together. A mode that is not
// empty replaces the file's.
func Load(path string, mode Mode) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading --config: %w", err)
	}
	return Parse(path, text, mode)
}

// Parse is Load for text that has been read already, from the place that source names.
func Parse(source string, text []byte, mode Mode) (_ *Config, err error) {
	var config Config
	if err = yaml.UnmarshalStrict(text, &config); err == nil {
		config.Mode = cmp.Or(mode, config.Mode)
		err = config.validate().ToAggregate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s, rendered from the chart's values: %w", source, err)
	}
	return &config, nil
}

func (c *Config) validate() field.ErrorList {
	var errs field.ErrorList
	if c.Namespace == "" {
		errs = append(errs, field.Required(field.NewPath("namespace"), "the guard's own namespace"))
	}
	if c.ServiceAccount == "" {
		errs = append(errs, field.Required(field.NewPath("serviceAccount"), "the account that the guard runs as"))
	}
	if c.Mode != Enforce && c.Mode != Audit {
		errs = append(errs, field.NotSupported(field.NewPath("mode"), c.Mode, []Mode{Enforce, Audit}))
	}
	if c.Mode == Audit && len(c.SelfService.Groups) > 0 {
		errs = append(errs, field.Forbidden(field.NewPath("selfService", "groups"), "needs mode enforce: in audit mode they could create namespaces in any project"))
	}
	for i, role := range c.ShareableRoles {
		if role == "" || role == "*" || role == "cluster-admin" {
			errs = append(errs, field.Invalid(field.NewPath("shareableRoles").Index(i), role, "must name one ClusterRole other than cluster-admin, as the guard may bind it anywhere"))
		}
	}
	if !c.PodSecurity.Enforce.Valid() {
		levels := []podsecurity.Level{podsecurity.LevelPrivileged, podsecurity.LevelBaseline, podsecurity.LevelRestricted}
		errs = append(errs, field.NotSupported(field.NewPath("podSecurity", "enforce"), c.PodSecurity.Enforce, levels))
	}
	errs = append(errs, c.ArgoCD.Validate(field.NewPath("argocd"))...)
	return append(errs, c.Network.Validate(field.NewPath("network"))...)
}
