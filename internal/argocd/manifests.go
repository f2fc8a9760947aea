package argocd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// looksLikeManifest finds what no line of a policy starts with.
var looksLikeManifest = regexp.MustCompile(`\A\s*\{|(?m)^\s*"?(apiVersion|kind|data|configs)"?\s*:`)

// ParseSource reads a policy file: CSV, or manifests that hold the ConfigMap and perhaps AppProjects.
// Its error is Problems.
func ParseSource(name string, data []byte) (Source, error) {
	source, err := parseSource(name, data)
	if err != nil {
		return source, Problems{Line{Source: name}.problem("%s", strings.TrimLeft(strings.TrimPrefix(err.Error(), name), ": "))}
	}
	return source, nil
}

func parseSource(name string, data []byte) (Source, error) {
	if !looksLikeManifest.Match(asUTF8(data)) {
		return Source{File: name, Data: map[string]string{csvKey: string(data)}}, nil
	}
	configMaps, appProjects, err := parseManifests(name, data)
	if err != nil {
		return Source{}, err
	}
	if len(configMaps) > 1 {
		configMaps = slices.DeleteFunc(configMaps, func(m manifest) bool { return m.Name != PolicyConfigMap })
	}
	if len(configMaps) != 1 {
		return Source{}, fmt.Errorf("%s: it must hold one ConfigMap %s, and holds %d. If it is a chart's values, give what `helm template` makes of it", name, PolicyConfigMap, len(configMaps))
	}
	source := Source{Projects: appProjects}
	if raw := configMaps[0].Data; raw != nil && json.Unmarshal(raw, &source.Data) != nil {
		return Source{}, fmt.Errorf("%s: each value under `data` must be a string. Quote a list, as in scopes: '[groups]'", name)
	}
	if configMaps[0].Misplaced != nil {
		return Source{}, fmt.Errorf("%s: policy.csv is outside `data`. Indent it under that", name)
	}
	isPolicy := func(key string) bool { return strings.HasPrefix(key, "policy.") }
	if other := configMaps[0].Name; other != PolicyConfigMap && !slices.ContainsFunc(slices.Collect(maps.Keys(source.Data)), isPolicy) && other != "" {
		return Source{}, fmt.Errorf("%s: it holds the ConfigMap %q, which has no policy. Give the file with %s", name, other, PolicyConfigMap)
	}
	return source, nil
}

// ParseProjects reads the AppProjects in a file of manifests.
func ParseProjects(name string, data []byte) ([]AppProject, error) {
	_, appProjects, err := parseManifests(name, data)
	if err == nil && len(appProjects) == 0 {
		err = fmt.Errorf("%s holds no AppProject", name)
	}
	return appProjects, err
}

// asUTF8 follows a byte-order mark, and drops it, as kubectl and spreadsheets do.
func asUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data) // it replaces what it cannot decode
	return text
}

type manifest struct {
	Kind     string `json:"kind"`
	Metadata `json:"metadata"`
	Data     json.RawMessage   `json:"data"`
	Items    []json.RawMessage `json:"items"`
	// Misplaced is the policy, where `data:` was forgotten.
	Misplaced json.RawMessage `json:"policy.csv"`
	raw       json.RawMessage
}

func parseManifests(name string, data []byte) (configMaps []manifest, appProjects []AppProject, err error) {
	var add func(json.RawMessage) error
	add = func(raw json.RawMessage) error {
		m := manifest{raw: raw}
		if err := json.Unmarshal(raw, &m); err != nil {
			return fmt.Errorf("a document is no Kubernetes object: %w", err)
		}
		if m.Kind == "ConfigMap" || m.Kind == "" && m.Data != nil {
			configMaps = append(configMaps, m)
		}
		if m.Kind == "AppProject" {
			appProjects = append(appProjects, AppProject{})
			if err := json.Unmarshal(raw, &appProjects[len(appProjects)-1]); err != nil {
				return fmt.Errorf("AppProject %q: %w", m.Name, err)
			}
		}
		for _, item := range m.Items {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(asUTF8(data)), 4096)
	for {
		var raw json.RawMessage
		if err = decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return configMaps, appProjects, nil
		} else if err == nil && raw != nil {
			err = add(raw)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
	}
}
