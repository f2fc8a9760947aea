package admit

// deputy looks at writes by an Argo CD controller. It accepts what the other rules would accept
// from someone who has, of the controller's rights, only those of the Application's AppProject.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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

// ArgoCD is what the judge knows of Argo CD. The zero value has no controllers.
type ArgoCD struct {
	argocd.Settings
	Reader argocd.Reader
}

// rights is all that a rule may ask about a writer, so that the deputy rule holds for every rule.
type rights interface {
	CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, project string) (bool, error)
	CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error)
	CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error)
}

// deputy narrows a controller's rights for one request.
type deputy struct {
	controller rights
	argo       ArgoCD
	write      argocd.Write
	// stored is read as a binding, whose metadata every kind shares.
	stored rbacv1.RoleBinding
	// canPostpone means that a reconcile's update can still be emptied.
	canPostpone bool
	attribution *argocd.Attribution
	// obstacle is why it last said no.
	obstacle string
}

// deputise narrows r.Access if the writer is a controller.
func (r *review) deputise(request *admissionv1.AdmissionRequest) {
	if r.Access = r.Judge.Access; !r.ArgoCD.IsController(r.person.Username) {
		return
	}
	d := &deputy{controller: r.Access, argo: r.ArgoCD, canPostpone: r.phase == Mutating && !r.AuditOnly}
	// Decoding for the rules reports a malformed object.
	var sent rbacv1.RoleBinding
	if request.Operation != admissionv1.Create {
		_, d.write.Old = json.Unmarshal(request.OldObject.Raw, &d.stored), &d.stored.ObjectMeta
	}
	if request.Operation != admissionv1.Delete {
		_, d.write.New = json.Unmarshal(request.Object.Raw, &sent), &sent.ObjectMeta
	}
	object := cmp.Or(d.write.New, d.write.Old)
	d.write.Controller, d.write.Object = r.person.Username, argocd.ObjectRef{Kind: request.Kind.Kind, Namespace: object.Namespace, Name: object.Name}
	d.write.Merges = request.Kind.Kind == "RoleBinding" && request.Operation == admissionv1.Update && r.fieldManager == "" &&
		!dropsSubject(&d.stored, &sent) && argocd.Includes(sent.Labels, d.stored.Labels) && argocd.Includes(sent.Annotations, d.stored.Annotations)
	r.Access = d
}

func (d *deputy) attribute(ctx context.Context) (err error) {
	if d.attribution == nil {
		d.attribution, err = d.argo.Reader.Attribute(ctx, d.argo.Settings, d.write)
	}
	return err
}

// permits reports whether no Application behind the write lacks anything.
func (d *deputy) permits(ctx context.Context, lacks func(argocd.Deployer) string) (bool, error) {
	if err := d.attribute(ctx); err != nil {
		return false, err
	}
	switch a := d.attribution; {
	case d.postpones():
		d.obstacle = "The apply that follows will say which Application this is for."
		return false, nil
	case a.Trusted:
	case len(a.Deployers) == 0 && a.Marked == "":
		d.obstacle = "Argo CD writes this with no tracking mark, and no Application in this cluster accounts for it. " +
			"Keep the object in Git, where it gets a mark, or name its tracking label in the chart's argocd.trackingLabels."
		return false, nil
	case len(a.Deployers) == 0:
		d.obstacle = fmt.Sprintf("Argo CD writes this for Application %q, which cannot be read in this cluster with its AppProject. "+
			"If Argo CD runs elsewhere and the Application may do this, add its name to the chart's argocd.trustedApplications.", a.Marked)
		return false, nil
	}
	for _, deployer := range d.attribution.Deployers {
		if lack := lacks(deployer); lack != "" {
			d.obstacle = fmt.Sprintf("Argo CD writes this for Application %q, and has only the rights of its AppProject %q, which %s, or move the object to an Application that may.",
				deployer.Name, deployer.Project.Name, lack)
			return false, nil
		}
	}
	return true, nil
}

func (d *deputy) postpones() bool {
	return d.canPostpone && d.attribution != nil && d.attribution.Pending
}

func (d *deputy) permitsProject(ctx context.Context, name string) (bool, error) {
	return d.permits(ctx, func(deployer argocd.Deployer) string {
		if deployer.Project.Permits(v1alpha1.GroupVersion.WithKind("Project").GroupKind(), name) {
			return ""
		}
		return "does not permit the kind Project of guard.glowpod.dev. Add that to its clusterResourceWhitelist"
	})
}

// outside returns the namespaces that the Applications may not write to.
func (d *deputy) outside(ctx context.Context, namespaces []string) ([]string, error) {
	if len(namespaces) == 0 || slices.Contains(namespaces, "") {
		return namespaces, nil // a list of destinations is never taken for the whole cluster
	}
	outside := namespaces
	permitted, err := d.permits(ctx, func(deployer argocd.Deployer) string {
		if outside = slices.DeleteFunc(slices.Clone(namespaces), deployer.Reaches); len(outside) == 0 {
			return ""
		}
		return fmt.Sprintf("does not reach %s. Add that to its destinations", project.List(outside))
	})
	if permitted || err != nil {
		return nil, err
	}
	return outside, nil
}

func (d *deputy) CanOnProject(ctx context.Context, person authenticationv1.UserInfo, verb, name string) (bool, error) {
	if allowed, err := d.controller.CanOnProject(ctx, person, verb, name); !allowed {
		return false, err
	}
	return d.permitsProject(ctx, name)
}

func (d *deputy) CannotBind(ctx context.Context, person authenticationv1.UserInfo, clusterRole string, namespaces []string) ([]string, error) {
	if outside, err := d.outside(ctx, namespaces); len(outside) > 0 || err != nil {
		return outside, err
	}
	return d.controller.CannotBind(ctx, person, clusterRole, namespaces)
}

func (d *deputy) CannotDelete(ctx context.Context, person authenticationv1.UserInfo, binding string, namespaces []string) ([]string, error) {
	if err := d.attribute(ctx); err != nil {
		return nil, err
	}
	// To refuse an Application that cannot be read would leave the access everywhere.
	if len(d.attribution.Deployers) > 0 {
		if outside, err := d.outside(ctx, namespaces); len(outside) > 0 || err != nil {
			return outside, err
		}
	}
	return d.controller.CannotDelete(ctx, person, binding, namespaces)
}

// concludeDeputy adds the cause to a refusal, and the Application to the audit line.
func (r *review) concludeDeputy(ctx context.Context) error {
	d, isDeputy := r.Access.(*deputy)
	if !isDeputy {
		return nil
	}
	// For anyone else, RBAC alone guards a Project.
	permitted := true
	var err error
	if d.write.Object.Kind == "Project" {
		r.Project = d.write.Object.Name
		permitted, err = d.permitsProject(ctx, r.Project)
	} else if r.phase == Validating || r.Denied() || len(r.Patched) > 0 {
		_ = d.attribute(ctx) // a name for the audit line is not worth a failure
	}
	if err != nil || d.attribution == nil {
		return err
	}

	var names, people []string
	for _, deployer := range d.attribution.Deployers {
		names, people = append(names, deployer.Namespace+"/"+deployer.Name), append(people, deployer.SyncedBy())
	}
	r.Application, r.SyncedBy = cmp.Or(strings.Join(names, ","), d.attribution.Marked), strings.Trim(strings.Join(people, ","), ",")
	switch {
	case d.obstacle == "" || permitted && !r.Denied():
	case d.postpones():
		r.postpone(&d.stored)
	default:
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
