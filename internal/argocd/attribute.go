package argocd

// A request does not say which Application it is for. The tracking mark does when the controller
// has just set it, and it may be stale, forged or missing otherwise.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

const trackingAnnotation = "argocd.argoproj.io/tracking-id"

// Write is a request by a controller.
type Write struct {
	Controller string
	Object     ObjectRef
	// Old is nil for a create, and New for a delete.
	Old, New *metav1.ObjectMeta
	// OnlyAdds means that it updates a RoleBinding, drops no subject and names no field manager.
	OnlyAdds bool
}

// reconciles reports whether it looks like the update of `auth reconcile`, in which stored values win.
func (w Write) reconciles() bool {
	return w.OnlyAdds && includes(w.New.Labels, w.Old.Labels) && includes(w.New.Annotations, w.Old.Annotations)
}

// Suspect is an Application that a write may be for.
type Suspect struct {
	Deployer
	// Why is empty for the one in the tracking annotation.
	Why string
}

// Attribution says for whom a controller writes.
type Attribution struct {
	// Suspects must all have the right.
	Suspects []Suspect
	// Marked is the name in the tracking mark, if there is one.
	Marked string
	// Unknown means that the writer may be none of the Suspects, and cannot be read.
	Unknown bool
	// Fault is what is wrong with the marked Application, if it exists.
	Fault string
	// Trusted means that the settings let an unknown writer pass.
	Trusted bool
	// Pending means that the mark is the stored one, and that an apply with the writer's own will follow.
	Pending bool
}

// home is the namespace of the controller's Argo CD, or empty if it uses no service account.
func (w Write) home() string {
	namespace, _, _ := serviceaccount.SplitUsername(w.Controller) // any other user's Argo CD runs elsewhere
	return namespace
}

// ByMarks believes the tracking marks, and lists nothing.
func (r Reader) ByMarks(ctx context.Context, write Write) (*Attribution, error) {
	marks := r.marks(cmp.Or(write.New, write.Old))
	a := &Attribution{Marked: cmp.Or(marks...)}
	for i, mark := range marks {
		if slices.Contains(marks[:i], mark) {
			continue
		}
		d, err := r.deployer(ctx, write.home(), mark)
		switch {
		case err != nil:
			return nil, err
		case d.fault() == "" && i == 0:
			a.Suspects = append(a.Suspects, Suspect{Deployer: d})
		case d.fault() == "":
			a.Suspects = append(a.Suspects, Suspect{d, fmt.Sprintf("its label %s names it, which argocd.trackingLabels lists", r.TrackingLabels[i-1])})
		case i == 0 && mark != "": // not so a label, which charts set for their own ends
			a.Unknown = true
		}
		if mark == a.Marked && d.Application != nil {
			a.Fault = d.fault()
		}
	}
	a.Unknown = a.Unknown || len(a.Suspects) == 0
	a.Trusted = matchesAny(r.TrustedApplications, a.Marked)
	return a, nil
}

// Attribute also looks at the other Applications, where the marks prove nothing.
func (r Reader) Attribute(ctx context.Context, write Write) (*Attribution, error) {
	a, err := r.ByMarks(ctx, write)
	if err != nil {
		return nil, err
	}
	stored := write.New == nil || write.Old != nil && keepsAny(r.marks(write.Old), r.marks(write.New))
	if a.Pending = stored && a.awaitsApply(write); a.Pending || write.home() == "" || a.proves(write, stored) {
		return a, nil
	}
	appProjects, err := r.AppProjects(ctx, write.home())
	if err != nil {
		return nil, err
	}
	all, err := r.Deployers(ctx, appProjects)
	if err != nil {
		return nil, err
	}
	a.widen(write, stored, all)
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

func (r Reader) deployer(ctx context.Context, home, mark string) (d Deployer, err error) {
	namespace, name, elsewhere := strings.Cut(mark, "_")
	if !elsewhere {
		namespace, name = home, mark
	}
	d.clusterName = r.ClusterName
	if d.Application, err = get[Application](ctx, r, applications, namespace, name); d.Application != nil {
		d.Project, err = get[AppProject](ctx, r, "appprojects", home, d.projectName())
	}
	return d, err
}
