package network

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
	networkingv1 "k8s.io/api/networking/v1"
	netutils "k8s.io/utils/net"
)

var (
	everywhere = []string{"0.0.0.0/0", "::/0"}
	// nonPublic are the private, shared and link-local ranges, where a pod may have its address.
	nonPublic = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7", "fe80::/10"}
)

// parseCIDR reads a range as Kubernetes does: with leading zeros, host bits, or IPv4 mapped into IPv6.
func parseCIDR(cidr string) (netip.Prefix, bool) {
	_, network, err := netutils.ParseCIDRSloppy(cidr)
	if err != nil {
		return netip.Prefix{}, false
	}
	prefix, err := netip.ParsePrefix(network.String())
	return prefix, err == nil
}

func prefixes(cidrs []string) []netip.Prefix {
	var parsed []netip.Prefix
	for _, cidr := range cidrs {
		if prefix, ok := parseCIDR(cidr); ok && !slices.Contains(parsed, prefix) {
			parsed = append(parsed, prefix)
		}
	}
	return parsed
}

// addressSet returns the addresses in any of the ranges and in none of the exceptions.
func addressSet(cidrs []string, except ...string) *netipx.IPSet {
	return build(func(b *netipx.IPSetBuilder) {
		for _, prefix := range prefixes(cidrs) {
			b.AddPrefix(prefix)
		}
		for _, cidr := range except {
			// Plugins differ over a mapped exception, so it counts for nothing.
			if prefix, err := netip.ParsePrefix(cidr); err == nil && !prefix.Addr().Is4In6() {
				b.RemovePrefix(prefix.Masked())
			}
		}
	})
}

func blockSet(block *networkingv1.IPBlock) *netipx.IPSet {
	return addressSet([]string{block.CIDR}, block.Except...)
}

func intersection(a, b *netipx.IPSet) *netipx.IPSet {
	return build(func(set *netipx.IPSetBuilder) { set.AddSet(a); set.Intersect(b) })
}

func within(inner, outer *netipx.IPSet) bool { return intersection(inner, outer).Equal(inner) }

func build(steps func(*netipx.IPSetBuilder)) *netipx.IPSet {
	var builder netipx.IPSetBuilder
	steps(&builder)
	set, _ := builder.IPSet() // only an invalid prefix fails, and these have been parsed
	return set
}
