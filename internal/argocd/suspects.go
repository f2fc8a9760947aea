package argocd

// This file says, without reading anything, when a tracking mark proves who writes, and who else
// may be writing when it does not. `stored` means that the mark was on the object before the write.

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"glowpod.dev/guard/api/v1alpha1"
)

const (
	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	replaceOption         = "Replace=true"
	namespaceKind         = "Namespace"
)

// awaitsApply tells a reconcile from a sync that replaces objects, which sends the same request and no apply after it.
func (a *Attribution) awaitsApply(w Write) bool {
	if !w.reconciles() {
		return false
	}
	options := strings.Split(w.New.Annotations[syncOptionsAnnotation], ",")
	return !slices.ContainsFunc(options, func(option string) bool { return strings.TrimSpace(option) == replaceOption }) &&
		!slices.ContainsFunc(a.Suspects, func(s Suspect) bool { return s.active() && s.hasOption(replaceOption) })
}

// proves is never true of a namespace, whose marks an Application's author can choose, nor of a
// delete. An apply keeps another's mark under RespectIgnoreDifferences, so that one must be syncing.
func (a *Attribution) proves(w Write, stored bool) bool {
	if w.Object.Kind == namespaceKind || w.New == nil {
		return false
	}
	return !stored || !w.reconciles() && slices.ContainsFunc(a.Suspects, Suspect.active)
}

// widen keeps those that the write points to and that are syncing. If none is, the writer is another,
// so it adds each syncing one that could send the write. Those take rights away, and lend none.
func (a *Attribution) widen(w Write, stored bool, all []Deployer) {
	named := a.Suspects
	isNamed := func(d Deployer) bool {
		return slices.ContainsFunc(named, func(s Suspect) bool { return s.Namespace == d.Namespace && s.Name == d.Name })
	}
	for _, d := range all {
		if w.createsNamespaceFor(d) && !isNamed(d) {
			named = append(named, Suspect{d, "its CreateNamespace=true would write this namespace"})
			a.Unknown = a.Unknown && a.Marked != "" && !d.active()
		}
	}
	syncing := slices.ContainsFunc(named, Suspect.active)
	a.Suspects = slices.DeleteFunc(slices.Clone(named), func(s Suspect) bool { return syncing && !s.active() })
	for _, d := range all {
		switch {
		case !d.active() || isNamed(d):
		case stored && slices.Contains(d.Status.Resources, w.Object):
			a.Suspects = append(a.Suspects, Suspect{d, "it is syncing, and lists the object as its own"})
		case !syncing && w.couldComeFrom(d, stored):
			a.Suspects = append(a.Suspects, Suspect{d, "it is syncing, and no Application that the object points to is; if it is not the writer, try again when it ends"})
		}
	}
}

// couldComeFrom follows Argo CD, which checks no destination for an object that has no namespace.
func (w Write) couldComeFrom(d Deployer, stored bool) bool {
	switch {
	case w.Object.Namespace != "" || w.Object.Kind == namespaceKind && d.Reaches(w.Object.Name):
		return d.Reaches(cmp.Or(w.Object.Namespace, w.Object.Name))
	case w.Object.Kind == namespaceKind:
		return stored && d.Project.Permits(schema.GroupKind{Kind: namespaceKind}, w.Object.Name)
	}
	return d.Project.Permits(schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: w.Object.Kind}, w.Object.Name)
}

// createsNamespaceFor reports whether CreateNamespace=true would send this write for the Application.
func (w Write) createsNamespaceFor(d Deployer) bool {
	if w.Object.Kind != namespaceKind || w.New == nil || d.Spec.Destination.Namespace != w.Object.Name || !d.hasOption("CreateNamespace=true") {
		return false
	}
	managed := d.Spec.SyncPolicy.ManagedNamespaceMetadata
	if managed == nil {
		return w.Old == nil
	}
	return includes(w.New.Labels, managed.Labels)
}

// includes reports whether all has every entry of some.
func includes(all, some map[string]string) bool {
	for key, value := range some {
		if got, found := all[key]; !found || got != value {
			return false
		}
	}
	return true
}
