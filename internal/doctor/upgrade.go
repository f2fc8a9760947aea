package doctor

import (
	"bytes"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"glowpod.dev/guard/internal/config"
)

// changedSettings names those that differ, so that one left out of the values does not go unseen.
func changedSettings(before, after *config.Config) []string {
	a, _ := json.Marshal(before) // plain fields cannot fail
	b, _ := json.Marshal(after)
	return changedFields("", a, b)
}

func changedFields(path string, before, after json.RawMessage) (paths []string) {
	if bytes.Equal(before, after) {
		return nil
	}
	var a, b map[string]json.RawMessage
	if json.Unmarshal(before, &a) != nil || json.Unmarshal(after, &b) != nil {
		return []string{strings.TrimPrefix(path, ".")}
	}
	for _, name := range sets.List(sets.KeySet(a).Union(sets.KeySet(b))) {
		paths = append(paths, changedFields(path+"."+name, a[name], b[name])...)
	}
	return paths
}
