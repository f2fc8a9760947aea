package admit

import (
	"bytes"
	"maps"
	"slices"

	"gomodules.xyz/jsonpatch/v2"

	"glowpod.dev/guard/internal/project"
)

// trusted are the annotations on whose word the guard gives access. Audit mode still strips a
// forged one, or it would take effect on the day that the guard enforces.
var trusted = []string{project.StampAnnotation, project.OriginAnnotation, project.ListingAnnotation}

func claimsTrust(object []byte) bool {
	return slices.ContainsFunc(trusted, func(key string) bool { return bytes.Contains(object, []byte(key)) })
}

func (r *review) stripUnearned(sent, wanted map[string]string) []jsonpatch.Operation {
	kept := maps.Clone(sent)
	for _, key := range trusted {
		if r.Denied() || sent[key] != wanted[key] {
			delete(kept, key)
		}
	}
	_, patch := difference("/metadata/annotations", sent, kept)
	return patch
}

// auditWarnings leaves out the decision's own warnings, which tell of writes that will not be made.
func auditWarnings(d *Decision) []string {
	var warnings []string
	for _, refusal := range d.Refusals {
		warnings = append(warnings, "would refuse: "+refusal.String())
	}
	for _, patch := range d.Patched {
		warnings = append(warnings, "would patch: "+patch.String())
	}
	return warnings
}
