package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// PolicyConfigMap is the ConfigMap that holds a policy, in Argo CD's namespace.
const PolicyConfigMap = "argocd-rbac-cm"

// The keys of that ConfigMap.
const (
	csvKey       = "policy.csv"
	defaultKey   = "policy.default"
	matchModeKey = "policy.matchMode"
	scopesKey    = "scopes"
)

// GroupsClaim is the one claim that names groups, unless `scopes` says otherwise.
const GroupsClaim = "groups"

const builtinSource = "built-in"

// Source is all that a policy is made of.
type Source struct {
	// Data is that of the ConfigMap.
	Data map[string]string
	// File names policy.csv in messages, if it came from a file of its own.
	File     string
	Projects []AppProject
	// DefaultRole replaces policy.default, unless it is empty.
	DefaultRole    string
	WithoutBuiltin bool
}

// Policy is a loaded Source. It is not for concurrent use.
type Policy struct {
	source      Source
	defaultRole string
	scopes      []string
	regex       bool
	global      *ruleSet
	// inProject holds the global rules with one AppProject's.
	inProject map[string]*ruleSet
	// ruleSets lists all of those, the global one first.
	ruleSets []*ruleSet
	patterns map[string]*pattern
	// ctx is kept for the patterns, whose matching takes no context.
	ctx context.Context
}

// Load returns Problems if Argo CD could not load the source. Once ctx has ended, the policy
// answers quickly and wrongly, so check it after the last answer.
func Load(ctx context.Context, source Source) (*Policy, error) {
	p := &Policy{
		source: source, ctx: ctx, defaultRole: cmp.Or(source.DefaultRole, source.Data[defaultKey]), regex: source.Data[matchModeKey] == "regex",
		inProject: map[string]*ruleSet{}, patterns: map[string]*pattern{},
	}
	var global document
	if !source.WithoutBuiltin {
		global.parse(builtinSource, builtinPolicy(), false, p.compile)
	}
	global.parse(cmp.Or(source.File, csvKey), source.Data[csvKey], true, p.compile)
	for _, key := range slices.Sorted(maps.Keys(source.Data)) {
		if isOverlay(key) {
			global.parse(key, source.Data[key], true, p.compile)
		}
	}
	if source.Data[scopesKey] != "" {
		p.scopes = []string{} // so a blank one lists no claim
	}
	if text := source.Data[scopesKey]; yaml.Unmarshal([]byte(text), &p.scopes) != nil {
		global.problems = append(global.problems, Line{Source: scopesKey}.problem("%.60q is no YAML list of claims. Write it as '[groups, email]'", text))
	} else if p.scopes == nil {
		p.scopes = []string{GroupsClaim}
	}
	if len(global.problems) > 0 {
		return nil, global.problems
	}
	p.global = newRuleSet(global, nil)
	for _, project := range source.Projects {
		p.inProject[project.Name] = newRuleSet(project.document(p.compile), p.global)
	}
	p.ruleSets = []*ruleSet{p.global}
	for _, name := range slices.Sorted(maps.Keys(p.inProject)) {
		p.ruleSets = append(p.ruleSets, p.inProject[name])
	}
	return p, cmp.Or(ctx.Err(), p.checkLimits())
}

func isOverlay(key string) bool {
	return key != csvKey && strings.HasPrefix(key, "policy.") && strings.HasSuffix(key, ".csv")
}

func (p *Policy) compile(text string) *pattern {
	if p.ctx.Err() != nil {
		return &pattern{text: text, malformed: p.ctx.Err()}
	}
	if p.patterns[text] == nil {
		p.patterns[text] = compile(p.ctx, text, p.regex)
	}
	return p.patterns[text]
}

func (p *Policy) checkLimits() error {
	for _, set := range p.ruleSets {
		for _, r := range set.rules {
			if err := errors.Join(r.resource.malformed, r.action.malformed, r.object.malformed); errors.Is(err, ErrTooComplex) {
				return fmt.Errorf("%s: %w. Split the line", r.Where(), err)
			}
		}
	}
	return nil
}

// Regex reports whether the patterns are regular expressions.
func (p *Policy) Regex() bool { return p.regex }
