package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Warnings lists what loads but cannot do what was meant, outside the AppProjects. If strict, that
// includes resources and actions that Argo CD does not have.
func (p *Policy) Warnings(strict bool) []Problem {
	return append(p.settingsWarnings(), p.warningsIn(p.global, strict)...)
}

// ProjectWarnings does the same for the roles of one AppProject.
func (p *Policy) ProjectWarnings(name string, strict bool) []Problem {
	return p.warningsIn(p.inProject[name], strict)
}

func (p *Policy) settingsWarnings() []Problem {
	var warnings []Problem
	switch mode, at := p.source.Data[matchModeKey], (Line{Source: matchModeKey}); {
	case p.regex && !p.source.WithoutBuiltin:
		warnings = append(warnings, at.problem("regex mode switches the built-in roles off, and admin with them, as their * is no regular expression. Define roles of your own"))
	case !p.regex && mode != "" && mode != "glob":
		warnings = append(warnings, at.problem("%q is taken for glob. Write glob or regex", mode))
	}
	if len(p.scopes) == 0 {
		warnings = append(warnings, Line{Source: scopesKey}.problem("it lists no claim, so every group is ignored. Write '[groups]', or remove the key"))
	}
	for _, key := range slices.Sorted(maps.Keys(p.source.Data)) {
		lower := strings.ToLower(key)
		meant := strings.HasPrefix(lower, "policy") || strings.HasPrefix(lower, "scope") || strings.HasSuffix(lower, ".csv")
		if meant && !isOverlay(key) && !slices.Contains([]string{csvKey, defaultKey, matchModeKey, scopesKey}, key) {
			warnings = append(warnings, Line{Source: key}.problem("Argo CD does not read this key. It reads policy.csv, policy.NAME.csv, policy.default, policy.matchMode and scopes"))
		}
	}
	return append(warnings, p.defaultRoleWarnings()...)
}

func (p *Policy) defaultRoleWarnings() []Problem {
	if p.defaultRole == "" || !p.undefined(p.global, p.defaultRole) {
		return nil
	}
	return []Problem{Line{Source: defaultKey}.undefinedRole(p.defaultRole)}
}

// Doubts lists why the answer to a request may not be the one that was sought.
func (p *Policy) Doubts(request Request) []string {
	var doubts []string
	if request.isBare() {
		doubts = append(doubts, fmt.Sprintf(bareObject, request.Object))
	}
	if p.source.DefaultRole != "" {
		for _, warning := range p.defaultRoleWarnings() {
			doubts = append(doubts, warning.Message)
		}
	}
	return doubts
}

func (p *Policy) warningsIn(set *ruleSet, strict bool) []Problem {
	var warnings []Problem
	for _, line := range set.inert {
		warnings = append(warnings, line.problem(`the line does nothing. Start it with "p," or "g,"`))
	}
	for _, l := range set.links {
		if l.Source == builtinSource {
			continue
		}
		warnings = append(warnings, p.nameWarnings(l.Line, "member", l.member)...)
		if p.undefined(set, l.role) {
			warnings = append(warnings, l.undefinedRole(l.role))
		}
	}
	for _, r := range set.rules {
		if r.Source == builtinSource || p.ctx.Err() != nil {
			continue
		}
		warnings = slices.Concat(warnings, p.nameWarnings(r.Line, "subject", r.subject), r.warnings(strict), p.overriddenDeny(set, r))
		if _, isRole := projectOfRole(r.subject); !isRole && !isRoleName(r.subject) && strings.Contains(r.subject, ":") && len(set.linksOf(r.subject)) == 0 {
			warnings = append(warnings, r.problem("if %q is a group, Argo CD ignores it, as it is the member of no `g` line. Give it a role", r.subject))
		}
	}
	slices.SortStableFunc(warnings, func(a, b Problem) int {
		if a.Line.Source != b.Line.Source {
			return strings.Compare(a.Line.Source, b.Line.Source)
		}
		return a.Line.Number - b.Line.Number
	})
	return warnings
}

func isRoleName(name string) bool { return strings.HasPrefix(name, "role:") }

// undefined passes the role of an AppProject that is not at hand.
func (p *Policy) undefined(set *ruleSet, role string) bool {
	if project, ok := projectOfRole(role); ok {
		if set = p.inProject[project]; set == nil {
			return false
		}
	}
	return len(set.rulesOf(role)) == 0
}

func (l Line) undefinedRole(role string) Problem {
	advice := "Check its name, or give it a `p` line"
	if strings.Contains(role, "#") {
		advice = "Put the comment on a line of its own"
	}
	return l.problem("the role %q is undefined, and grants nothing. %s", role, advice)
}

func (p *Policy) nameWarnings(line Line, field, name string) []Problem {
	switch {
	case name == "":
		return []Problem{line.problem("the %s is empty, so the line applies to everyone. Name one, or use policy.default", field)}
	case strings.TrimRight(name, " \t") != name:
		return []Problem{line.problem("the %s %q ends in a space, which is part of its name. Remove it", field, name)}
	case strings.Contains(name, "*"):
		return []Problem{line.problem("the %s %q is compared as it stands, and is no pattern. Name each one", field, name)}
	}
	return nil
}

func (r *rule) warnings(strict bool) []Problem {
	var warnings []Problem
	warn := func(format string, args ...any) { warnings = append(warnings, r.problem(format, args...)) }
	if r.effect != allow && r.effect != deny {
		advice := "Write allow or deny, in lower case"
		if strings.Contains(r.effect, "#") {
			advice = "Put the comment on a line of its own"
		}
		warn("the effect %q does nothing. %s", r.effect, advice)
	}
	malformed := false
	for _, field := range []*pattern{r.resource, r.action, r.object} {
		switch _, crashes := field.try(field.text); {
		case field.malformed != nil && !field.fatal:
			warn("the pattern %q is malformed (%q), and never matches. Correct it", field.text, field.malformed)
		case field.malformed != nil:
			warn("the pattern %q is malformed (%q), and %q fails every check that reaches it. Correct it", field.text, field.malformed, r.subject)
		case crashes:
			warn("the pattern %q is malformed, and crashes the glob library on some requests, which %q then fails. Correct it", field.text, r.subject)
		default:
			continue
		}
		malformed = true
	}
	if malformed {
		return warnings
	}

	matched := slices.DeleteFunc(slices.Clone(resources), func(known resource) bool { return !r.resource.matches(known.name) })
	hasAction := func(known resource) bool { return len(known.actionsIn(r.action, r.action)) > 0 }
	switch meant := resourceMeant(strings.ToLower(strings.TrimSpace(r.resource.text))); {
	case !strict:
	case len(matched) == 0 && resourceNamed(meant).name != "":
		warn("the resource %q is unknown, and never matches. Write %q", r.resource.text, meant)
	case len(matched) == 0:
		warn("the resource %q is unknown, and never matches. Use one of %s", r.resource.text, resourceNames())
	case !slices.ContainsFunc(matched, hasAction):
		warn("the action %q is unknown for %s, and never matches. Use one of %s", r.action.text, matched[0].name, strings.Join(matched[0].actions(), ", "))
	}
	switch object := r.object.text; {
	case strings.TrimRight(object, " \t") != object:
		warn("the object %q ends in a space, and never matches. Remove it", object)
	case len(matched) > 0 && !slices.ContainsFunc(matched, func(known resource) bool { return !known.inProject }) && r.object.isBareName():
		warn("the object %q is a bare name, and never matches. Write PROJECT/NAME, or */NAME for every AppProject", object)
	}
	return warnings
}

func (p *pattern) isBareName() bool {
	return !slices.ContainsFunc(p.samples(), func(sample string) bool { return strings.ContainsAny(sample, "/"+anyText+anyChar) })
}
