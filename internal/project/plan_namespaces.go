package project

import "slices"

// planNamespaces takes the guard's marks off each namespace that the project has finished
// filling or clearing, which is when none of the pending writes is in it.
func (s *State) planNamespaces(namespaces []string, pending []Write) []Write {
	unfinished := map[string]bool{}
	for _, w := range pending {
		if w.Change == Added || w.Ref.IsPolicy() || !s.Has(w.Ref.Namespace) {
			unfinished[w.Ref.Namespace] = true
		}
	}
	var writes []Write
	for _, name := range namespaces {
		namespace := s.Namespaces[name]
		if namespace == nil || namespace.DeletionTimestamp != nil || unfinished[name] {
			continue
		}
		filled := namespace.In(s.Project) && namespace.Filling
		cleared := slices.Contains(namespace.Left, s.Project) && !s.holdsGrant(name)
		if !filled && !cleared {
			continue
		}
		settled := namespace.DeepCopy()
		if filled {
			delete(settled.Labels, FillingLabel)
		}
		left := namespace.leftWithout(s.Project)
		if setLeft(settled, left); len(left) == 0 && (filled || !namespace.Filling) {
			delete(settled.Annotations, MovedByAnnotation)
		}
		writes = append(writes, Write{
			Ref: NamespaceRef(name), Change: Unmarked, Old: namespace.Namespace, New: settled, Project: s.Project, By: s.Guard,
		})
	}
	return writes
}

func (s *State) holdsGrant(namespace string) bool {
	for _, bindings := range s.Bindings {
		if bindings[namespace].IsGrant() {
			return true
		}
	}
	return false
}
