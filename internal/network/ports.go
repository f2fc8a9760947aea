package network

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var protocols = []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}

// portRange is an entry of a rule's ports. One with a name may stand for any number.
type portRange struct {
	protocol    corev1.Protocol
	first, last int32
	name        string
}

// readPorts spells out that an empty list means every port of every protocol.
func readPorts(ports []networkingv1.NetworkPolicyPort) []portRange {
	var ranges []portRange
	if len(ports) == 0 {
		for _, protocol := range protocols {
			ranges = append(ranges, portRange{protocol: protocol, first: 1, last: math.MaxUint16})
		}
	}
	for _, port := range ports {
		r := portRange{protocol: *cmp.Or(port.Protocol, new(corev1.ProtocolTCP)), first: 1, last: math.MaxUint16}
		switch {
		case port.Port == nil:
		case port.Port.Type == intstr.String:
			r.name = port.Port.StrVal
		default:
			r.first, r.last = port.Port.IntVal, *cmp.Or(port.EndPort, &port.Port.IntVal)
		}
		ranges = append(ranges, r)
	}
	return ranges
}

func (r portRange) covers(other portRange) bool {
	return r.protocol == other.protocol && r.first <= other.first && other.last <= r.last && (r.name == "" || r.name == other.name)
}

// isDNS is harmless wherever it goes, and charts in strict mode allow it to anywhere.
func (r portRange) isDNS() bool {
	return r.first == 53 && r.last == 53 && r.protocol != corev1.ProtocolSCTP
}

func coversAll(outer, inner []portRange) bool {
	return !slices.ContainsFunc(inner, func(r portRange) bool {
		return !slices.ContainsFunc(outer, func(o portRange) bool { return o.covers(r) })
	})
}
