package project

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Plan returns the writes that the project lacks. It is empty once the project is as it should be.
func (s *State) Plan() []Write {
	if s.Project == Stores {
		return s.planStores()
	}
	environments, restoring := s.planEnvironments()
	if restoring {
		return environments // or the rest would take the lost label for a departure
	}
	names := s.bindingNames()
	return slices.Insert(s.plan(names, s.allNamespaces(names...), s.planAndSettle), 0, environments...)
}

// PlanNamespace returns the part of the Plan that one namespace lacks, less the making of grants.
func (s *State) PlanNamespace(namespace string) []Write {
	return slices.DeleteFunc(s.plan(s.bindingNames(), []string{namespace}, s.planBindings), func(w Write) bool { return w.Change == Promoted })
}

// PlanMember returns the part of the Plan that concerns the bindings of one name, less their settling.
func (s *State) PlanMember(bindingName string) []Write {
	if len(s.Bindings[bindingName]) == 0 && s.Member(bindingName) == nil {
		return nil
	}
	return s.planBindings(bindingName, s.allNamespaces(bindingName))
}

func (s *State) plan(bindingNames, namespaces []string, planName func(string, []string) []Write) []Write {
	byName := make([][]Write, len(bindingNames))
	policies := s.planPolicies(namespaces)
	count := len(policies)
	for i, name := range bindingNames {
		byName[i] = planName(name, namespaces)
		count += len(byName[i])
	}
	// Whoever has just made a namespace is about to use it.
	writes := append(appendByUrgency(make([]Write, 0, count), byName), policies...)
	return append(writes, s.planNamespaces(namespaces, writes)...)
}

func appendByUrgency(sorted []Write, groups [][]Write) []Write {
	for level := 2; level >= 0; level-- {
		for _, writes := range groups {
			for i := range writes {
				if urgency(&writes[i]) == level {
					sorted = append(sorted, writes[i])
				}
			}
		}
	}
	return sorted
}

// urgency puts the causer's own binding first, and then the owners', since their groups are not known.
func urgency(w *Write) int {
	switch {
	case slices.Contains(w.Subjects, Subject{rbacv1.UserKind, w.By}.rbac()):
		return 2
	case w.Role == Owner:
		return 1
	}
	return 0
}

func (s *State) bindingNames() []string {
	names := append(slices.Collect(maps.Keys(s.Bindings)), s.ownersName())
	slices.Sort(names)
	return slices.Compact(names)
}

// allNamespaces includes those that are known only by a policy in them, or by a binding of one of these names.
func (s *State) allNamespaces(bindingNames ...string) []string {
	names := slices.Collect(maps.Keys(s.Namespaces))
	for _, name := range bindingNames {
		for namespace := range s.Bindings[name] {
			if s.Namespaces[namespace] == nil {
				names = append(names, namespace)
			}
		}
	}
	for namespace := range s.Policies {
		if s.Namespaces[namespace] == nil {
			names = append(names, namespace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// moverOf names who last took the namespace into or out of a project, or deleted it, while that is unfinished.
func (s *State) moverOf(name string) string {
	if namespace := s.Namespaces[name]; namespace != nil {
		if user := namespace.Annotations[MovedByAnnotation]; user != "" {
			return user
		}
		if namespace.DeletionTimestamp != nil {
			return s.Requests[NamespaceRef(name)].User
		}
	}
	return ""
}
