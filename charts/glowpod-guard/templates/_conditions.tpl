{{/*
The CEL conditions that keep unrelated writes away from the guard. On a create oldObject is null,
and on a delete object is. With generateName, object has no name until it is validated.
*/}}

{{/* Whether an update changes any of these keys. Takes a dict of "labels" and "annotations". */}}
{{- define "cel.changes" -}}
({{ toJson .labels }}.exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) ||
 {{ toJson .annotations }}.exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))
{{- end }}

{{- define "cel.changesOwners" -}}
object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([])))
{{- end }}

{{/* Whether this object (object or oldObject) has a project label that is not empty. */}}
{{- define "cel.inProject" -}}
{{ . }}.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != ""
{{- end }}

{{/* The namespace controller, under either of its names, must always be able to empty a namespace. */}}
{{- define "cel.emptiesNamespace" -}}
(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller", "system:kube-controller-manager"])
{{- end }}

{{/* Whether this object (object or oldObject) has an annotation of the guard's. Takes a list of the two. */}}
{{- define "cel.has" -}}
{{ first . }}.metadata.?annotations[?"guard.glowpod.dev/{{ last . }}"].hasValue()
{{- end }}

{{- define "cel.newNamespaceFailsClosed" -}}
{{ include "cel.inProject" "object" }} ||
object.metadata.?name.orValue("").startsWith("kube-") ||
object.metadata.?name.orValue("") in {{ include "guard.protectedNamespaces" . }} ||
object.metadata.?name.orValue("") in {{ concat (list "default") (.Values.network.metricsStore.allowFromNamespaces | default list) (.Values.network.logStore.allowFromNamespaces | default list) | toJson }} ||
{{- range .Values.selfService.groups }} {{ toJson . | replace " " "\\x20" }} in request.userInfo.?groups.orValue([]) || {{ end }}
{{ include "cel.has" (list "object" "left") }} || {{ include "cel.has" (list "object" "moved-by") }} ||
object.metadata.?labels[?"guard.glowpod.dev/filling"].hasValue()
{{- end }}

{{/* Any other new namespace may have a claimed name, or a tenant for its creator. */}}
{{- define "when.plainNamespace" -}}
!({{ include "cel.newNamespaceFailsClosed" . }})
{{- end }}

{{- define "when.namespace" -}}
request.operation == "CREATE" ? (
  {{ include "cel.newNamespaceFailsClosed" . }}
) : request.operation == "DELETE" ? (
  {{ include "cel.inProject" "oldObject" }} && !has(oldObject.metadata.deletionTimestamp)
) : (
  {{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/left" "guard.glowpod.dev/moved-by")) }} ||
  ({{ include "cel.inProject" "object" }} || {{ include "cel.inProject" "oldObject" }}) &&
  {{ include "cel.changes" (dict "annotations" list "labels" (list
    "hub.glowpod.dev/project" "guard.glowpod.dev/filling"
    "pod-security.kubernetes.io/enforce" "pod-security.kubernetes.io/enforce-version")) }}
)
{{- end }}

{{- define "when.projectChanges" -}}
request.operation == "CREATE" ? {{ include "cel.inProject" "object" }} :
request.operation == "DELETE" ? {{ include "cel.inProject" "oldObject" }} && !has(oldObject.metadata.deletionTimestamp) :
{{ include "cel.changes" (dict "labels" (list "hub.glowpod.dev/project") "annotations" list) }}
{{- end }}

{{- define "cel.isShared" -}}
(request.kind.kind == "RoleBinding" && {{ . }}.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project")
{{- end }}

{{/* Whether this object (object or oldObject) is a member's binding, or a copy that only the guard writes. */}}
{{- define "cel.isManaged" -}}
(oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ?
   ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, {{ . }}.metadata.?labels[?k].orValue("") == "glowpod") :
 {{ . }}.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" &&
   (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-")))
{{- end }}

{{- define "cel.addsSubjects" -}}
(size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) ||
 object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects)))
{{- end }}

{{/* A write that sets a mark on whose word the guard gives access, or stretches one. */}}
{{- define "when.claimsTrust" -}}
({{ include "cel.has" (list "object" "granted-by") }} || {{ include "cel.has" (list "object" "copy-of") }}) && (
  request.operation == "CREATE" || {{ include "cel.addsSubjects" . }} ||
  {{ include "cel.isShared" "object" }} && !{{ include "cel.isShared" "oldObject" }} ||
  {{ include "cel.changes" (dict "labels" (list "app.kubernetes.io/managed-by" "guard.glowpod.dev/managed-by" "guard.glowpod.dev/copy") "annotations" (list "guard.glowpod.dev/granted-by" "guard.glowpod.dev/copy-of")) }}
)
{{- end }}

{{/* A create or update of a binding that could add access, or arrange for it to be taken away unchecked. */}}
{{- define "when.mayAddAccess" -}}
request.operation == "CREATE" ? (
  object.metadata.?name.orValue("").startsWith("glowpod-") || object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() || {{ include "cel.has" (list "object" "granted-by") }}
) : (
  {{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/granted-by")) }} ||
  !{{ include "cel.isShared" "oldObject" }} && object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() &&
    {{ include "cel.changes" (dict "labels" (list "guard.glowpod.dev/share") "annotations" list) }} ||
  {{ include "cel.isShared" "object" }} && ({{ include "cel.addsSubjects" . }} || {{ include "cel.changesOwners" . }}) ||
  ({{ include "cel.isManaged" "oldObject" }} || {{ include "cel.isManaged" "object" }}) && (
    {{ include "cel.addsSubjects" . }} ||
    {{ include "cel.changesOwners" . }} ||
    {{ include "cel.changes" (dict
      "labels" (list "app.kubernetes.io/managed-by" "guard.glowpod.dev/managed-by" "hub.glowpod.dev/member-role" "hub.glowpod.dev/project" "guard.glowpod.dev/copy"
        "app.kubernetes.io/instance" "argocd.argoproj.io/instance" "kustomize.toolkit.fluxcd.io/name" "helm.toolkit.fluxcd.io/name")
      "annotations" (list "hub.glowpod.dev/subject-kind" "hub.glowpod.dev/subject-name"
        "guard.glowpod.dev/copy-of" "guard.glowpod.dev/written-for" "guard.glowpod.dev/source"
        "argocd.argoproj.io/tracking-id" "meta.helm.sh/release-name")) }}
  )
)
{{- end }}

{{/*
A delete or update of a grant or a copy that the guard may want to see: it may revoke, earn a stamp,
or make a copy a grant. Removing a finalizer does none of these.
*/}}
{{- define "when.touchesAccess" -}}
({{ include "cel.isManaged" "oldObject" }} || {{ include "cel.isShared" "oldObject" }}) && !has(oldObject.metadata.deletionTimestamp) && (
  request.operation == "DELETE" ? !{{ include "cel.emptiesNamespace" . }} : (
    object.?subjects != oldObject.?subjects ||
    request.kind.kind == "RoleBinding" && (
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations ||
      request.?options.?fieldManager.orValue("") == "glowpod" ||
      !({{ include "cel.has" (list "object" "granted-by") }} || object.metadata.?labels[?"guard.glowpod.dev/copy"].hasValue())
    )
  )
)
{{- end }}

{{- define "when.addsNoAccess" -}}
{{ include "when.touchesAccess" . }} && (request.operation == "DELETE" || !({{ include "when.mayAddAccess" . }}))
{{- end }}

{{- define "when.grantChanges" -}}
request.operation == "CREATE" ? {{ include "cel.has" (list "object" "granted-by") }} :
{{ include "when.touchesAccess" . }} ||
request.operation == "UPDATE" && {{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/granted-by")) }}
{{- end }}

{{- define "when.claimsListing" -}}
request.operation == "CREATE" ? {{ include "cel.has" (list "object" "listed-by") }} :
{{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/listed-by")) }}
{{- end }}

{{/* Any new Project may found a name that another has let in. */}}
{{- define "when.settings" -}}
request.operation == "CREATE" || ({{ include "when.claimsListing" . }}) || object.?spec.?network != oldObject.?spec.?network ||
object.?spec.?environments.orValue([]).exists(e, !(e in oldObject.?spec.?environments.orValue([])))
{{- end }}

{{- define "when.dropsNetworkSettings" -}}
oldObject.?spec.?network.hasValue()
{{- end }}

{{/* The names of the guard's NetworkPolicies, as a JSON list. */}}
{{- define "guard.policyNames" -}}
{{- $names := list "glowpod-project-isolation" "glowpod-restrict-metrics-store" "glowpod-restrict-log-store" "glowpod-block-cloud-metadata" }}
{{- range untilStep 1 129 1 }}{{ $names = append $names (print "glowpod-block-cloud-metadata-" .) }}{{ end }}
{{- toJson $names }}
{{- end }}

{{- define "cel.hasGuardPolicyName" -}}
((request.operation == "CREATE" ? object : oldObject).metadata.name.startsWith("glowpod-") &&
 (request.operation == "CREATE" ? object : oldObject).metadata.name in {{ include "guard.policyNames" . }})
{{- end }}

{{/* Deleting a team's policy opens nothing that the guard's do not. */}}
{{- define "cel.changesTeamPolicy" -}}
!{{ include "cel.hasGuardPolicyName" . }} && (request.operation == "CREATE" || object.spec != oldObject.spec ||
  {{ include "cel.has" (list "object" "opens") }} && {{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/opens")) }})
{{- end }}

{{- define "cel.hasRules" -}}
(size(object.?spec.?ingress.orValue([])) + size(object.?spec.?egress.orValue([])) > 0)
{{- end }}

{{- define "when.policyMayOpen" -}}
{{ include "cel.hasRules" . }} && {{ include "cel.changesTeamPolicy" . }}
{{- end }}

{{- define "when.policyOnlyCloses" -}}
!{{ include "cel.hasRules" . }} && {{ include "cel.changesTeamPolicy" . }}
{{- end }}

{{/* One of the guard's policies, or a team's that the other webhooks pass over for the guard's label. */}}
{{- define "when.policy" -}}
request.operation != "DELETE" && [object, oldObject].all(o, o == null || o.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard") &&
  {{ include "cel.changesTeamPolicy" . }} ||
{{ include "cel.hasGuardPolicyName" . }} && (
  request.operation == "CREATE" ? true :
  request.operation == "DELETE" ? !{{ include "cel.emptiesNamespace" . }} : (
    object.spec != oldObject.spec ||
    {{ include "cel.changesOwners" . }} ||
    {{ include "cel.changes" (dict "labels" (list "app.kubernetes.io/managed-by" "hub.glowpod.dev/project") "annotations" (list "guard.glowpod.dev/written-for")) }}
  )
)
{{- end }}
