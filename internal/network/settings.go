// Package network works out the guard's NetworkPolicies, what a team's own policy opens, and who can
// reach whom. It imports no client.
package network

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Settings are the cluster-wide network settings, the chart's `network` values.
type Settings struct {
	PlatformNamespaces []string  `json:"platformNamespaces"`
	PodCIDRs           []string  `json:"podCIDRs"`
	Isolation          Isolation `json:"isolation"`
	Metadata           Metadata  `json:"metadata"`
	MetricsStore       Store     `json:"metricsStore"`
	LogStore           Store     `json:"logStore"`
}

// Store configures the ingress policy of a service that holds every project's data.
type Store struct {
	Enabled             bool                 `json:"enabled"`
	Namespace           string               `json:"namespace"`
	PodSelector         metav1.LabelSelector `json:"podSelector"`
	AllowFromNamespaces []string             `json:"allowFromNamespaces"`
}

// Isolation configures the ingress policy.
type Isolation struct {
	Enabled        bool     `json:"enabled"`
	AllowFromCIDRs []string `json:"allowFromCIDRs"`
}

// Metadata configures the egress policy that blocks cloud metadata services.
type Metadata struct {
	Enabled      bool        `json:"enabled"`
	BlockedCIDRs []string    `json:"blockedCIDRs"`
	Exceptions   []Exception `json:"exceptions"`
}

// Exception keeps one port reachable inside the blocked ranges.
type Exception struct {
	CIDRs     []string          `json:"cidrs"`
	Protocols []corev1.Protocol `json:"protocols"`
	Port      int32             `json:"port"`
}

// Validate reports every setting from which no valid policy could be made.
func (s Settings) Validate(path *field.Path) field.ErrorList {
	errs := validateNames(path.Child("platformNamespaces"), s.PlatformNamespaces)
	errs = append(errs, validateCIDRs(path.Child("podCIDRs"), s.PodCIDRs)...)
	errs = append(errs, s.MetricsStore.validate(path.Child("metricsStore"))...)
	errs = append(errs, s.LogStore.validate(path.Child("logStore"))...)
	errs = append(errs, validateCIDRs(path.Child("isolation", "allowFromCIDRs"), s.Isolation.AllowFromCIDRs)...)

	blocked := path.Child("metadata", "blockedCIDRs")
	errs = append(errs, validateCIDRs(blocked, s.Metadata.BlockedCIDRs)...)
	for i, cidr := range s.Metadata.BlockedCIDRs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Bits() == 0 {
			errs = append(errs, field.Invalid(blocked.Index(i), cidr, "must be narrower than all addresses"))
		}
	}
	for i, exception := range s.Metadata.Exceptions {
		errs = append(errs, exception.validate(path.Child("metadata", "exceptions").Index(i))...)
	}
	return errs
}

func (e Exception) validate(path *field.Path) field.ErrorList {
	errs := validateCIDRs(path.Child("cidrs"), e.CIDRs)
	// In a policy, an empty list means every address or every port.
	if len(e.CIDRs) == 0 {
		errs = append(errs, field.Required(path.Child("cidrs"), "list at least one range"))
	}
	if len(e.Protocols) == 0 {
		errs = append(errs, field.Required(path.Child("protocols"), "list TCP, UDP or both"))
	}
	for i, protocol := range e.Protocols {
		if protocol != corev1.ProtocolTCP && protocol != corev1.ProtocolUDP {
			errs = append(errs, field.NotSupported(path.Child("protocols").Index(i), protocol, []string{"TCP", "UDP"}))
		}
	}
	for _, problem := range validation.IsValidPortNum(int(e.Port)) {
		errs = append(errs, field.Invalid(path.Child("port"), e.Port, problem))
	}
	return errs
}

func (s Store) validate(path *field.Path) field.ErrorList {
	if !s.Enabled {
		return nil
	}
	return slices.Concat(
		validateName(path.Child("namespace"), s.Namespace),
		metavalidation.ValidateLabelSelector(&s.PodSelector, metavalidation.LabelSelectorValidationOptions{}, path.Child("podSelector")),
		validateNames(path.Child("allowFromNamespaces"), s.AllowFromNamespaces))
}

func validateNames(path *field.Path, names []string) field.ErrorList {
	var errs field.ErrorList
	for i, name := range names {
		errs = append(errs, validateName(path.Index(i), name)...)
	}
	return errs
}

func validateName(path *field.Path, name string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range validation.IsDNS1123Label(name) {
		errs = append(errs, field.Invalid(path, name, problem))
	}
	return errs
}

func validateCIDRs(path *field.Path, cidrs []string) field.ErrorList {
	var errs field.ErrorList
	for i, cidr := range cidrs {
		errs = append(errs, validation.IsValidCIDR(path.Index(i), cidr)...)
	}
	return errs
}
