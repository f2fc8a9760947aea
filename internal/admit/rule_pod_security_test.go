package admit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	podsecurity "k8s.io/pod-security-admission/api"
)

func TestShortfall(t *testing.T) {
	parse := func(text string) podsecurity.LevelVersion {
		labels := map[string]string{}
		level, version, _ := strings.Cut(text, ":")
		if level != "" {
			labels[podsecurity.EnforceLevelLabel] = level
		}
		if version != "" {
			labels[podsecurity.EnforceVersionLabel] = version
		}
		return enforced(labels)
	}
	for _, test := range []struct{ floor, has, fix string }{
		{"baseline", "baseline", ""},
		{"baseline", "restricted", ""},
		{"baseline:v1.30", "baseline", ""},
		{"baseline:v1.9", "baseline:v1.30", ""},
		{"", "privileged:v1.0", ""},
		{"baseline", "", "pod-security.kubernetes.io/enforce=baseline"},
		{"restricted", "baseline", "pod-security.kubernetes.io/enforce=restricted"},
		{"baseline", "baseline:v1.30", "pod-security.kubernetes.io/enforce-version=latest"},
		{"baseline:v1.30", "restricted:v1.9", "pod-security.kubernetes.io/enforce-version=v1.30"},
	} {
		assert.Equal(t, test.fix, shortfall(parse(test.has), parse(test.floor)), "%q against %q", test.has, test.floor)
	}
}
