// Package network works out the NetworkPolicies of a project's namespaces. It imports no client.
package network

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Settings are the cluster-wide network settings, the chart's `network` values.
type Settings struct {
	PlatformNamespaces []string  `json:"platformNamespaces"`
	Isolation          Isolation `json:"isolation"`
	Metadata           Metadata  `json:"metadata"`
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
	var errs field.ErrorList
	for i, name := range s.PlatformNamespaces {
		for _, problem := range validation.IsDNS1123Label(name) {
			errs = append(errs, field.Invalid(path.Child("platformNamespaces").Index(i), name, problem))
		}
	}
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

func validateCIDRs(path *field.Path, cidrs []string) field.ErrorList {
	var errs field.ErrorList
	for i, cidr := range cidrs {
		errs = append(errs, validation.IsValidCIDR(path.Index(i), cidr)...)
	}
	return errs
}
