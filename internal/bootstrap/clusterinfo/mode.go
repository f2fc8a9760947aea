package clusterinfo

import (
	"encoding/json"
	"fmt"
)

// ClientCAMode says which CA signs the API server's client certificates.
type ClientCAMode string

// A Legacy cluster uses its own CA, and a Split one publishes another.
const (
	Legacy ClientCAMode = "legacy"
	Split  ClientCAMode = "split"
)

// ClientCAMode reads the kubeconfig extension of this name. Without one the cluster is Legacy.
func (a Authenticated) ClientCAMode(name string) (ClientCAMode, error) {
	var modes []ClientCAMode
	for _, extension := range a.extensions {
		if extension.Name != name {
			continue
		}
		var mode ClientCAMode
		if err := json.Unmarshal(extension.Extension.Raw, &mode); err != nil || (mode != Legacy && mode != Split) {
			return "", fmt.Errorf("%w: extension %q must be legacy or split, not %#.100q", ErrClientCAMode, name, extension.Extension.Raw)
		}
		modes = append(modes, mode)
	}
	if len(modes) > 1 {
		return "", fmt.Errorf("%w: extension %q is there %d times, so keep one", ErrClientCAMode, name, len(modes))
	}
	return append(modes, Legacy)[0], nil
}
