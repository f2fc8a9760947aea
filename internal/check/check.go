// Package check says what the guard would make of manifests, with no cluster. It has no rule of its
// own: it creates each object in an empty store, through the rules that the webhooks run.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
	"glowpod.dev/guard/internal/admit"
	"glowpod.dev/guard/internal/manifest"
	"glowpod.dev/guard/internal/project"
	"glowpod.dev/guard/internal/store"
)

// These stand in for a namespace and a project that the input does not name.
const (
	unnamed        = "unnamed-namespace"
	unknownProject = "unknown-project"
)

// Options say what the manifests do not.
type Options struct {
	Cluster *project.Cluster
	// Namespace is that of the objects which name none.
	Namespace string
	// Project is that of the namespaces which the input does not define, or defines without the label.
	Project string
	// ArgoCD is whether the guard checks Argo CD's own objects.
	ArgoCD bool
}

type checker struct {
	Options
	known  *store.Store
	schema func() (*projectSchema, error)
	// defined holds where each object was last seen.
	defined map[string]manifest.Position
	// granted holds the bindings that known has, by name and role.
	granted map[[2]string]bool
	// argoCD holds each namespace's.
	argoCD map[string]*admit.OfflineArgoCD
}

// Run judges the objects together, whatever their order.
func Run(ctx context.Context, objects []manifest.Object, options Options) (*Report, error) {
	c := &checker{
		Options: options, known: store.Offline(options.Cluster, false), schema: sync.OnceValues(loadProjectSchema),
		defined: map[string]manifest.Position{}, granted: map[[2]string]bool{}, argoCD: map[string]*admit.OfflineArgoCD{},
	}
	var entries []*entry
	for _, object := range objects {
		if kind := kindOf(object); kind != nil {
			entries = append(entries, &entry{source: object, kind: kind})
		} else if e := argoCDEntry(object); e != nil && options.ArgoCD {
			entries = append(entries, e)
		}
	}
	for _, kind := range slices.Concat(kinds, argoCDKinds) {
		for _, e := range entries {
			if e.kind != kind {
				continue
			}
			if err := c.check(ctx, e); err != nil {
				return nil, fmt.Errorf("%s: %w", e.source.Position, err)
			}
		}
	}
	for _, e := range entries {
		if err := c.warnAfresh(ctx, e); err != nil {
			return nil, fmt.Errorf("%s: %w", e.source.Position, err)
		}
	}
	return report(len(objects), entries), nil
}

// warnAfresh gives a Project its warnings last, when the projects on its allow list are known.
func (c *checker) warnAfresh(ctx context.Context, e *entry) error {
	if _, isProject := e.object.(*v1alpha1.Project); !isProject || e.has(Refused) {
		return nil
	}
	rehearsal, err := admit.Rehearse(ctx, c.known, e.object)
	if err == nil {
		e.warn(rehearsal.Warnings...)
	}
	return err
}

func (c *checker) check(ctx context.Context, e *entry) error {
	if slices.Contains(argoCDKinds, e.kind) {
		return c.checkArgoCD(ctx, e)
	}
	var invalid error
	e.object, invalid = e.kind.decode(e.source, cmp.Or(c.Namespace, unnamed))
	if _, isProject := e.object.(*v1alpha1.Project); isProject && invalid == nil {
		schema, err := c.schema()
		if err != nil {
			return err
		}
		invalid = schema.validate(ctx, e.source.JSON)
	}
	if invalid != nil {
		e.invalid(invalid)
		return nil
	}
	c.replaceEarlier(e)
	if name := e.object.GetNamespace(); name != "" && !c.resolve(name) {
		return c.judgeInUnknownNamespace(ctx, e)
	}
	rehearsal, err := admit.Rehearse(ctx, c.known, e.object)
	if err != nil {
		return err
	}
	e.record(rehearsal)
	c.keep(rehearsal.Admitted)
	return nil
}

// replaceEarlier lets an object that is defined twice be judged twice. The later one counts.
func (c *checker) replaceEarlier(e *entry) {
	if e.object.GetName() == "" {
		return
	}
	key := e.kind.Kind + "/" + e.object.GetNamespace() + "/" + e.object.GetName()
	if earlier, twice := c.defined[key]; twice {
		e.warn(fmt.Sprintf("it is also defined at %s", earlier))
		c.known.Drop(e.object)
	}
	c.defined[key] = e.source.Position
}

func (e *entry) record(rehearsal *admit.Rehearsal) {
	e.addAll(Refused, "", rehearsal.Refusals)
	e.addAll(Patched, "", rehearsal.Patched)
	e.dependsOnRights("Depends on the writer's rights.", rehearsal.WithoutRights)
	if _, isProject := e.object.(*v1alpha1.Project); !isProject {
		e.warn(rehearsal.Warnings...)
	}
}

// keep stores an admitted object. Of a member's many equal bindings one is enough, and keeps each decision cheap.
func (c *checker) keep(admitted project.Object) {
	if binding, ok := admitted.(*rbacv1.RoleBinding); ok {
		key := [2]string{project.CopyName(project.BindingRef(binding.Namespace, binding.Name)), binding.RoleRef.Name}
		if binding.Namespace == "" || c.granted[key] {
			return
		}
		c.granted[key] = true
	}
	if namespace, ok := admitted.(*corev1.Namespace); ok && !metav1.HasLabel(namespace.ObjectMeta, project.Label) && c.Project != "" {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, project.Label, c.Project)
	}
	if admitted != nil {
		c.known.Put(admitted)
	}
}

// resolve reports whether it is known which project the namespace is in, if any.
func (c *checker) resolve(name string) bool {
	if lister := c.known.ListerOf(name); lister != "" && c.known.Namespace(name) == nil {
		for _, write := range c.known.State(lister).Plan() {
			if write.Ref.Kind == project.KindNamespace && write.Old == nil {
				c.known.Put(write.New)
			}
		}
	}
	if c.known.Namespace(name) == nil && (c.Project != "" || c.Cluster.Protects(name)) {
		c.known.Put(namespaceIn(name, c.Project))
	}
	return c.known.Namespace(name) != nil
}

// judgeInUnknownNamespace tries the namespace both in a project and in none. Only what is refused either way is refused.
func (c *checker) judgeInUnknownNamespace(ctx context.Context, e *entry) error {
	name, guess := e.object.GetNamespace(), namedProject(e.object)
	assuming := func(home string) (*admit.Rehearsal, error) {
		namespace := namespaceIn(name, home)
		c.known.Put(namespace)
		defer c.known.Drop(namespace)
		return admit.Rehearse(ctx, c.known, e.object)
	}
	inside, err := assuming(cmp.Or(guess, unknownProject))
	if err != nil {
		return err
	}
	outside, err := assuming("")
	if err != nil {
		return err
	}

	const advice = "Add the Namespace to the input, or pass --project, to decide."
	switch {
	case inside.Denied() && outside.Denied() && guess == "":
		e.record(outside)
	case inside.Denied() && outside.Denied():
		e.record(inside)
	case outside.Denied():
		e.add(Undecided, outside.Refusals[0].Rule, fmt.Sprintf("Passes if its namespace is in project %q. %s", cmp.Or(guess, unknownProject), advice))
		e.record(inside)
	default:
		e.addAll(Undecided, "Depends on whether its namespace is in a project. "+advice+" In one: ", inside.Refusals)
		e.dependsOnRights("Depends on the writer's rights, if its namespace is in a project.", inside.WithoutRights)
		outside.WithoutRights = withoutRulesOf(outside.WithoutRights, inside.WithoutRights)
		e.record(outside)
	}
	return nil
}

// namedProject returns the project that a member's binding is meant for, even if its hash is wrong.
func namedProject(object project.Object) string {
	rest, isMember := strings.CutPrefix(object.GetName(), project.MemberPrefix)
	if _, isBinding := object.(*rbacv1.RoleBinding); !isBinding || !isMember {
		return ""
	}
	candidates := slices.Concat([]string{project.OfBindingName(object.GetName()), object.GetLabels()[project.Label]}, project.Prefixes(rest), []string{rest})
	if i := slices.IndexFunc(candidates, project.ValidName); i >= 0 {
		return candidates[i]
	}
	return ""
}

func withoutRulesOf(findings, reported []admit.Finding) []admit.Finding {
	return slices.DeleteFunc(findings, func(finding admit.Finding) bool {
		return slices.ContainsFunc(reported, func(other admit.Finding) bool { return other.Rule == finding.Rule })
	})
}

func namespaceIn(name, home string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name, project.Label: home}}}
}
