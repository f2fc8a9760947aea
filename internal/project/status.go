package project

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"glowpod.dev/guard/api/v1alpha1"
)

// Status returns what the Project object should show, given the project's Problems. Settings must not be nil.
func (s *State) Status(problems []Problem) v1alpha1.ProjectStatus {
	namespaces := s.NamespaceNames()
	status := v1alpha1.ProjectStatus{
		Namespaces: namespaces, NamespaceCount: int32(len(namespaces)), MemberCount: int32(len(s.Members())),
		Conditions: slices.Clone(s.Settings.Status.Conditions),
	}
	for _, name := range Environments(s.Settings) {
		if namespace := s.Namespaces[name]; namespace != nil && (namespace.In(s.Project) || s.mayLabel(namespace)) {
			status.EnvironmentUIDs = append(status.EnvironmentUIDs, namespace.UID)
		}
	}
	set := func(conditionType, fine, message string, against ...Reason) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: fine, Message: message,
			ObservedGeneration: s.Settings.Generation, LastTransitionTime: metav1.NewTime(s.Now),
		}
		var messages []string
		for _, problem := range problems {
			if slices.Contains(against, problem.Reason) {
				messages = append(messages, problem.Message)
				condition.Status, condition.Reason = metav1.ConditionFalse, string(problem.Reason)
			}
		}
		if len(messages) > 0 {
			condition.Message = List(messages)
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set("Ready", "Synced", "Every namespace has its bindings and policies.", WriteRefused, EnvironmentTaken)
	set("AccessComplete", "NoGaps", "Every member and shared binding is in every namespace.", NotSpread, NameClash)
	set("NoOpenings", "NoneFound", "No policy opens more than the settings do without a reason.", Widened, TooManySelectors)
	return status
}
