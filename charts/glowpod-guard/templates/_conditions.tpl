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

{{- define "when.namespace" -}}
request.operation == "CREATE" ? (
  {{ include "cel.inProject" "object" }} ||
  object.metadata.?name.orValue("").startsWith("kube-") ||
  object.metadata.?name.orValue("") in {{ include "guard.protectedNamespaces" . }} ||
  object.metadata.?annotations[?"guard.glowpod.dev/left"].hasValue()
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

{{/* Whether the stored binding has a member's name, and this object (object or oldObject) Glowpod's label. */}}
{{- define "cel.isMember" -}}
(oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") &&
 {{ . }}.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod")
{{- end }}

{{/* A create or update of a binding that could add access. */}}
{{- define "when.mayAddAccess" -}}
request.operation == "CREATE" ? (
  object.metadata.?name.orValue("").startsWith("glowpod-") ||
  object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue()
) : (
  {{ include "cel.changes" (dict "labels" list "annotations" (list "guard.glowpod.dev/granted-by")) }} ||
  ({{ include "cel.isMember" "oldObject" }} || {{ include "cel.isMember" "object" }}) && (
    object.?subjects.orValue([]).exists(s, !(s in oldObject.?subjects.orValue([]))) ||
    {{ include "cel.changesOwners" . }} ||
    {{ include "cel.changes" (dict
      "labels" (list "app.kubernetes.io/managed-by" "hub.glowpod.dev/member-role" "hub.glowpod.dev/project" "guard.glowpod.dev/copy")
      "annotations" (list "hub.glowpod.dev/subject-kind" "hub.glowpod.dev/subject-name" "guard.glowpod.dev/copy-of" "guard.glowpod.dev/written-for")) }}
  )
)
{{- end }}

{{/*
A delete or update of a member's binding that the guard may want to see: it may revoke a grant,
earn a stamp, or mark a copy as tracked. Removing a finalizer does none of these.
*/}}
{{- define "when.touchesMember" -}}
{{ include "cel.isMember" "oldObject" }} && !has(oldObject.metadata.deletionTimestamp) && (
  request.operation == "DELETE" ? !{{ include "cel.emptiesNamespace" . }} : (
    object.?subjects != oldObject.?subjects ||
    request.kind.kind == "RoleBinding" && (
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations ||
      !(object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/copy"].hasValue())
    )
  )
)
{{- end }}

{{- define "when.addsNoAccess" -}}
{{ include "when.touchesMember" . }} && (request.operation == "DELETE" || !({{ include "when.mayAddAccess" . }}))
{{- end }}

{{- define "when.grantChanges" -}}
request.operation == "CREATE" ? object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() :
{{ include "when.touchesMember" . }} || request.operation == "UPDATE" && {{ include "cel.isMember" "object" }} && !{{ include "cel.isMember" "oldObject" }}
{{- end }}

{{- define "when.policy" -}}
(request.operation == "CREATE" ? object : oldObject).metadata.name in ["glowpod-project-isolation", "glowpod-block-cloud-metadata"] && (
  request.operation == "CREATE" ? true :
  request.operation == "DELETE" ? !{{ include "cel.emptiesNamespace" . }} : (
    object.spec != oldObject.spec ||
    {{ include "cel.changesOwners" . }} ||
    {{ include "cel.changes" (dict "labels" (list "app.kubernetes.io/managed-by" "hub.glowpod.dev/project") "annotations" (list "guard.glowpod.dev/written-for")) }}
  )
)
{{- end }}
