package clusterinfo

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"glowpod.dev/guard/internal/bootstrap/cabundle"
)

// Pins are the hashes of the CAs that may be trusted. The zero value admits none.
type Pins struct{ hashes []string }

var pinPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// ParsePins never repeats its input, which may be a token in the wrong place.
func ParsePins(hashes ...string) (Pins, error) {
	if len(hashes) == 0 {
		return Pins{}, errors.New("a CA hash is required: copy it from `kubectl glowpod invite`")
	}
	var pins Pins
	for _, hash := range hashes {
		hash = strings.ToLower(strings.TrimSpace(hash))
		if !pinPattern.MatchString(hash) {
			return Pins{}, errors.New("a CA hash is sha256: and 64 hex digits: copy it from `kubectl glowpod invite`")
		}
		pins.hashes = append(pins.hashes, hash)
	}
	return pins, nil
}

// check wants a pin for every CA, as any one of them could vouch for a server. It does not show the
// hashes that it met, so that nobody is tempted to copy one from an impostor.
func (p Pins) check(bundle cabundle.Bundle) error {
	all := bundle.Hashes()
	unpinned := slices.DeleteFunc(slices.Clone(all), func(hash string) bool { return slices.Contains(p.hashes, hash) })
	switch len(unpinned) {
	case 0:
		return nil
	case len(all):
		return fmt.Errorf("%w: the hash is wrong, or this is another cluster. Copy the whole command from `kubectl glowpod invite`", ErrWrongHash)
	default:
		return fmt.Errorf("%w (%d of %d): if the CA is being rotated, get a new invite; if not, find out who added it", ErrUnpinnedCA, len(unpinned), len(all))
	}
}
