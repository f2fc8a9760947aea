package admit

// widen looks at a team's own policy in a project's namespace. It accepts one that opens nothing
// new of what the project keeps closed, and any other that gives a reason and whose writer has
// `update` on the project.

import (
	"context"
	"fmt"
	"iter"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// maxExplained bounds the openings that one refusal spells out.
const maxExplained = 20

func (r *review) policy(ctx context.Context, old, object *networkingv1.NetworkPolicy) error {
	if network.IsGuardName(r.Name) {
		return r.managed(ctx, old, object)
	}
	if object == nil {
		return nil
	}
	namespace, err := r.namespaceIn(ctx, object.Namespace, "")
	if err != nil || namespace == nil || namespace.Project == "" {
		return err
	}
	r.Project = namespace.Project
	if err := r.widen(ctx, old, object); err != nil || r.Denied() {
		return err
	}
	if old == nil || !equality.Semantic.DeepEqual(old.Spec, object.Spec) {
		r.fitsBesideOurs(object)
	}
	return nil
}

func (r *review) boundary() network.Boundary {
	return r.Store.Cluster.Network.Boundary(r.Project, r.Store.Settings(r.Project))
}

func (r *review) widen(ctx context.Context, old, object *networkingv1.NetworkPolicy) error {
	// A reason outlasts today's settings, so it is earned against the narrowest. Else a tenant
	// could plant one while their project is open, and keep the policy when it closes.
	reasoned := project.OpensReason(object) != ""
	earned := old
	if reasoned && project.OpensReason(old) == "" {
		earned = nil
	}
	narrowest := r.boundary().Default()
	if explain(narrowest, narrowest.NewOpenings(earned, object)) == "" {
		return nil
	}
	if reasoned {
		if allowed, err := r.Access.CanOnProject(ctx, r.person, "update", r.Project); allowed || err != nil {
			return err
		}
	}
	if err := r.Store.Refresh(ctx, project.SettingsRef(r.Project)); err != nil {
		return err
	}
	boundary := r.boundary()
	lacks := fmt.Sprintf("%q lacks `update` on projects.guard.glowpod.dev/%s", r.person.Username, r.Project)
	exception := fmt.Sprintf("To keep it as it is, someone with `update` on the project must write it, with the annotation %s: <reason>.", network.OpensAnnotation)
	if reasoned {
		exception = fmt.Sprintf("It has the annotation %s, but %s.", network.OpensAnnotation, lacks)
	} else if _, blank := object.Annotations[network.OpensAnnotation]; blank {
		exception = fmt.Sprintf("Its annotation %s gives no reason.", network.OpensAnnotation)
	}
	if fixes := explain(boundary, boundary.NewOpenings(old, object)); fixes != "" {
		r.refuse(Widen.says("NetworkPolicy %q opens what project %q keeps closed. %s%s %s", object.Name, r.Project, fixes, chartAdvice(object), exception))
	} else if reasoned {
		r.refuse(Widen.says("NetworkPolicy %q has the annotation %s, and %s. Remove the annotation, or ask a platform admin to write it.", object.Name, network.OpensAnnotation, lacks))
	}
	return nil
}

func explain(boundary network.Boundary, openings iter.Seq[network.Opening]) string {
	var fixes []string
	for opening := range openings {
		if len(fixes) == maxExplained {
			fixes = append(fixes, "More rules do the same.")
			break
		}
		fixes = append(fixes, boundary.Explain(opening))
	}
	return strings.Join(fixes, " ")
}

func chartAdvice(policy *networkingv1.NetworkPolicy) string {
	if policy.Labels["helm.sh/chart"] == "" {
		return ""
	}
	return " Or switch the chart's policy off, as the guard's own already let the project in: in Bitnami's charts that is networkPolicy.enabled=false" +
		" (primary.networkPolicy.enabled=false for PostgreSQL)."
}

// fitsBesideOurs judges a policy by what it makes of the guard's.
func (r *review) fitsBesideOurs(object *networkingv1.NetworkPolicy) {
	before, boundary := r.Store.Policies(object.Namespace), r.boundary()
	after := before.With(project.PolicyRef(object.Namespace, object.Name), project.ReadPolicy(object)).Closed()
	if boundary.Metadata.Enabled && after.TooIntricate && !before.Closed().TooIntricate {
		r.refuse(Widen.says("With NetworkPolicy %q, %s", object.Name, network.TooIntricate))
	}
	if boundary.Isolates() && network.GovernsIngress(&object.Spec) && !after.Ingress {
		r.warn("this only adds to %s; to narrow ingress, add a default-deny (all pods, no rules)", network.IsolationPolicy)
	}
}
