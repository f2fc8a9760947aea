package argocd

// A request does not say which Application it is for. The tracking mark does when the controller
// has just set it, and it may be stale, forged or missing otherwise. This file works out the rest.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

const (
	trackingAnnotation    = "argocd.argoproj.io/tracking-id"
	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	replaceOption         = "Replace=true"
)

// Write is a request by a controller.
type Write struct {
	Controller string
	Object     ObjectRef
	// Old is nil for a create, and New for a delete.
	Old, New *metav1.ObjectMeta
	// Merges means that it looks like the update of `auth reconcile`, in which stored values win.
	Merges bool
}

// unproven reports whether any Application could send the write without setting its mark. A hook
// deletes what has its name, and an Application's author chooses the marks of a namespace that it creates.
func (w Write) unproven() bool { return w.New == nil || w.Merges || w.Object.Kind == "Namespace" }

// Attribution says for whom a controller writes.
type Attribution struct {
	// Deployers holds each Application that the write may be for, so all of them must have the right.
	Deployers []Deployer
	// Marked is the name in the tracking mark, if there is one.
	Marked string
	// Trusted means that no Application could be read, and the settings let it pass.
	Trusted bool
	// Pending means that the mark is the stored one, and that an apply with the writer's own will follow.
	Pending bool
}

// Attribute finds the Applications behind a write.
func (r Reader) Attribute(ctx context.Context, settings Settings, write Write) (*Attribution, error) {
	marks := settings.marks(cmp.Or(write.New, write.Old))
	a := &Attribution{Marked: cmp.Or(marks...)}
	home, _, err := serviceaccount.SplitUsername(write.Controller)
	if err != nil {
		home = "" // a user's credential, so Argo CD runs elsewhere
	}
	if a.Deployers, err = r.marked(ctx, home, marks); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	kept := write.Old != nil && write.New != nil && keepsAny(settings.marks(write.Old), marks)
	// A sync that replaces objects sends the same request as a reconcile, and no apply after it.
	a.Pending = kept && write.Merges && !asksForReplace(write.New) &&
		!slices.ContainsFunc(a.Deployers, func(d Deployer) bool { return d.active() && d.hasOption(replaceOption) })
	// RespectIgnoreDifferences lets an apply keep another Application's mark too.
	borrowed := kept && !slices.ContainsFunc(a.Deployers, Deployer.active)
	if home != "" && !a.Pending && (borrowed || write.unproven()) {
		if a.Deployers, err = r.suspects(ctx, home, write, a.Deployers); err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	a.Trusted = len(a.Deployers) == 0 && matchesAny(settings.TrustedApplications, a.Marked)
	return a, nil
}

// marks returns the Application that each way of tracking names. Argo CD overwrites only the one
// that it uses, and Git is free to forge the others.
func (s Settings) marks(object *metav1.ObjectMeta) []string {
	name, _, _ := strings.Cut(object.Annotations[trackingAnnotation], ":")
	marks := []string{name}
	for _, label := range s.TrackingLabels {
		marks = append(marks, object.Labels[label])
	}
	return marks
}

func keepsAny(stored, sent []string) bool {
	for i, mark := range stored {
		if mark != "" && sent[i] == mark {
			return true
		}
	}
	return false
}

func asksForReplace(object *metav1.ObjectMeta) bool {
	options := strings.Split(object.Annotations[syncOptionsAnnotation], ",")
	return slices.ContainsFunc(options, func(option string) bool { return strings.TrimSpace(option) == replaceOption })
}

func (r Reader) marked(ctx context.Context, home string, marks []string) (deployers []Deployer, err error) {
	for i, mark := range marks {
		namespace, name, elsewhere := strings.Cut(mark, "_")
		if !elsewhere {
			namespace, name = home, mark
		}
		if slices.Contains(marks[:i], mark) {
			continue
		}
		var d Deployer
		if d.Application, err = get[Application](ctx, r, applications, namespace, name); d.Application != nil {
			d.Project, err = get[AppProject](ctx, r, "appprojects", home, d.projectName())
		}
		if err != nil {
			return nil, err
		}
		if d.valid() {
			deployers = append(deployers, d)
		}
	}
	return deployers, nil
}

// suspects is for a write whose mark proves nothing. It prefers those that have to do with the
// object and are syncing, and otherwise takes the idle ones with any that are syncing and could write there.
func (r Reader) suspects(ctx context.Context, home string, write Write, marked []Deployer) ([]Deployer, error) {
	appProjects, err := r.AppProjects(ctx, home)
	if err != nil {
		return nil, err
	}
	all, err := r.Deployers(ctx, appProjects)
	if err != nil {
		return nil, err
	}
	var likely, possible, idle []Deployer
	for _, d := range all {
		named := write.createsNamespaceFor(d) || slices.ContainsFunc(marked, func(m Deployer) bool { return m.Namespace == d.Namespace && m.Name == d.Name })
		switch {
		case d.active() && (named || write.Object.Kind != "Namespace" && slices.Contains(d.Status.Resources, write.Object)):
			likely = append(likely, d)
		case d.active() && write.unproven() && d.Reaches(cmp.Or(write.Object.Namespace, write.Object.Name)):
			possible = append(possible, d)
		case named:
			idle = append(idle, d)
		}
	}
	// An Application that merely happens to be syncing can take rights away, and lends none.
	if len(likely) > 0 || len(idle) == 0 && write.New != nil {
		return likely, nil
	}
	return append(possible, idle...), nil
}

// createsNamespaceFor reports whether CreateNamespace=true would send this write for the Application.
func (w Write) createsNamespaceFor(d Deployer) bool {
	if w.Object.Kind != "Namespace" || w.New == nil || d.Spec.Destination.Namespace != w.Object.Name || !d.hasOption("CreateNamespace=true") {
		return false
	}
	managed := d.Spec.SyncPolicy.ManagedNamespaceMetadata
	if managed == nil {
		return w.Old == nil
	}
	return Includes(w.New.Labels, managed.Labels)
}

// Includes reports whether all has every entry of some.
func Includes(all, some map[string]string) bool {
	for key, value := range some {
		if got, found := all[key]; !found || got != value {
			return false
		}
	}
	return true
}
