package admit

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/project"
)

var projectMarks = keys{annotations: []string{project.ListingAnnotation}}

// environments judges each namespace that a write to a Project newly lists. Listing one that exists is a join.
func (r *review) environments(ctx context.Context, old, object *v1alpha1.Project) error {
	if object == nil {
		return nil
	}
	r.Project = object.Name
	projectMarks.copy(&object.ObjectMeta, cmp.Or(old, &v1alpha1.Project{}).ObjectMeta)
	names := project.Environments(object)
	if old == nil && (len(names) > 0 || object.Spec.ClaimPrefix) {
		if err := r.adoptProject(ctx); err != nil || r.Denied() {
			return err
		}
	}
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
		joining, err := r.newEnvironment(ctx, name)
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

// adoptProject judges the first settings of a project that has namespaces already. They let more
// in, so the right to found new projects is not enough.
func (r *review) adoptProject(ctx context.Context) error {
	if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", r.Project); allowed || err != nil {
		return err
	}
	if err := r.Store.Refresh(ctx, project.OutlineRef(r.Project)); err != nil {
		return err
	}
	state := r.Store.State(r.Project)
	if !state.Exists() || state.Settings != nil {
		return nil
	}
	obstacle, err := r.obstacleToBinding(ctx, state, admin)
	if obstacle != "" {
		r.refuse(Join.says("Project %q would let namespaces into a project that exists already, and %s. Ask someone with `update` on the project.", r.Project, obstacle))
	}
	return err
}

// newEnvironment returns the namespace if it exists outside the project, and so would join.
func (r *review) newEnvironment(ctx context.Context, name string) (*project.Namespace, error) {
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
	if !namespace.In("") {
		return nil, nil
	}
	if err := r.podSecurity(ctx, namespace, namespace.DeepCopy(), r.Project); err != nil {
		return nil, err
	}
	return namespace, r.join(ctx, name, r.Project, false)
}
