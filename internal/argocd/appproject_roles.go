package argocd

// Argo CD checks roles only when they are written through its own API. One that comes from Git or
// kubectl is enforced as it stands, and can name anyone and grant anything in its AppProject.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	roleName     = regexp.MustCompile(`^[[:alnum:]]+([_-]+[[:alnum:]]+)*$`)
	roleAction   = regexp.MustCompile(`^(get|create|update|delete|sync|override|rollback|\*)$|(action|update|delete)/`)
	roleObjectIn = regexp.MustCompile(`^(/[\w.*-]+){1,2}$`)
)

// CheckRoles returns what Argo CD's API would refuse in the roles.
func (p *AppProject) CheckRoles() Problems {
	var problems Problems
	names := sets.New[string]()
	for _, role := range p.Spec.Roles {
		report := func(format string, args ...any) {
			problems = append(problems, Line{Source: p.roleSource(role)}.problem(format, args...))
		}
		if !roleName.MatchString(role.Name) {
			report("the name is invalid. Use letters and digits, with - or _ between them")
		}
		if names.Has(role.Name) {
			report("the role is there twice. Join the two")
		}
		names.Insert(role.Name)
		check := func(what string, values []string, fault func(string) string) {
			seen := sets.New[string]()
			for _, value := range values {
				if seen.Has(value) {
					report("the %s %q is there twice. Remove one", what, value)
				} else if why := fault(value); why != "" {
					report("the %s %q %s", what, value, why)
				}
				seen.Insert(value)
			}
		}
		check("policy", role.Policies, func(policy string) string { return p.policyFault(role, policy) })
		check("group", role.Groups, groupFault)
	}
	return problems
}

func (p *AppProject) policyFault(role Role, policy string) string {
	fields := strings.Split(policy, ",")
	for i, field := range fields {
		fields[i] = strings.Trim(field, " ")
	}
	if len(fields) != 6 || fields[0] != "p" {
		return `must have the form "p, subject, resource, action, object, effect"`
	}
	switch inside, own := strings.CutPrefix(fields[4], p.Name); {
	case fields[1] != p.roleSubject(role):
		return fmt.Sprintf("must have the subject %q", p.roleSubject(role))
	case !resourceNamed(fields[2]).scoped:
		return "must be about applications, applicationsets, logs, exec, clusters or repositories"
	case !roleAction.MatchString(fields[3]):
		return "must have the action get, create, update, delete, sync, override, rollback or *, or one under action/, update/ or delete/"
	case !own || !roleObjectIn.MatchString(inside):
		return fmt.Sprintf("must have the object %s/NAME or %[1]s/NAMESPACE/NAME, written with letters, digits and _-.*", p.Name)
	case !slices.Contains([]string{allow, deny}, fields[5]):
		return "must end in allow or deny"
	}
	return ""
}

func groupFault(group string) string {
	name := strings.TrimFunc(group, unicode.IsSpace)
	padded := name != group && utf8.RuneCountInString(group) > 1
	quoted := len(name) > 1 && name[0] == '"' && name[len(name)-1] == '"'
	if quoted {
		name = name[1 : len(name)-1]
	}
	switch {
	case name == "":
		return "is empty. Remove it"
	case padded:
		return "starts or ends with a space. Remove that"
	case strings.ContainsAny(name, "\"\t\r\n"):
		return "must hold no quote, tab or line break"
	case !quoted && strings.Contains(name, ","):
		return "holds a comma. Put double quotes around it, inside the YAML string"
	}
	return ""
}
