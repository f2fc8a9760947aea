package project

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// DoubtWindow is how long a filled request may take to commit before its fill is undone.
const DoubtWindow = 10 * time.Second

// Doubt describes a request that was filled and may yet fail. The objects that a fill writes
// carry it, so that a syncer on another replica leaves them alone.
type Doubt struct {
	Object Ref       `json:"object"`
	UID    types.UID `json:"uid"`
	// Version is the object's resource version before the request; empty for a create.
	Version string    `json:"version,omitempty"`
	Until   time.Time `json:"until"`
}

func (d Doubt) String() string { return encode(d) }

// ReadDoubt returns the doubt in an object's annotations, or nil.
func ReadDoubt(annotations map[string]string) *Doubt {
	return decode[Doubt](annotations[DoubtAnnotation])
}

func (d *Doubt) is(other Doubt) bool {
	return d != nil && d.Object == other.Object && d.UID == other.UID && d.Version == other.Version
}

// Request is a recent request that a fill has told this process of.
type Request struct {
	Doubt
	User string
	// Removes means that its fill deletes bindings, which leaves no object to carry the doubt.
	Removes bool
}

// Explains reports whether a change to this object, seen at this time, is the request's doing.
func (r Request) Explains(object types.UID, seen time.Time) bool {
	return r.User != "" && r.UID == object && seen.Before(r.Until)
}

// InDoubt reports whether the request may still commit, as far as this state shows.
func (s *State) InDoubt(d *Doubt) bool {
	// The upper bound allows for clocks that differ, and for no mark that holds for ever.
	if d == nil || !s.Now.Before(d.Until) || d.Until.Sub(s.Now) > 2*DoubtWindow {
		return false
	}
	removal := s.Removals[d.Object]
	version := removal.Version
	if object := s.object(d.Object); object != nil {
		version = object.GetResourceVersion()
	} else if removal.UID != d.UID {
		return true
	}
	return version != "" && d.Version != "" && !Newer(version, d.Version)
}

// Doubted lists the objects whose requests may have committed without this state showing it yet.
func (s *State) Doubted() []Ref {
	var refs []Ref
	listed := map[Ref]bool{}
	add := func(d *Doubt) {
		if s.InDoubt(d) && !listed[d.Object] {
			listed[d.Object] = true
			refs = append(refs, d.Object)
		}
	}
	for _, request := range s.Requests {
		add(&request.Doubt)
	}
	for doubt := range s.Doubts {
		add(&doubt)
	}
	for _, policies := range s.Policies {
		for _, policy := range policies.All() {
			add(policy.Doubt)
		}
	}
	return refs
}
