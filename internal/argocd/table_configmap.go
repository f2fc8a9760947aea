package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// TablesIn reads each key as a table, and returns the rows of those that can be read. binaryData
// counts too, where kubectl puts a file that is not UTF-8.
func (v Vocabulary) TablesIn(configMap *corev1.ConfigMap) (rows []Expectation, err error) {
	files := map[string][]byte{}
	maps.Copy(files, configMap.BinaryData)
	for key, text := range configMap.Data {
		files[key] = []byte(text)
	}
	for _, key := range slices.Sorted(maps.Keys(files)) {
		more, unreadable := v.parseCSV(configMap.Name+"/"+key, files[key])
		rows, err = append(rows, more...), errors.Join(err, unreadable)
	}
	return rows, err
}

func (v Vocabulary) tablesInManifests(source string, data []byte) (rows []Expectation, err error) {
	manifests, _, err := parseManifests(source, data)
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		var configMap corev1.ConfigMap
		if err := json.Unmarshal(m.raw, &configMap); err != nil {
			return nil, fmt.Errorf("%s: ConfigMap %q: %w", source, m.Name, err)
		}
		if _, labelled := configMap.Labels[ExpectationsLabel]; labelled {
			more, err := v.TablesIn(&configMap)
			if rows = append(rows, more...); err != nil {
				return nil, err
			}
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s holds no table in a ConfigMap labelled %s", source, ExpectationsLabel)
	}
	return rows, nil
}
