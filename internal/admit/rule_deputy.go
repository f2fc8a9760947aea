package admit

// deputy looks at writes by an Argo CD controller. It accepts what the other rules would accept
// from someone who has, of the controller's rights, only those of the Application's AppProject.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/argocd"
	"glowpod.dev/guard/internal/project"
)

// Deputy is the rule that keeps Argo CD from lending its rights.
const Deputy Rule = "deputy"

// revokerTime leaves a revocation most of its deadline, if listing the Applications is slow.
const revokerTime = 3 * time.Second

// rights is all that a rule may ask about a writer, so that the deputy rule holds for every rule.
type rights interface {
	CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, project string) (bool, error)
	CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error)
	CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error)
}

// deputy narrows a controller's rights for one request.
type deputy struct {
	controller rights
	argo       argocd.Reader
	write      argocd.Write
	// stored is read as a binding, whose metadata every kind shares.
	stored rbacv1.RoleBinding
	// canPostpone means that a reconcile's update can still be emptied.
	canPostpone bool
	attribution *argocd.Attribution
	// obstacle is why it last said no, and barred the Application that it said it to.
	obstacle, barred string
}

// deputise narrows r.Access if the writer is a controller.
func (r *review) deputise(request *admissionv1.AdmissionRequest) {
	if r.Access = &r.checker; !r.ArgoCD.IsController(r.person.Username) {
		return
	}
	d := &deputy{controller: r.Access, argo: r.ArgoCD, canPostpone: r.validatesLater()}
	// Decoding for the rules reports a malformed object.
	var sent rbacv1.RoleBinding
	if request.Operation != admissionv1.Create {
		_ = json.Unmarshal(request.OldObject.Raw, &d.stored)
		d.write.Old = &d.stored.ObjectMeta
	}
	if request.Operation != admissionv1.Delete {
		_ = json.Unmarshal(request.Object.Raw, &sent)
		d.write.New = &sent.ObjectMeta
	}
	object := cmp.Or(d.write.New, d.write.Old)
	d.write.Controller, d.write.Object = r.person.Username, argocd.ObjectRef{Kind: request.Kind.Kind, Namespace: object.Namespace, Name: object.Name}
	d.write.OnlyAdds = request.Kind.Kind == "RoleBinding" && request.Operation == admissionv1.Update && r.fieldManager == "" && !dropsSubject(&d.stored, &sent)
	r.Access = d
}

func (d *deputy) attribute(ctx context.Context) (err error) {
	if d.attribution == nil {
		d.attribution, err = d.argo.Attribute(ctx, d.write)
	}
	return err
}

// identified reports whether the writer is known or trusted.
func (d *deputy) identified(ctx context.Context) (bool, error) {
	if err := d.attribute(ctx); err != nil {
		return false, err
	}
	switch a := d.attribution; {
	case !a.Unknown || a.Trusted:
		return true, nil
	case a.Marked == "":
		d.obstacle = "Argo CD writes this with no tracking mark, and no Application in this cluster accounts for it. " +
			"Keep the object in Git, where it gets a mark, or name its tracking label in the chart's argocd.trackingLabels."
	case a.Fault != "":
		d.obstacle = fmt.Sprintf("Argo CD writes this for Application %q, which %s.", a.Marked, a.Fault)
	default:
		d.obstacle = fmt.Sprintf("Argo CD writes this for Application %q, which cannot be read in this cluster. "+
			"If Argo CD runs elsewhere and the Application may do this, add its name to the chart's argocd.trustedApplications.", a.Marked)
	}
	d.barred = d.attribution.Marked
	return false, nil
}

// permits reports whether no suspect lacks anything.
func (d *deputy) permits(lacks func(argocd.Suspect) string) bool {
	if d.postpones() {
		d.obstacle = "The apply that follows will say which Application this is for."
		return false
	}
	for _, suspect := range d.attribution.Suspects {
		if lack := lacks(suspect); lack != "" {
			d.barred, d.obstacle = suspect.Name, fmt.Sprintf("Argo CD writes this for Application %q, and has only the rights of its AppProject %q, which %s, or move the object to an Application that may.",
				suspect.Name, suspect.Project.Name, lack)
			if suspect.Why != "" {
				d.obstacle += fmt.Sprintf(" That Application counts because %s.", suspect.Why)
			}
			return false
		}
	}
	return true
}

func (d *deputy) postpones() bool {
	return d.canPostpone && d.attribution != nil && d.attribution.Pending
}

func (d *deputy) permitsProject(ctx context.Context, name string) (bool, error) {
	known, err := d.identified(ctx)
	return known && d.permits(func(suspect argocd.Suspect) string {
		if suspect.Project.Permits(v1alpha1.GroupVersion.WithKind("Project").GroupKind(), name) {
			return ""
		}
		return "does not permit the kind Project of guard.glowpod.dev. Add that to its clusterResourceWhitelist"
	}), err
}

// outside returns the namespaces that a suspect may not write to.
func (d *deputy) outside(namespaces []string) []string {
	outside := namespaces
	if d.permits(func(suspect argocd.Suspect) string {
		if outside = slices.DeleteFunc(slices.Clone(namespaces), suspect.Reaches); len(outside) == 0 {
			return ""
		}
		return fmt.Sprintf("does not reach %s. Add that to its destinations", project.List(outside))
	}) {
		return nil
	}
	return outside
}

func (d *deputy) CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, name string) (bool, error) {
	if allowed, err := d.controller.CanOnProject(ctx, person, verb, name); !allowed {
		return false, err
	}
	return d.permitsProject(ctx, name)
}

func (d *deputy) CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error) {
	if len(namespaces) == 0 || slices.Contains(namespaces, "") {
		return namespaces, nil // a list of destinations is never taken for the whole cluster
	}
	if known, err := d.identified(ctx); !known {
		return namespaces, err
	}
	if outside := d.outside(namespaces); len(outside) > 0 {
		return outside, nil
	}
	return d.controller.CannotBind(ctx, person, clusterRole, namespaces)
}

// CannotDelete passes a writer that cannot be read, as a refusal would leave the access everywhere.
func (d *deputy) CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error) {
	if len(namespaces) == 0 {
		return nil, nil
	}
	brief, cancel := context.WithTimeout(ctx, revokerTime)
	defer cancel()
	if err := d.attribute(brief); err != nil {
		if d.write.New != nil {
			return nil, err
		}
		if d.attribution, err = d.argo.ByMarks(ctx, d.write); err != nil {
			return nil, err
		}
	}
	if outside := d.outside(namespaces); len(outside) > 0 {
		return outside, nil
	}
	return d.controller.CannotDelete(ctx, person, binding, namespaces)
}

// unasked judges the two writes for which the other rules ask nothing of anyone else.
func (r *review) unasked(ctx context.Context, d *deputy) (permitted bool, err error) {
	switch object := d.write.Object; {
	case object.Kind == "Project": // RBAC alone guards it
		r.Project = object.Name
		return d.permitsProject(ctx, r.Project)
	case object.Kind == "Namespace" && d.write.Old == nil && r.Project != "" && !r.Denied() && r.Store.ListerOf(object.Name) != r.Project:
		// A claimed prefix is no consent for a confined Application, as it is none for a tenant.
		err = d.attribute(ctx)
		return err == nil && len(d.outside(r.Store.State(r.Project).NamespaceNames())) == 0, err
	}
	return true, nil
}

// concludeDeputy adds the cause to a refusal, and the Application to the audit line.
func (r *review) concludeDeputy(ctx context.Context) error {
	d, isDeputy := r.Access.(*deputy)
	if !isDeputy {
		return nil
	}
	permitted, err := r.unasked(ctx, d)
	if d.attribution == nil && (r.phase == Validating || r.Denied() || len(r.Patched) > 0) {
		d.attribution, _ = d.argo.ByMarks(ctx, d.write) // a name for the audit line is not worth a failure
	}
	if err != nil || d.attribution == nil {
		return err
	}

	var names, people []string
	if d.attribution.Unknown && d.attribution.Marked != "" {
		names, people = []string{d.attribution.Marked}, []string{""}
	}
	for _, suspect := range d.attribution.Suspects {
		names, people = append(names, suspect.Namespace+"/"+suspect.Name), append(people, suspect.SyncedBy())
	}
	if r.Application = strings.Join(names, ","); cmp.Or(people...) != "" {
		r.SyncedBy = strings.Join(people, ",")
	}
	switch {
	case d.obstacle == "" || permitted && !r.Denied():
	case d.postpones():
		r.postpone(&d.stored)
	default:
		for i := range r.Refusals {
			if d.barred != "" { // the controller itself may well have the right
				r.Refusals[i].Message = strings.ReplaceAll(r.Refusals[i].Message, strconv.Quote(r.person.Username), "Application "+strconv.Quote(d.barred))
			}
		}
		r.refuse(Deputy.says("%s", d.obstacle))
	}
	return nil
}

// postpone empties a reconcile's update. It carries the mark of whichever Application wrote last,
// so it cannot be judged; the apply that follows makes the same change under the writer's own mark.
func (r *review) postpone(stored *rbacv1.RoleBinding) {
	r.Decision = Decision{
		Name: r.Name, Project: r.Project,
		Patched: []Finding{Deputy.says("Left this reconcile's change to the apply that follows, which names its Application.")},
		Patch: []jsonpatch.Operation{
			jsonpatch.NewOperation("add", "/subjects", stored.Subjects),
			jsonpatch.NewOperation("add", "/metadata/labels", stored.Labels),
			jsonpatch.NewOperation("add", "/metadata/annotations", stored.Annotations),
		},
	}
	r.warn("this reconcile changes nothing; the guard judges the apply that follows it")
}
