package argocd

// A deny holds only for the identities that inherit it. This file finds those that another identity overrides.

import (
	"slices"
)

func (p *Policy) overriddenDeny(set *ruleSet, denial *rule) []Problem {
	if denial.effect != deny {
		return nil
	}
	if p.defaultRole != "" {
		if request, found := p.escapes(set, p.defaultRole, denial); found {
			return []Problem{denial.problem("policy.default (%q) overrides this deny: everyone may %q. Narrow the default role, or move the deny to it", p.defaultRole, request)}
		}
	}
	if request, found := p.escapes(p.global, "", denial); found {
		return []Problem{denial.problem("a line with an empty name overrides this deny: everyone may %q. Remove that line", request)}
	}
	holders := set.holdersOf(denial.subject)
	if len(holders) > 1 && isRoleName(denial.subject) {
		holders = slices.DeleteFunc(holders, isRoleName)
	}
	// A deny that cuts into its holders' own allows does its job, whoever else is an admin.
	carvesOut := !slices.ContainsFunc(holders, func(holder string) bool { return holder != adminUser && !p.cutsInto(set, holder, denial) })
	for in := set; in != nil; in = in.parent {
		for _, l := range in.links {
			if _, isRole := projectOfRole(l.member); isRole || isRoleName(l.member) || l.Source == builtinSource || p.ctx.Err() != nil {
				continue
			}
			if carvesOut && slices.Contains(set.rolesOf(l.member), adminRole) || slices.Contains(holders, l.member) {
				continue
			}
			if request, found := p.escapes(set, l.member, denial); found {
				return []Problem{denial.problem("a group overrides this deny: whoever is also in %q may %q. Give that group the deny too, or take them out of it", l.member, request)}
			}
		}
	}
	return nil
}

// escapes finds a request that the rule denies, and that the identity passes.
func (p *Policy) escapes(s *ruleSet, identity string, denial *rule) (Request, bool) {
	for _, r := range s.rulesOf(identity) {
		if r.effect != allow || p.ctx.Err() != nil {
			continue
		}
		for request := range overlap(denial, r) {
			if s.passes(identity, request) {
				return request, true
			}
		}
	}
	return Request{}, false
}

func (p *Policy) cutsInto(set *ruleSet, holder string, denial *rule) bool {
	return slices.ContainsFunc(set.rulesOf(holder), func(r *rule) bool {
		if r.effect == allow && p.ctx.Err() == nil {
			for range overlap(denial, r) {
				return true
			}
		}
		return false
	})
}
