package project

import "k8s.io/apimachinery/pkg/types"

// Stamp records that a grant passed the grant rule. Only a stamped grant spreads.
type Stamp struct {
	User    string    `json:"user"`
	Project string    `json:"project"`
	Cluster types.UID `json:"cluster"`
	// Settles marks a grant by Glowpod or the plugin, whose copies become grants in time.
	Settles bool `json:"settles,omitempty"`
}

func (s Stamp) String() string { return encode(s) }

// Stamp returns the stamp for a grant that this user made.
func (c *Cluster) Stamp(user, project string, settles bool) Stamp {
	return Stamp{User: user, Project: project, Cluster: c.ID, Settles: settles}
}

// Origin tells where a copy's grant is. When that grant has vanished, it is how a deleted
// namespace is told from a revocation. A restored copy names the cluster only.
type Origin struct {
	Cluster   types.UID `json:"cluster"`
	Namespace string    `json:"namespace,omitempty"`
	UID       types.UID `json:"uid,omitempty"`
	Tracked   bool      `json:"tracked,omitempty"`
	Settles   bool      `json:"settles,omitempty"`
}

func (o Origin) String() string { return encode(o) }

// Listing records who last added to a Project's environments, and the existing namespaces that
// passed the join rule as they were listed.
type Listing struct {
	User   string      `json:"user"`
	Joined []types.UID `json:"joined,omitempty"`
}

func (l Listing) String() string { return encode(l) }

// ReadListing returns the listing in a Project's annotations, or an empty one.
func ReadListing(annotations map[string]string) Listing {
	if listing := decode[Listing](annotations[ListingAnnotation]); listing != nil {
		return *listing
	}
	return Listing{}
}
