package project

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
)

// Environments lists the namespaces that a Project keeps. settings may be nil.
func Environments(settings *v1alpha1.Project) []string {
	if settings == nil || settings.DeletionTimestamp != nil {
		return nil
	}
	var names []string
	for _, environment := range settings.Spec.Environments {
		names = append(names, settings.Name+"-"+environment)
	}
	return names
}

// planEnvironments creates or labels the listed namespaces. restoring means that one was in the project a moment ago.
func (s *State) planEnvironments() (writes []Write, restoring bool) {
	for _, name := range Environments(s.Settings) {
		namespace, ref := s.Namespaces[name], NamespaceRef(name)
		if s.Protects(name) || namespace != nil && !s.mayLabel(namespace) {
			continue
		}
		by := cmp.Or(ReadListing(s.Settings.Annotations).User, s.Guard)
		write := Write{Ref: ref, Change: Added, Project: s.Project, By: by, Confirm: []Ref{SettingsRef(s.Project)}}
		before := cmp.Or(namespace, &Namespace{Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}})
		labelled := before.DeepCopy()
		metav1.SetMetaDataLabel(&labelled.ObjectMeta, Label, s.Project)
		s.DefaultPodSecurity(labelled)
		if namespace != nil {
			write.Change, write.Old = Labelled, namespace.Namespace
			if slices.Contains(namespace.Left, s.Project) {
				continue // it left in good order, and is cleared first
			}
			if _, stuck := s.Stuck[ref]; !stuck && slices.Contains(s.Settings.Status.EnvironmentUIDs, namespace.UID) {
				restoring, write.By = true, s.Guard
			}
		}
		before.MarkMove(labelled, s.Project, write.By)
		write.New = labelled
		writes = append(writes, write)
	}
	return writes, restoring
}

// mayLabel is false of a namespace that has merely taken a listed name: labelling that would let a stranger in.
func (s *State) mayLabel(namespace *Namespace) bool {
	known := slices.Concat(ReadListing(s.Settings.Annotations).Joined, s.Settings.Status.EnvironmentUIDs)
	return namespace.In("") && slices.Contains(known, namespace.UID)
}
