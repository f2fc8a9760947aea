package admit

import (
	"maps"

	"gomodules.xyz/jsonpatch/v2"

	"glowpod.dev/guard/internal/project"
)

// trusted are the annotations on whose word the guard gives access. Audit mode still strips a
// forged one, or it would take effect on the day that the guard enforces.
var trusted = []string{project.StampAnnotation, project.OriginAnnotation, project.ListingAnnotation}

const strippedMark = "[managed] Removed a mark of the guard's that this write has not earned, in audit mode too."

func (r *review) stripUnearned(sent, wanted map[string]string) []jsonpatch.Operation {
	kept := maps.Clone(sent)
	for _, key := range trusted {
		earned := sent[key] == wanted[key] || sent[key] == r.storedAnnotations[key] && wanted[key] != ""
		if r.Denied() || !earned {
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
