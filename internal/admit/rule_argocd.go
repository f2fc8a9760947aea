package admit

// argocd-policy looks at Argo CD's policy, at the roles of its AppProjects and at expectation
// tables, and accepts those that load. argocd-expectations accepts a change to the first two that
// breaks no row of a table in the same namespace.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"glowpod.dev/guard/internal/argocd"
)

// The rules for Argo CD's own objects.
const (
	ArgoCDPolicy       Rule = "argocd-policy"
	ArgoCDExpectations Rule = "argocd-expectations"
)

const (
	policyCheckTime = 5 * time.Second
	// The API server passes on about 4 KiB of warnings.
	shownPolicyFindings = 15
)

// policyChecks lets one run at a time. Anyone can write a ConfigMap of that name, and a costly one
// must not starve the rules that fail closed.
var policyChecks = make(chan struct{}, 1)

// argoCD judges a create or an update. What cannot be checked passes, with a warning.
func (r *review) argoCD(ctx context.Context, request *admissionv1.AdmissionRequest) error {
	ctx, cancel := context.WithTimeout(ctx, policyCheckTime)
	defer cancel()
	var err error
	select {
	case <-ctx.Done():
	case policyChecks <- struct{}{}:
		defer func() { <-policyChecks }()
		if request.Kind.Kind == "AppProject" {
			err = decodePair(ctx, request, r.appProject)
		} else {
			err = decodePair(ctx, request, r.argoCDConfigMap)
		}
	}
	if errors.Is(err, ErrMalformed) {
		return err
	}
	if r.Name = request.Name; ctx.Err() != nil {
		r.Refusals, r.Warnings, err = nil, nil, fmt.Errorf("it takes longer than %s", policyCheckTime)
	}
	if err != nil {
		r.warn("the guard did not finish its check of Argo CD's permissions: %v", err)
	}
	r.Warnings = firstFindings(r.Warnings)
	return nil
}

// decodePair hands on an empty old object for a create.
func decodePair[T corev1.ConfigMap | argocd.AppProject](ctx context.Context, request *admissionv1.AdmissionRequest, rules func(ctx context.Context, old, object *T) error) error {
	var old, object T
	err := json.Unmarshal(request.Object.Raw, &object)
	if err == nil && request.Operation == admissionv1.Update {
		err = json.Unmarshal(request.OldObject.Raw, &old)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return rules(ctx, &old, &object)
}

func (r *review) argoCDConfigMap(ctx context.Context, old, object *corev1.ConfigMap) error {
	if object.Name != argocd.PolicyConfigMap {
		return r.expectationTable(ctx, object)
	}
	appProjects, err := r.argoCDObjects().AppProjects(ctx, object.Namespace)
	after, invalid := argocd.Load(ctx, argocd.Source{Data: object.Data, Projects: appProjects})
	if problems, ok := errors.AsType[argocd.Problems](invalid); ok {
		r.refuse(ArgoCDPolicy.says("Argo CD could not load ConfigMap %q, which can lock out everyone, admin included. %s", object.Name, problemSentences(problems)))
		return nil
	}
	if err = cmp.Or(err, invalid); err != nil {
		return err
	}
	before, _ := argocd.Load(ctx, argocd.Source{Data: old.Data, Projects: appProjects})
	err = r.expectations(ctx, object.Namespace, before, after)
	r.Warnings = append(r.Warnings, problemLines(after.Warnings(true))...)
	return err
}

func (r *review) appProject(ctx context.Context, old, object *argocd.AppProject) error {
	stored := old.CheckRoles()
	var added argocd.Problems
	for _, problem := range object.CheckRoles() {
		if slices.Contains(stored, problem) {
			r.warn("%s", problem)
		} else {
			added = append(added, problem)
		}
	}
	if len(added) > 0 {
		r.refuse(ArgoCDPolicy.says("Argo CD's own API would refuse these roles. %s", problemSentences(added)))
		return nil
	}
	source, err := r.argoCDObjects().Source(ctx, object.Namespace)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(source.Projects, func(p argocd.AppProject) bool { return p.Name == object.Name })
	with := func(project *argocd.AppProject) (*argocd.Policy, error) {
		return argocd.Load(ctx, argocd.Source{Data: source.Data, Projects: append(slices.Clone(others), *project)})
	}
	after, err := with(object)
	if err != nil {
		return firstLineOf(err)
	}
	before, _ := with(old)
	err = r.expectations(ctx, object.Namespace, before, after)
	r.Warnings = append(r.Warnings, problemLines(after.ProjectWarnings(object.Name, true))...)
	return err
}

// expectations refuses for the rows that held before. before is nil if it did not load, and any repair passes.
func (r *review) expectations(ctx context.Context, namespace string, before, after *argocd.Policy) error {
	tables, err := r.argoCDObjects().Tables(ctx, namespace)
	var broken []string
	for _, table := range tables {
		rows, problems := expectationsIn(&table)
		for _, problem := range problems {
			r.warn("an expectation table is ignored: %s", problem)
		}
		for _, row := range rows {
			switch {
			case after.Meets(row):
			case before != nil && before.Meets(row):
				broken = append(broken, row.Failure())
			default:
				r.warn("this expectation failed before too: %s", row.Failure())
			}
		}
	}
	if len(broken) > 0 {
		r.refuse(ArgoCDExpectations.says("This change breaks what is expected of Argo CD. %s. If that is meant, change those rows first.", strings.Join(firstFindings(broken), ". ")))
	}
	return err
}

// expectationTable only warns of rows that fail, so that a table can change ahead of the policy.
func (r *review) expectationTable(ctx context.Context, table *corev1.ConfigMap) error {
	rows, problems := expectationsIn(table)
	if len(problems) > 0 {
		r.refuse(ArgoCDPolicy.says("ConfigMap %q is labelled %s, so each of its keys must be an expectation table. %s.", table.Name, argocd.ExpectationsLabel, strings.Join(firstFindings(problems), ". ")))
		return nil
	}
	r.Warnings = problemLines(argocd.Caveats(rows))
	source, err := r.argoCDObjects().Source(ctx, table.Namespace)
	if err != nil {
		return err
	}
	if source.Data == nil {
		r.warn("this table guards nothing yet: namespace %s has no ConfigMap %s", table.Namespace, argocd.PolicyConfigMap)
		return nil
	}
	policy, err := argocd.Load(ctx, source)
	if err != nil {
		return firstLineOf(err)
	}
	for _, row := range rows {
		if !policy.Meets(row) {
			r.warn("this expectation fails now: %s", row.Failure())
		}
	}
	return nil
}

func expectationsIn(table *corev1.ConfigMap) (rows []argocd.Expectation, problems []string) {
	rows, err := argocd.Vocabulary{}.TablesIn(table)
	if err != nil {
		problems = strings.Split(err.Error(), "\n")
	}
	return rows, problems
}

func firstLineOf(err error) error {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(first)
}

func problemLines(problems []argocd.Problem) []string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return lines
}

func problemSentences(problems []argocd.Problem) string {
	return strings.Join(firstFindings(problemLines(problems)), ". ") + "."
}

func firstFindings(findings []string) []string {
	if more := len(findings) - shownPolicyFindings; more > 0 {
		return append(findings[:shownPolicyFindings], fmt.Sprintf("And %d more, which `kubectl glowpod argocd` lists", more))
	}
	return findings
}
