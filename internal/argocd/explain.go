package argocd

import (
	"fmt"
	"slices"
)

// Reason is what became of one of a caller's identities, and the lines that decided it.
type Reason struct {
	Summary string
	Lines   []Line
}

// Explain gives the reasons for the answer of Allows.
func (p *Policy) Explain(caller Caller, request Request) []Reason {
	var reasons []Reason
	if rules := p.inProject[request.project()]; rules != nil && len(rules.problems) > 0 {
		reasons = append(reasons, Reason{"The AppProject's roles are all ignored, as a line of theirs does not load", []Line{rules.problems[0].Line}})
	}
	for _, id := range p.identities(caller, request) {
		verdict, lines := id.explain(request)
		reason := Reason{fmt.Sprintf("%s %q: %s", id.kind, id.name, verdict), lines}
		repeats := slices.ContainsFunc(reasons, func(r Reason) bool { return r.Summary == reason.Summary })
		if !repeats && (id.kind != everyone || len(lines) > 0) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (id identity) explain(request Request) (verdict string, lines []Line) {
	if id.skipped != "" {
		return "not tried, as " + id.skipped, nil
	}
	var malformed, denies, allows, inert []*rule
	for _, r := range id.rules.rulesOf(id.name) {
		matched, failed := r.concerns(request)
		if matched {
			matched, failed = r.object.try(request.Object)
		}
		switch {
		case failed:
			malformed = append(malformed, r)
		case !matched:
		case r.effect == deny:
			denies = append(denies, r)
		case r.effect == allow:
			allows = append(allows, r)
		default:
			inert = append(inert, r)
		}
	}
	switch {
	case len(malformed) > 0:
		return "fails on a malformed pattern", id.trace(malformed)
	case len(denies) > 0:
		return "denied", id.trace(denies)
	case len(allows) > 0:
		return "allowed", id.trace(allows)
	case len(inert) > 0:
		return "what matches neither allows nor denies", id.trace(inert)
	}
	return "no line matches", nil
}

// trace lists each rule after the `g` lines by which the identity has it.
func (id identity) trace(rules []*rule) []Line {
	paths := map[string][]Line{id.name: nil}
	for queue := []string{id.name}; len(queue) > 0; queue = queue[1:] {
		for _, l := range id.rules.linksOf(queue[0]) {
			if _, seen := paths[l.role]; !seen && len(paths[l.member]) < maxLinks {
				paths[l.role], queue = append(slices.Clone(paths[l.member]), l.Line), append(queue, l.role)
			}
		}
	}
	var lines []Line
	for _, r := range rules {
		for _, line := range append(slices.Clone(paths[r.subject]), r.Line) {
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
