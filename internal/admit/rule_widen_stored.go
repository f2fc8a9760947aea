package admit

// widen also looks at the policies that are stored already, when a namespace joins or a Project's
// settings narrow. It accepts those that it would accept if the same person were writing them.

import (
	"context"
	"fmt"
	"slices"

	"glowpod.dev/guard/internal/network"
	"glowpod.dev/guard/internal/project"
)

// joinsClosed takes the boundary as a function, as the cache may not have the latest settings.
func (r *review) joinsClosed(ctx context.Context, namespace string, boundary func() network.Boundary) error {
	if r.validatesLater() {
		return nil
	}
	if err := r.Store.RefreshPolicies(ctx, namespace); err != nil {
		return err
	}
	policies := r.Store.Policies(namespace)
	if byDefault := policies.Widenings(boundary().Default()); len(byDefault) > 0 {
		if err := r.Store.Refresh(ctx, project.SettingsRef(r.Project)); err != nil {
			return err
		}
		// As for a write, a reason is earned against the narrowest settings.
		widenings := slices.DeleteFunc(policies.Widenings(boundary()), func(w project.Widening) bool { return w.Reason != "" })
		widenings = append(widenings, slices.DeleteFunc(byDefault, func(w project.Widening) bool { return w.Reason == "" })...)
		if err := r.requireReasons(ctx, boundary(), widenings, fmt.Sprintf("Namespace %q cannot join project %q", namespace, r.Project)); err != nil || r.Denied() {
			return err
		}
	}
	if boundary().Isolates() {
		r.warnOfWeakened(namespace)
	}
	return nil
}

// warnOfWeakened names the team's ingress policies that stood alone, and will now only add to the guard's.
func (r *review) warnOfWeakened(namespaces ...string) {
	var weakened []string
	for _, namespace := range namespaces {
		policies := r.Store.Policies(namespace)
		for ref, policy := range policies.Standard() {
			if !policies.Closed().Ingress && !network.IsGuardName(ref.Name) && network.GovernsIngress(&policy.Spec) {
				weakened = append(weakened, namespace+"/"+ref.Name)
			}
		}
	}
	if len(weakened) > 0 {
		r.warn("the project and the platform will be let in past NetworkPolicy %s; to keep them out, add a default-deny", project.List(weakened))
	}
}

func (r *review) narrowsClosed(ctx context.Context, before, after network.Boundary) error {
	if r.validatesLater() || !after.Narrows(before) {
		return nil
	}
	if err := r.Store.Refresh(ctx, project.OutlineRef(r.Project)); err != nil {
		return err
	}
	namespaces := r.Store.State(r.Project).NamespaceNames()
	if err := r.Store.RefreshPolicies(ctx, namespaces...); err != nil {
		return err
	}
	if !before.Isolates() {
		r.warnOfWeakened(namespaces...)
	}
	var widenings []project.Widening
	for _, namespace := range namespaces {
		widenings = append(widenings, r.Store.Policies(namespace).WideningsThat(after, func(o network.Opening) bool { return before.Defeats(o, after) })...)
	}
	return r.requireReasons(ctx, after, widenings, fmt.Sprintf("Project %q would not be as closed as its settings say", r.Project))
}

func (r *review) requireReasons(ctx context.Context, boundary network.Boundary, widenings []project.Widening, headline string) error {
	if len(widenings) == 0 {
		return nil
	}
	mayOpen, err := r.Access.CanOnProject(ctx, r.person, "update", r.Project)
	if err != nil {
		return err
	}
	var inTheWay, kept []string
	var fix string
	for _, w := range widenings {
		name := w.Ref.Namespace + "/" + w.Ref.Name
		if mayOpen && w.Reason != "" {
			kept = append(kept, name)
		} else if inTheWay = append(inTheWay, name); fix == "" {
			fix = fmt.Sprintf("In %s, %s", name, boundary.Explain(w.First))
		}
	}
	if len(inTheWay) > 0 {
		r.refuse(Widen.says("%s: NetworkPolicy %s would open it. %s Change or delete each one; or annotate it with %s: <reason>, and have someone with `update` on the project try again.",
			headline, project.List(inTheWay), fix, network.OpensAnnotation))
	} else {
		r.warn("staying open, by the annotation %s: NetworkPolicy %s", network.OpensAnnotation, project.List(kept))
	}
	return nil
}
