package argocd

import (
	"fmt"
	"slices"
	"strings"
)

const (
	applications = "applications"
	projects     = "projects"
	readonlyRole = "role:readonly"
	adminRole    = "role:admin"
	adminUser    = "admin"
)

// resource is something that Argo CD asks permission for.
type resource struct {
	name string
	// aliases, and the actions of readonly, of admin and of neither, are separated by spaces.
	aliases, readonly, admin, others string
	// scoped means that a request's object may start with an AppProject's name; inProject, that it must.
	scoped, inProject bool
}

const writes = "create update delete"

var resources = []resource{
	{name: applications, aliases: "app apps application", readonly: "get", admin: writes + " sync rollback override update/* delete/* action/*", scoped: true, inProject: true},
	{name: "applicationsets", readonly: "get", admin: writes, scoped: true, inProject: true},
	{name: "logs", aliases: "log", readonly: "get", scoped: true, inProject: true},
	{name: "exec", admin: "create", scoped: true, inProject: true},
	{name: "clusters", aliases: "cluster", readonly: "get", admin: writes, scoped: true},
	{name: "repositories", aliases: "repo repos repository", readonly: "get", admin: writes, scoped: true},
	{name: "write-repositories", readonly: "get", admin: writes},
	{name: projects, aliases: "proj projs project", readonly: "get", admin: writes},
	{name: "certificates", aliases: "cert certs certificate", readonly: "get", admin: writes},
	{name: "gpgkeys", aliases: "gpgkey key", readonly: "get", admin: "create delete"},
	{name: "accounts", aliases: "account", readonly: "get", admin: "update", others: "create"},
	{name: "extensions", aliases: "extension", others: "invoke"},
}

// resourceNamed returns the zero value for a name that Argo CD does not use.
func resourceNamed(name string) resource {
	for _, r := range resources {
		if r.name == name {
			return r
		}
	}
	return resource{}
}

// resourceMeant also knows the aliases of Argo CD's CLI.
func resourceMeant(name string) string {
	for _, r := range resources {
		if strings.Contains(r.aliases, name) && slices.Contains(strings.Fields(r.aliases), name) {
			return r.name
		}
	}
	return name
}

func resourceNames() string {
	var names []string
	for _, r := range resources {
		names = append(names, r.name)
	}
	return strings.Join(names, ", ")
}

func (r resource) actions() []string {
	return strings.Fields(r.readonly + " " + r.admin + " " + r.others)
}

// has reports whether the server ever asks for this action.
func (r resource) has(action string) bool {
	if verb, _, hasPath := strings.Cut(action, "/"); hasPath {
		action = verb + "/*"
	}
	return slices.Contains(r.actions(), action)
}

// builtinPolicy spells out role:readonly, role:admin and the account admin.
func builtinPolicy() string {
	var text strings.Builder
	for _, r := range resources {
		object := "*"
		if r.inProject {
			object = "*/*"
		}
		for _, grant := range [][2]string{{readonlyRole, r.readonly}, {adminRole, r.admin}} {
			for action := range strings.FieldsSeq(grant[1]) {
				fmt.Fprintf(&text, "p, %s, %s, %s, %s, allow\n", grant[0], r.name, action, object)
			}
		}
	}
	fmt.Fprintf(&text, "g, %s, %s\ng, %s, %s\n", adminRole, readonlyRole, adminUser, adminRole)
	return text.String()
}

// Request is what someone asks Argo CD to do.
type Request struct{ Action, Resource, Object string }

func (r Request) String() string {
	return shown(strings.TrimSpace(r.Action + " " + r.Resource + " " + r.Object))
}

// Vocabulary says which names a request may use. The zero value is strict: only Argo CD's own, and their aliases.
type Vocabulary struct {
	// own holds the resources as a policy spells them.
	own map[string]bool
}

// Vocabulary takes any name unless it is strict, and then reads none that the policy uses as an alias.
func (p *Policy) Vocabulary(strict bool) (v Vocabulary) {
	if !strict {
		v.own = map[string]bool{}
		for _, set := range p.ruleSets {
			for _, r := range set.rules {
				v.own[r.resource.text] = true
			}
		}
	}
	return v
}

// ParseRequest reads a request as people type it, where no object means all.
func (v Vocabulary) ParseRequest(action, resourceName, object string) (Request, error) {
	request := Request{action, resourceName, object}
	if !v.own[resourceName] {
		request.Resource = resourceMeant(resourceName)
	}
	r := resourceNamed(request.Resource)
	if r.scoped && object == "" || object == "*" && (r.inProject || r.scoped && v.own == nil) {
		request.Object = "*/*"
	}
	switch {
	case v.own != nil:
	case r.name == "":
		return request, fmt.Errorf("%q is not a valid resource name. Use one of %s", resourceName, resourceNames())
	case !r.has(action) && !r.has(action+"/"):
		return request, fmt.Errorf("%q is not a valid action for %s. Use one of %s", action, r.name, strings.Join(r.actions(), ", "))
	}
	return request, nil
}

const bareObject = "the object %q is a bare name, which Argo CD never asks about. Write PROJECT/NAME"

func (r Request) isBare() bool {
	return resourceNamed(r.Resource).inProject && !strings.Contains(r.Object, "/")
}

// project names the AppProject whose roles bear on the request, if it exists.
func (r Request) project() string {
	if r.Resource == projects {
		return r.Object
	}
	if name, _, found := strings.Cut(r.Object, "/"); found && resourceNamed(r.Resource).scoped {
		return name
	}
	return ""
}
