package argocd

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Route is a way for someone to change namespaces through Argo CD.
type Route struct {
	Who        string
	AppProject string
	Request    Request
	Namespaces []string
}

// changing lists the actions on an existing Application that change what it has deployed.
var changing = []string{"sync", "rollback", "override", "delete", "update/" + anyText, "delete/" + anyText, "action/" + anyText}

// Reach returns those of the sorted namespaces that each AppProject can write to.
func (s Settings) Reach(appProjects []AppProject, namespaces []string) map[string][]string {
	reach := map[string][]string{}
	for _, project := range appProjects {
		reach[project.Name] = slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return !project.Reaches(s.ClusterName, namespace) })
	}
	return reach
}

// Routes lists who can change which of the namespaces, the widest routes first. What Anyone can do
// is not repeated for each name.
func (p *Policy) Routes(reach map[string][]string, deployers []Deployer, namespaces []string) []Route {
	byProject := map[string][]Deployer{}
	for _, d := range deployers {
		byProject[d.Project.Name] = append(byProject[d.Project.Name], d)
	}
	var routes []Route
	stranger := Caller{Subject: anyText}
	for _, name := range append([]string{anyText}, p.names()...) {
		rules, who := p.everyRuleOf(name), name
		if name == anyText {
			rules, who = append(p.everyRuleOf(p.defaultRole), p.everyRuleOf("")...), Anyone
		} else if isRoleName(name) {
			continue
		}
		samples := map[string][]Request{}
		for _, r := range rules {
			for request := range overlap(r, r) {
				if r.effect == allow {
					samples[request.Resource] = append(samples[request.Resource], request)
				}
			}
		}
		// add takes the first of the requests that is allowed.
		add := func(project string, reached []string, requests []Request) bool {
			i := slices.IndexFunc(requests, func(r Request) bool {
				return p.Allows(Caller{Subject: name}, r) && (who == Anyone || !p.Allows(stranger, r))
			})
			if i >= 0 && len(reached) > 0 {
				routes = append(routes, Route{who, project, requests[i], reached})
			}
			return i >= 0
		}
		for _, project := range slices.Sorted(maps.Keys(reach)) {
			if !slices.ContainsFunc(rules, func(r *rule) bool { return !r.object.excludes(project) }) {
				continue
			}
			// Whoever can change an AppProject can give it any destination, and themselves a role.
			if add(project, namespaces, []Request{{"update", projects, project}}) || add(project, reach[project], authoring(project, samples)) {
				continue
			}
			for _, d := range byProject[project] {
				object := project + "/" + d.nameIn(d.Project.Namespace, "/")
				if add(project, reach[project], []Request{{"update", applications, object}}) {
					break
				}
				add(project, d.deployedIn(reach[project]), operating(object, samples[applications]))
			}
		}
	}
	slices.SortStableFunc(routes, func(a, b Route) int { return cmp.Compare(len(b.Namespaces), len(a.Namespaces)) })
	return routes
}

// authoring lists requests that let someone point an Application at any of the AppProject's destinations.
func authoring(project string, samples map[string][]Request) []Request {
	var requests []Request
	for _, resource := range []string{applications, "applicationsets"} {
		for _, sample := range samples[resource] {
			if _, name, _ := strings.Cut(sample.Object, "/"); sample.Action == "create" {
				requests = append(requests, Request{sample.Action, resource, project + "/" + name})
			}
		}
	}
	return requests
}

// operating lists requests that change what one Application has deployed.
func operating(object string, samples []Request) []Request {
	actions := slices.Clone(changing)
	for _, sample := range samples {
		if strings.Contains(sample.Action, "/") && !slices.Contains(actions, sample.Action) {
			actions = append(actions, sample.Action)
		}
	}
	var requests []Request
	for _, action := range actions {
		requests = append(requests, Request{action, applications, object})
	}
	return append(requests, Request{"create", "exec", object})
}

func (d Deployer) deployedIn(namespaces []string) []string {
	used := []string{d.Spec.Destination.Namespace}
	for _, object := range d.Status.Resources {
		used = append(used, object.Namespace)
	}
	return slices.DeleteFunc(distinct(used), func(namespace string) bool {
		_, reached := slices.BinarySearch(namespaces, namespace)
		return !reached
	})
}
