package admit

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

var projectMarks = keys{annotations: []string{project.ListingAnnotation}}

// environments judges each namespace that a write to a Project newly lists. Listing one that exists is a join.
func (r *review) environments(ctx context.Context, old, object *v1alpha1.Project) error {
	projectMarks.copy(&object.ObjectMeta, cmp.Or(old, &v1alpha1.Project{}).ObjectMeta)
	names := project.Environments(object)
	listing := project.Listing{User: r.person.Username}
	earlier, added := project.ReadListing(object.Annotations).Joined, false
	for _, name := range names {
		if !project.ValidName(name) {
			continue // the schema refuses it
		}
		if slices.Contains(project.Environments(old), name) {
			if namespace := r.Store.Namespace(name); namespace != nil && slices.Contains(earlier, namespace.UID) {
				listing.Joined = append(listing.Joined, namespace.UID)
			}
			continue
		}
		added = true
		joining, err := r.newEnvironment(ctx, object, name)
		if err != nil {
			return err
		}
		if joining != nil {
			listing.Joined = append(listing.Joined, joining.UID)
		}
	}
	if added {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, project.ListingAnnotation, listing.String())
		r.Patched = []Finding{Join.says("Recorded who listed the environments.")}
	}
	return nil
}

// newEnvironment returns the namespace if it exists outside the project, and so would join.
func (r *review) newEnvironment(ctx context.Context, settings *v1alpha1.Project, name string) (*project.Namespace, error) {
	if r.Store.Cluster.Protects(name) {
		r.refuse(cannotJoin(name, r.Project))
		return nil, nil
	}
	namespace, err := r.namespaceIn(ctx, name, "")
	if err != nil {
		return nil, err
	}
	other := r.Store.ListerOf(name)
	if namespace != nil {
		other = cmp.Or(namespace.Project, other)
	}
	if other != "" && other != r.Project {
		r.reliedOn = r.Store.State(other)
		r.refuse(Join.says("Namespace %q belongs to project %q. Take it out of that one first, or name the environment otherwise.", name, other))
		return nil, nil
	}
	if namespace == nil {
		return nil, r.mayCreate(ctx, name)
	}
	if !namespace.In("") {
		return nil, nil
	}
	if err := r.podSecurity(ctx, namespace, namespace.DeepCopy(), r.Project); err != nil {
		return nil, err
	}
	if err := r.join(ctx, name, r.Project, false); err != nil || r.Denied() {
		return nil, err
	}
	return namespace, r.joinsClosed(ctx, name, func() network.Boundary { return r.Store.Cluster.Network.Boundary(r.Project, settings) })
}
