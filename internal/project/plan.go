package project

import (
	"maps"
	"slices"
)

// Plan returns the writes that the project lacks. It is empty once the project is as it should be.
func (s *State) Plan() []Write {
	return s.plan(s.bindingNames(), s.allNamespaces())
}

// PlanNamespace returns the part of the Plan that one namespace lacks, hand-overs aside.
func (s *State) PlanNamespace(namespace string) []Write {
	return slices.DeleteFunc(s.plan(s.bindingNames(), []string{namespace}), func(w Write) bool { return w.Change == Promoted })
}

// PlanMember returns the part of the Plan that concerns the bindings of one name.
func (s *State) PlanMember(bindingName string) []Write {
	return s.planBindings(bindingName, s.allNamespaces())
}

func (s *State) plan(bindingNames, namespaces []string) []Write {
	var writes []Write
	for _, name := range bindingNames {
		writes = append(writes, s.planBindings(name, namespaces)...)
	}
	writes = append(writes, s.planPolicies(namespaces)...)
	return append(writes, s.planNamespaces(namespaces, writes)...)
}

// allNamespaces includes those that are known only by an object in them.
func (s *State) allNamespaces() []string {
	names := slices.Collect(maps.Keys(s.Namespaces))
	for _, bindings := range s.Bindings {
		for namespace := range bindings {
			if s.Namespaces[namespace] == nil {
				names = append(names, namespace)
			}
		}
	}
	for ref := range s.Policies {
		if s.Namespaces[ref.Namespace] == nil {
			names = append(names, ref.Namespace)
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
