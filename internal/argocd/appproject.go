package argocd

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Metadata is the part of an object's metadata that is read. A list of thousands stays small with it.
type Metadata struct {
	Name              string       `json:"name"`
	Namespace         string       `json:"namespace"`
	DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
}

// AppProject is the part of Argo CD's type that bears on permissions.
type AppProject struct {
	Metadata `json:"metadata"`
	Spec     struct {
		Roles                    []Role        `json:"roles"`
		Destinations             []Destination `json:"destinations"`
		SourceNamespaces         []string      `json:"sourceNamespaces"`
		ClusterResourceWhitelist []KindPattern `json:"clusterResourceWhitelist"`
		ClusterResourceBlacklist []KindPattern `json:"clusterResourceBlacklist"`
	} `json:"spec"`
}

// Role is a role of an AppProject.
type Role struct {
	Name     string   `json:"name"`
	Policies []string `json:"policies"`
	Groups   []string `json:"groups"`
}

// Destination is a namespace of a cluster. In an AppProject each field is a glob, which "!" inverts.
type Destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// KindPattern selects objects that have no namespace.
type KindPattern struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// thisCluster is what Argo CD calls the cluster that it runs in, until a Secret gives it another name.
var thisCluster = Destination{Server: "https://kubernetes.default.svc", Name: "in-cluster"}

func (p *AppProject) roleSubject(role Role) string { return "proj:" + p.Name + ":" + role.Name }

func (p *AppProject) roleSource(role Role) string {
	return fmt.Sprintf("AppProject %q, role %q", p.Name, role.Name)
}

// document builds the text that Argo CD does, so that a group with a comma in it does the same harm.
func (p *AppProject) document(compile func(string) *pattern) (d document) {
	for _, role := range p.Spec.Roles {
		subject := p.roleSubject(role)
		lines := append([]string{fmt.Sprintf("p, %s, projects, get, %s, allow", subject, p.Name)}, role.Policies...)
		for _, group := range role.Groups {
			lines = append(lines, fmt.Sprintf("g, %s, %s", group, subject))
		}
		d.parse(p.roleSource(role), strings.Join(lines, "\n"), false, compile)
	}
	return d
}

// Reaches reports whether the AppProject's destinations take in this namespace of the cluster that
// Argo CD runs in. clusterName is empty for its usual name.
func (p *AppProject) Reaches(clusterName, namespace string) (reaches bool) {
	fits := func(pattern, value string) (fits, negated bool) {
		pattern, negated = strings.CutPrefix(pattern, "!")
		return globMatches(pattern, value) != negated, negated
	}
	for _, entry := range p.Spec.Destinations {
		name, nameNegated := fits(entry.Name, cmp.Or(clusterName, thisCluster.Name))
		server, serverNegated := fits(entry.Server, thisCluster.Server)
		inside, namespaceNegated := fits(entry.Namespace, namespace)
		if (name || server) && inside {
			reaches = true
		} else if nameNegated && !name || serverNegated && !server && inside || namespaceNegated && !inside && server {
			return false
		}
	}
	return reaches
}

// Permits reports whether the AppProject may write this object that has no namespace, or all of
// the kind if name is empty.
func (p *AppProject) Permits(kind schema.GroupKind, name string) bool {
	fits := func(pattern, value string) bool {
		matched, _ := path.Match(pattern, value) // a malformed pattern matches nothing
		return matched
	}
	ofKind := func(entry KindPattern) bool { return fits(entry.Group, kind.Group) && fits(entry.Kind, kind.Kind) }
	named := func(entry KindPattern) bool { return ofKind(entry) && fits(cmp.Or(entry.Name, "*"), name) }
	barred := named
	if name == "" {
		barred = ofKind
	}
	return slices.ContainsFunc(p.Spec.ClusterResourceWhitelist, named) && !slices.ContainsFunc(p.Spec.ClusterResourceBlacklist, barred)
}

// admits reports whether the Application may name this AppProject, from where it is stored.
func (p *AppProject) admits(app *Application) bool {
	return app.Namespace == p.Namespace || slices.ContainsFunc(p.Spec.SourceNamespaces, func(pattern string) bool {
		if len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
			matched, _ := regexp.MatchString(pattern[1:len(pattern)-1], app.Namespace) // a malformed one matches nothing
			return matched
		}
		return globMatches(pattern, app.Namespace)
	})
}
