# `make generate` renders this file from charts/glowpod-guard.
---
# What could add access or open a network fails closed. Revoking fails open.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: glowpod-guard
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
  annotations:
    # Or AKS exempts every namespace labelled control-plane=true, which a project's owner may be able to set.
    admissions.enforcer/disabled: "true"
    cert-manager.io/inject-ca-from: glowpod-system/glowpod-guard
webhooks:
- name: namespaces.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["namespaces","namespaces/status","namespaces/finalize"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? ( object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || object.metadata.?name.orValue("").startsWith("kube-") || object.metadata.?name.orValue("") in ["kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"] || object.metadata.?name.orValue("") in ["default","keda","monitoring","kube-system"] || object.metadata.?annotations[?"guard.glowpod.dev/left"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/moved-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/filling"].hasValue() ) : request.operation == "DELETE" ? ( oldObject.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" && !has(oldObject.metadata.deletionTimestamp) ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/left","guard.glowpod.dev/moved-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || oldObject.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "") && (["hub.glowpod.dev/project","guard.glowpod.dev/filling","pod-security.kubernetes.io/enforce","pod-security.kubernetes.io/enforce-version"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ))
- name: bindings.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["rolebindings","clusterrolebindings"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? ( object.metadata.?name.orValue("").startsWith("glowpod-") || object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || !(request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() && (["guard.glowpod.dev/share"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (request.kind.kind == "RoleBinding" && object.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && ((size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([])))) || ((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, object.metadata.?labels[?k].orValue("") == "glowpod") : object.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-")))) && ( (size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([]))) || (["app.kubernetes.io/managed-by","guard.glowpod.dev/managed-by","hub.glowpod.dev/member-role","hub.glowpod.dev/project","guard.glowpod.dev/copy","app.kubernetes.io/instance","argocd.argoproj.io/instance","kustomize.toolkit.fluxcd.io/name","helm.toolkit.fluxcd.io/name"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["hub.glowpod.dev/subject-kind","hub.glowpod.dev/subject-name","guard.glowpod.dev/copy-of","guard.glowpod.dev/written-for","guard.glowpod.dev/source","argocd.argoproj.io/tracking-id","meta.helm.sh/release-name"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ) ))
- name: other-bindings.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["rolebindings","clusterrolebindings"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project")) && !has(oldObject.metadata.deletionTimestamp) && ( request.operation == "DELETE" ? !(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller", "system:kube-controller-manager"]) : ( object.?subjects != oldObject.?subjects || request.kind.kind == "RoleBinding" && ( object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations || request.?options.?fieldManager.orValue("") == "glowpod" || !(object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/copy"].hasValue()) ) ) ) && (request.operation == "DELETE" || !(request.operation == "CREATE" ? ( object.metadata.?name.orValue("").startsWith("glowpod-") || object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || !(request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() && (["guard.glowpod.dev/share"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (request.kind.kind == "RoleBinding" && object.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && ((size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([])))) || ((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, object.metadata.?labels[?k].orValue("") == "glowpod") : object.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-")))) && ( (size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([]))) || (["app.kubernetes.io/managed-by","guard.glowpod.dev/managed-by","hub.glowpod.dev/member-role","hub.glowpod.dev/project","guard.glowpod.dev/copy","app.kubernetes.io/instance","argocd.argoproj.io/instance","kustomize.toolkit.fluxcd.io/name","helm.toolkit.fluxcd.io/name"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["hub.glowpod.dev/subject-kind","hub.glowpod.dev/subject-name","guard.glowpod.dev/copy-of","guard.glowpod.dev/written-for","guard.glowpod.dev/source","argocd.argoproj.io/tracking-id","meta.helm.sh/release-name"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ) ))))
- name: other-namespaces.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["namespaces","namespaces/status","namespaces/finalize"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (!(object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || object.metadata.?name.orValue("").startsWith("kube-") || object.metadata.?name.orValue("") in ["kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"] || object.metadata.?name.orValue("") in ["default","keda","monitoring","kube-system"] || object.metadata.?annotations[?"guard.glowpod.dev/left"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/moved-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/filling"].hasValue()))
- name: projects.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules:
    - {"apiGroups":["guard.glowpod.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["projects"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" || (request.operation == "CREATE" ? object.metadata.?annotations[?"guard.glowpod.dev/listed-by"].hasValue() : ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/listed-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))) || object.?spec.?network != oldObject.?spec.?network || object.?spec.?environments.orValue([]).exists(e, !(e in oldObject.?spec.?environments.orValue([]))))
# For audit mode. A forged mark would take effect on the day that the guard enforces, so these still fail closed.
- name: stamps.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules: []
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        ((object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/copy-of"].hasValue()) && ( request.operation == "CREATE" || (size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || (request.kind.kind == "RoleBinding" && object.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && !(request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") || (["app.kubernetes.io/managed-by","guard.glowpod.dev/managed-by","guard.glowpod.dev/copy"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by","guard.glowpod.dev/copy-of"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ))
- name: listings.mutate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /mutate}
  rules: []
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? object.metadata.?annotations[?"guard.glowpod.dev/listed-by"].hasValue() : ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/listed-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: glowpod-guard
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
  annotations:
    # Or AKS exempts every namespace labelled control-plane=true, which a project's owner may be able to set.
    admissions.enforcer/disabled: "true"
    cert-manager.io/inject-ca-from: glowpod-system/glowpod-guard
webhooks:
- name: namespaces.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["namespaces","namespaces/status","namespaces/finalize"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? ( object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || object.metadata.?name.orValue("").startsWith("kube-") || object.metadata.?name.orValue("") in ["kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"] || object.metadata.?name.orValue("") in ["default","keda","monitoring","kube-system"] || object.metadata.?annotations[?"guard.glowpod.dev/left"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/moved-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/filling"].hasValue() ) : request.operation == "DELETE" ? ( oldObject.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" && !has(oldObject.metadata.deletionTimestamp) ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/left","guard.glowpod.dev/moved-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || oldObject.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "") && (["hub.glowpod.dev/project","guard.glowpod.dev/filling","pod-security.kubernetes.io/enforce","pod-security.kubernetes.io/enforce-version"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ))
- name: bindings.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["rolebindings","clusterrolebindings"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? ( object.metadata.?name.orValue("").startsWith("glowpod-") || object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || !(request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() && (["guard.glowpod.dev/share"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (request.kind.kind == "RoleBinding" && object.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && ((size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([])))) || ((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, object.metadata.?labels[?k].orValue("") == "glowpod") : object.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-")))) && ( (size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([]))) || (["app.kubernetes.io/managed-by","guard.glowpod.dev/managed-by","hub.glowpod.dev/member-role","hub.glowpod.dev/project","guard.glowpod.dev/copy","app.kubernetes.io/instance","argocd.argoproj.io/instance","kustomize.toolkit.fluxcd.io/name","helm.toolkit.fluxcd.io/name"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["hub.glowpod.dev/subject-kind","hub.glowpod.dev/subject-name","guard.glowpod.dev/copy-of","guard.glowpod.dev/written-for","guard.glowpod.dev/source","argocd.argoproj.io/tracking-id","meta.helm.sh/release-name"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ) ))
- name: other-bindings.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["UPDATE","DELETE"],"resources":["rolebindings","clusterrolebindings"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project")) && !has(oldObject.metadata.deletionTimestamp) && ( request.operation == "DELETE" ? !(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller", "system:kube-controller-manager"]) : ( object.?subjects != oldObject.?subjects || request.kind.kind == "RoleBinding" && ( object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations || request.?options.?fieldManager.orValue("") == "glowpod" || !(object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/copy"].hasValue()) ) ) ) && (request.operation == "DELETE" || !(request.operation == "CREATE" ? ( object.metadata.?name.orValue("").startsWith("glowpod-") || object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() ) : ( ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || !(request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && object.metadata.?labels[?"guard.glowpod.dev/share"].hasValue() && (["guard.glowpod.dev/share"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) || (request.kind.kind == "RoleBinding" && object.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project") && ((size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([])))) || ((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, object.metadata.?labels[?k].orValue("") == "glowpod") : object.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-")))) && ( (size(object.?subjects.orValue([])) > size(oldObject.?subjects.orValue([])) || object.?subjects != oldObject.?subjects && object.?subjects.orValue([]).exists(s, !(s in oldObject.subjects))) || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([]))) || (["app.kubernetes.io/managed-by","guard.glowpod.dev/managed-by","hub.glowpod.dev/member-role","hub.glowpod.dev/project","guard.glowpod.dev/copy","app.kubernetes.io/instance","argocd.argoproj.io/instance","kustomize.toolkit.fluxcd.io/name","helm.toolkit.fluxcd.io/name"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["hub.glowpod.dev/subject-kind","hub.glowpod.dev/subject-name","guard.glowpod.dev/copy-of","guard.glowpod.dev/written-for","guard.glowpod.dev/source","argocd.argoproj.io/tracking-id","meta.helm.sh/release-name"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ) ))))
- name: policies.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["networking.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["networkpolicies"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation != "DELETE" && [object, oldObject].all(o, o == null || o.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard") && !((request.operation == "CREATE" ? object : oldObject).metadata.name.startsWith("glowpod-") && (request.operation == "CREATE" ? object : oldObject).metadata.name in ["glowpod-project-isolation","glowpod-restrict-metrics-store","glowpod-restrict-log-store","glowpod-block-cloud-metadata","glowpod-block-cloud-metadata-1","glowpod-block-cloud-metadata-2","glowpod-block-cloud-metadata-3","glowpod-block-cloud-metadata-4","glowpod-block-cloud-metadata-5","glowpod-block-cloud-metadata-6","glowpod-block-cloud-metadata-7","glowpod-block-cloud-metadata-8","glowpod-block-cloud-metadata-9","glowpod-block-cloud-metadata-10","glowpod-block-cloud-metadata-11","glowpod-block-cloud-metadata-12","glowpod-block-cloud-metadata-13","glowpod-block-cloud-metadata-14","glowpod-block-cloud-metadata-15","glowpod-block-cloud-metadata-16","glowpod-block-cloud-metadata-17","glowpod-block-cloud-metadata-18","glowpod-block-cloud-metadata-19","glowpod-block-cloud-metadata-20","glowpod-block-cloud-metadata-21","glowpod-block-cloud-metadata-22","glowpod-block-cloud-metadata-23","glowpod-block-cloud-metadata-24","glowpod-block-cloud-metadata-25","glowpod-block-cloud-metadata-26","glowpod-block-cloud-metadata-27","glowpod-block-cloud-metadata-28","glowpod-block-cloud-metadata-29","glowpod-block-cloud-metadata-30","glowpod-block-cloud-metadata-31","glowpod-block-cloud-metadata-32","glowpod-block-cloud-metadata-33","glowpod-block-cloud-metadata-34","glowpod-block-cloud-metadata-35","glowpod-block-cloud-metadata-36","glowpod-block-cloud-metadata-37","glowpod-block-cloud-metadata-38","glowpod-block-cloud-metadata-39","glowpod-block-cloud-metadata-40","glowpod-block-cloud-metadata-41","glowpod-block-cloud-metadata-42","glowpod-block-cloud-metadata-43","glowpod-block-cloud-metadata-44","glowpod-block-cloud-metadata-45","glowpod-block-cloud-metadata-46","glowpod-block-cloud-metadata-47","glowpod-block-cloud-metadata-48","glowpod-block-cloud-metadata-49","glowpod-block-cloud-metadata-50","glowpod-block-cloud-metadata-51","glowpod-block-cloud-metadata-52","glowpod-block-cloud-metadata-53","glowpod-block-cloud-metadata-54","glowpod-block-cloud-metadata-55","glowpod-block-cloud-metadata-56","glowpod-block-cloud-metadata-57","glowpod-block-cloud-metadata-58","glowpod-block-cloud-metadata-59","glowpod-block-cloud-metadata-60","glowpod-block-cloud-metadata-61","glowpod-block-cloud-metadata-62","glowpod-block-cloud-metadata-63","glowpod-block-cloud-metadata-64","glowpod-block-cloud-metadata-65","glowpod-block-cloud-metadata-66","glowpod-block-cloud-metadata-67","glowpod-block-cloud-metadata-68","glowpod-block-cloud-metadata-69","glowpod-block-cloud-metadata-70","glowpod-block-cloud-metadata-71","glowpod-block-cloud-metadata-72","glowpod-block-cloud-metadata-73","glowpod-block-cloud-metadata-74","glowpod-block-cloud-metadata-75","glowpod-block-cloud-metadata-76","glowpod-block-cloud-metadata-77","glowpod-block-cloud-metadata-78","glowpod-block-cloud-metadata-79","glowpod-block-cloud-metadata-80","glowpod-block-cloud-metadata-81","glowpod-block-cloud-metadata-82","glowpod-block-cloud-metadata-83","glowpod-block-cloud-metadata-84","glowpod-block-cloud-metadata-85","glowpod-block-cloud-metadata-86","glowpod-block-cloud-metadata-87","glowpod-block-cloud-metadata-88","glowpod-block-cloud-metadata-89","glowpod-block-cloud-metadata-90","glowpod-block-cloud-metadata-91","glowpod-block-cloud-metadata-92","glowpod-block-cloud-metadata-93","glowpod-block-cloud-metadata-94","glowpod-block-cloud-metadata-95","glowpod-block-cloud-metadata-96","glowpod-block-cloud-metadata-97","glowpod-block-cloud-metadata-98","glowpod-block-cloud-metadata-99","glowpod-block-cloud-metadata-100","glowpod-block-cloud-metadata-101","glowpod-block-cloud-metadata-102","glowpod-block-cloud-metadata-103","glowpod-block-cloud-metadata-104","glowpod-block-cloud-metadata-105","glowpod-block-cloud-metadata-106","glowpod-block-cloud-metadata-107","glowpod-block-cloud-metadata-108","glowpod-block-cloud-metadata-109","glowpod-block-cloud-metadata-110","glowpod-block-cloud-metadata-111","glowpod-block-cloud-metadata-112","glowpod-block-cloud-metadata-113","glowpod-block-cloud-metadata-114","glowpod-block-cloud-metadata-115","glowpod-block-cloud-metadata-116","glowpod-block-cloud-metadata-117","glowpod-block-cloud-metadata-118","glowpod-block-cloud-metadata-119","glowpod-block-cloud-metadata-120","glowpod-block-cloud-metadata-121","glowpod-block-cloud-metadata-122","glowpod-block-cloud-metadata-123","glowpod-block-cloud-metadata-124","glowpod-block-cloud-metadata-125","glowpod-block-cloud-metadata-126","glowpod-block-cloud-metadata-127","glowpod-block-cloud-metadata-128"]) && (request.operation == "CREATE" || object.spec != oldObject.spec || object.metadata.?annotations[?"guard.glowpod.dev/opens"].hasValue() && ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/opens"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))) || ((request.operation == "CREATE" ? object : oldObject).metadata.name.startsWith("glowpod-") && (request.operation == "CREATE" ? object : oldObject).metadata.name in ["glowpod-project-isolation","glowpod-restrict-metrics-store","glowpod-restrict-log-store","glowpod-block-cloud-metadata","glowpod-block-cloud-metadata-1","glowpod-block-cloud-metadata-2","glowpod-block-cloud-metadata-3","glowpod-block-cloud-metadata-4","glowpod-block-cloud-metadata-5","glowpod-block-cloud-metadata-6","glowpod-block-cloud-metadata-7","glowpod-block-cloud-metadata-8","glowpod-block-cloud-metadata-9","glowpod-block-cloud-metadata-10","glowpod-block-cloud-metadata-11","glowpod-block-cloud-metadata-12","glowpod-block-cloud-metadata-13","glowpod-block-cloud-metadata-14","glowpod-block-cloud-metadata-15","glowpod-block-cloud-metadata-16","glowpod-block-cloud-metadata-17","glowpod-block-cloud-metadata-18","glowpod-block-cloud-metadata-19","glowpod-block-cloud-metadata-20","glowpod-block-cloud-metadata-21","glowpod-block-cloud-metadata-22","glowpod-block-cloud-metadata-23","glowpod-block-cloud-metadata-24","glowpod-block-cloud-metadata-25","glowpod-block-cloud-metadata-26","glowpod-block-cloud-metadata-27","glowpod-block-cloud-metadata-28","glowpod-block-cloud-metadata-29","glowpod-block-cloud-metadata-30","glowpod-block-cloud-metadata-31","glowpod-block-cloud-metadata-32","glowpod-block-cloud-metadata-33","glowpod-block-cloud-metadata-34","glowpod-block-cloud-metadata-35","glowpod-block-cloud-metadata-36","glowpod-block-cloud-metadata-37","glowpod-block-cloud-metadata-38","glowpod-block-cloud-metadata-39","glowpod-block-cloud-metadata-40","glowpod-block-cloud-metadata-41","glowpod-block-cloud-metadata-42","glowpod-block-cloud-metadata-43","glowpod-block-cloud-metadata-44","glowpod-block-cloud-metadata-45","glowpod-block-cloud-metadata-46","glowpod-block-cloud-metadata-47","glowpod-block-cloud-metadata-48","glowpod-block-cloud-metadata-49","glowpod-block-cloud-metadata-50","glowpod-block-cloud-metadata-51","glowpod-block-cloud-metadata-52","glowpod-block-cloud-metadata-53","glowpod-block-cloud-metadata-54","glowpod-block-cloud-metadata-55","glowpod-block-cloud-metadata-56","glowpod-block-cloud-metadata-57","glowpod-block-cloud-metadata-58","glowpod-block-cloud-metadata-59","glowpod-block-cloud-metadata-60","glowpod-block-cloud-metadata-61","glowpod-block-cloud-metadata-62","glowpod-block-cloud-metadata-63","glowpod-block-cloud-metadata-64","glowpod-block-cloud-metadata-65","glowpod-block-cloud-metadata-66","glowpod-block-cloud-metadata-67","glowpod-block-cloud-metadata-68","glowpod-block-cloud-metadata-69","glowpod-block-cloud-metadata-70","glowpod-block-cloud-metadata-71","glowpod-block-cloud-metadata-72","glowpod-block-cloud-metadata-73","glowpod-block-cloud-metadata-74","glowpod-block-cloud-metadata-75","glowpod-block-cloud-metadata-76","glowpod-block-cloud-metadata-77","glowpod-block-cloud-metadata-78","glowpod-block-cloud-metadata-79","glowpod-block-cloud-metadata-80","glowpod-block-cloud-metadata-81","glowpod-block-cloud-metadata-82","glowpod-block-cloud-metadata-83","glowpod-block-cloud-metadata-84","glowpod-block-cloud-metadata-85","glowpod-block-cloud-metadata-86","glowpod-block-cloud-metadata-87","glowpod-block-cloud-metadata-88","glowpod-block-cloud-metadata-89","glowpod-block-cloud-metadata-90","glowpod-block-cloud-metadata-91","glowpod-block-cloud-metadata-92","glowpod-block-cloud-metadata-93","glowpod-block-cloud-metadata-94","glowpod-block-cloud-metadata-95","glowpod-block-cloud-metadata-96","glowpod-block-cloud-metadata-97","glowpod-block-cloud-metadata-98","glowpod-block-cloud-metadata-99","glowpod-block-cloud-metadata-100","glowpod-block-cloud-metadata-101","glowpod-block-cloud-metadata-102","glowpod-block-cloud-metadata-103","glowpod-block-cloud-metadata-104","glowpod-block-cloud-metadata-105","glowpod-block-cloud-metadata-106","glowpod-block-cloud-metadata-107","glowpod-block-cloud-metadata-108","glowpod-block-cloud-metadata-109","glowpod-block-cloud-metadata-110","glowpod-block-cloud-metadata-111","glowpod-block-cloud-metadata-112","glowpod-block-cloud-metadata-113","glowpod-block-cloud-metadata-114","glowpod-block-cloud-metadata-115","glowpod-block-cloud-metadata-116","glowpod-block-cloud-metadata-117","glowpod-block-cloud-metadata-118","glowpod-block-cloud-metadata-119","glowpod-block-cloud-metadata-120","glowpod-block-cloud-metadata-121","glowpod-block-cloud-metadata-122","glowpod-block-cloud-metadata-123","glowpod-block-cloud-metadata-124","glowpod-block-cloud-metadata-125","glowpod-block-cloud-metadata-126","glowpod-block-cloud-metadata-127","glowpod-block-cloud-metadata-128"]) && ( request.operation == "CREATE" ? true : request.operation == "DELETE" ? !(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller", "system:kube-controller-manager"]) : ( object.spec != oldObject.spec || object.metadata.?ownerReferences.orValue([]).exists(o, !(o in oldObject.metadata.?ownerReferences.orValue([]))) || (["app.kubernetes.io/managed-by","hub.glowpod.dev/project"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/written-for"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])) ) ))
- name: projects.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["guard.glowpod.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["projects"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" || (request.operation == "CREATE" ? object.metadata.?annotations[?"guard.glowpod.dev/listed-by"].hasValue() : ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/listed-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))) || object.?spec.?network != oldObject.?spec.?network || object.?spec.?environments.orValue([]).exists(e, !(e in oldObject.?spec.?environments.orValue([]))))
- name: deleted-projects.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["guard.glowpod.dev"],"apiVersions":["v1alpha1"],"operations":["DELETE"],"resources":["projects"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (oldObject.?spec.?network.hasValue())
- name: team-policies.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["networking.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["networkpolicies"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        ((size(object.?spec.?ingress.orValue([])) + size(object.?spec.?egress.orValue([])) > 0) && !((request.operation == "CREATE" ? object : oldObject).metadata.name.startsWith("glowpod-") && (request.operation == "CREATE" ? object : oldObject).metadata.name in ["glowpod-project-isolation","glowpod-restrict-metrics-store","glowpod-restrict-log-store","glowpod-block-cloud-metadata","glowpod-block-cloud-metadata-1","glowpod-block-cloud-metadata-2","glowpod-block-cloud-metadata-3","glowpod-block-cloud-metadata-4","glowpod-block-cloud-metadata-5","glowpod-block-cloud-metadata-6","glowpod-block-cloud-metadata-7","glowpod-block-cloud-metadata-8","glowpod-block-cloud-metadata-9","glowpod-block-cloud-metadata-10","glowpod-block-cloud-metadata-11","glowpod-block-cloud-metadata-12","glowpod-block-cloud-metadata-13","glowpod-block-cloud-metadata-14","glowpod-block-cloud-metadata-15","glowpod-block-cloud-metadata-16","glowpod-block-cloud-metadata-17","glowpod-block-cloud-metadata-18","glowpod-block-cloud-metadata-19","glowpod-block-cloud-metadata-20","glowpod-block-cloud-metadata-21","glowpod-block-cloud-metadata-22","glowpod-block-cloud-metadata-23","glowpod-block-cloud-metadata-24","glowpod-block-cloud-metadata-25","glowpod-block-cloud-metadata-26","glowpod-block-cloud-metadata-27","glowpod-block-cloud-metadata-28","glowpod-block-cloud-metadata-29","glowpod-block-cloud-metadata-30","glowpod-block-cloud-metadata-31","glowpod-block-cloud-metadata-32","glowpod-block-cloud-metadata-33","glowpod-block-cloud-metadata-34","glowpod-block-cloud-metadata-35","glowpod-block-cloud-metadata-36","glowpod-block-cloud-metadata-37","glowpod-block-cloud-metadata-38","glowpod-block-cloud-metadata-39","glowpod-block-cloud-metadata-40","glowpod-block-cloud-metadata-41","glowpod-block-cloud-metadata-42","glowpod-block-cloud-metadata-43","glowpod-block-cloud-metadata-44","glowpod-block-cloud-metadata-45","glowpod-block-cloud-metadata-46","glowpod-block-cloud-metadata-47","glowpod-block-cloud-metadata-48","glowpod-block-cloud-metadata-49","glowpod-block-cloud-metadata-50","glowpod-block-cloud-metadata-51","glowpod-block-cloud-metadata-52","glowpod-block-cloud-metadata-53","glowpod-block-cloud-metadata-54","glowpod-block-cloud-metadata-55","glowpod-block-cloud-metadata-56","glowpod-block-cloud-metadata-57","glowpod-block-cloud-metadata-58","glowpod-block-cloud-metadata-59","glowpod-block-cloud-metadata-60","glowpod-block-cloud-metadata-61","glowpod-block-cloud-metadata-62","glowpod-block-cloud-metadata-63","glowpod-block-cloud-metadata-64","glowpod-block-cloud-metadata-65","glowpod-block-cloud-metadata-66","glowpod-block-cloud-metadata-67","glowpod-block-cloud-metadata-68","glowpod-block-cloud-metadata-69","glowpod-block-cloud-metadata-70","glowpod-block-cloud-metadata-71","glowpod-block-cloud-metadata-72","glowpod-block-cloud-metadata-73","glowpod-block-cloud-metadata-74","glowpod-block-cloud-metadata-75","glowpod-block-cloud-metadata-76","glowpod-block-cloud-metadata-77","glowpod-block-cloud-metadata-78","glowpod-block-cloud-metadata-79","glowpod-block-cloud-metadata-80","glowpod-block-cloud-metadata-81","glowpod-block-cloud-metadata-82","glowpod-block-cloud-metadata-83","glowpod-block-cloud-metadata-84","glowpod-block-cloud-metadata-85","glowpod-block-cloud-metadata-86","glowpod-block-cloud-metadata-87","glowpod-block-cloud-metadata-88","glowpod-block-cloud-metadata-89","glowpod-block-cloud-metadata-90","glowpod-block-cloud-metadata-91","glowpod-block-cloud-metadata-92","glowpod-block-cloud-metadata-93","glowpod-block-cloud-metadata-94","glowpod-block-cloud-metadata-95","glowpod-block-cloud-metadata-96","glowpod-block-cloud-metadata-97","glowpod-block-cloud-metadata-98","glowpod-block-cloud-metadata-99","glowpod-block-cloud-metadata-100","glowpod-block-cloud-metadata-101","glowpod-block-cloud-metadata-102","glowpod-block-cloud-metadata-103","glowpod-block-cloud-metadata-104","glowpod-block-cloud-metadata-105","glowpod-block-cloud-metadata-106","glowpod-block-cloud-metadata-107","glowpod-block-cloud-metadata-108","glowpod-block-cloud-metadata-109","glowpod-block-cloud-metadata-110","glowpod-block-cloud-metadata-111","glowpod-block-cloud-metadata-112","glowpod-block-cloud-metadata-113","glowpod-block-cloud-metadata-114","glowpod-block-cloud-metadata-115","glowpod-block-cloud-metadata-116","glowpod-block-cloud-metadata-117","glowpod-block-cloud-metadata-118","glowpod-block-cloud-metadata-119","glowpod-block-cloud-metadata-120","glowpod-block-cloud-metadata-121","glowpod-block-cloud-metadata-122","glowpod-block-cloud-metadata-123","glowpod-block-cloud-metadata-124","glowpod-block-cloud-metadata-125","glowpod-block-cloud-metadata-126","glowpod-block-cloud-metadata-127","glowpod-block-cloud-metadata-128"]) && (request.operation == "CREATE" || object.spec != oldObject.spec || object.metadata.?annotations[?"guard.glowpod.dev/opens"].hasValue() && ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/opens"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))))
    - name: not-protected
      expression: >-
        !(request.namespace in ["default","kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"])
  namespaceSelector:
    matchExpressions:
    - key: hub.glowpod.dev/project
      operator: Exists
    - key: hub.glowpod.dev/project
      operator: NotIn
      values:
      - ""
  # Cheaper than the condition for the guard's own. A team's with this label goes to policies.validate.
  objectSelector:
    matchExpressions:
      - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [glowpod-guard]}
- name: closing-policies.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["networking.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["networkpolicies"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (!(size(object.?spec.?ingress.orValue([])) + size(object.?spec.?egress.orValue([])) > 0) && !((request.operation == "CREATE" ? object : oldObject).metadata.name.startsWith("glowpod-") && (request.operation == "CREATE" ? object : oldObject).metadata.name in ["glowpod-project-isolation","glowpod-restrict-metrics-store","glowpod-restrict-log-store","glowpod-block-cloud-metadata","glowpod-block-cloud-metadata-1","glowpod-block-cloud-metadata-2","glowpod-block-cloud-metadata-3","glowpod-block-cloud-metadata-4","glowpod-block-cloud-metadata-5","glowpod-block-cloud-metadata-6","glowpod-block-cloud-metadata-7","glowpod-block-cloud-metadata-8","glowpod-block-cloud-metadata-9","glowpod-block-cloud-metadata-10","glowpod-block-cloud-metadata-11","glowpod-block-cloud-metadata-12","glowpod-block-cloud-metadata-13","glowpod-block-cloud-metadata-14","glowpod-block-cloud-metadata-15","glowpod-block-cloud-metadata-16","glowpod-block-cloud-metadata-17","glowpod-block-cloud-metadata-18","glowpod-block-cloud-metadata-19","glowpod-block-cloud-metadata-20","glowpod-block-cloud-metadata-21","glowpod-block-cloud-metadata-22","glowpod-block-cloud-metadata-23","glowpod-block-cloud-metadata-24","glowpod-block-cloud-metadata-25","glowpod-block-cloud-metadata-26","glowpod-block-cloud-metadata-27","glowpod-block-cloud-metadata-28","glowpod-block-cloud-metadata-29","glowpod-block-cloud-metadata-30","glowpod-block-cloud-metadata-31","glowpod-block-cloud-metadata-32","glowpod-block-cloud-metadata-33","glowpod-block-cloud-metadata-34","glowpod-block-cloud-metadata-35","glowpod-block-cloud-metadata-36","glowpod-block-cloud-metadata-37","glowpod-block-cloud-metadata-38","glowpod-block-cloud-metadata-39","glowpod-block-cloud-metadata-40","glowpod-block-cloud-metadata-41","glowpod-block-cloud-metadata-42","glowpod-block-cloud-metadata-43","glowpod-block-cloud-metadata-44","glowpod-block-cloud-metadata-45","glowpod-block-cloud-metadata-46","glowpod-block-cloud-metadata-47","glowpod-block-cloud-metadata-48","glowpod-block-cloud-metadata-49","glowpod-block-cloud-metadata-50","glowpod-block-cloud-metadata-51","glowpod-block-cloud-metadata-52","glowpod-block-cloud-metadata-53","glowpod-block-cloud-metadata-54","glowpod-block-cloud-metadata-55","glowpod-block-cloud-metadata-56","glowpod-block-cloud-metadata-57","glowpod-block-cloud-metadata-58","glowpod-block-cloud-metadata-59","glowpod-block-cloud-metadata-60","glowpod-block-cloud-metadata-61","glowpod-block-cloud-metadata-62","glowpod-block-cloud-metadata-63","glowpod-block-cloud-metadata-64","glowpod-block-cloud-metadata-65","glowpod-block-cloud-metadata-66","glowpod-block-cloud-metadata-67","glowpod-block-cloud-metadata-68","glowpod-block-cloud-metadata-69","glowpod-block-cloud-metadata-70","glowpod-block-cloud-metadata-71","glowpod-block-cloud-metadata-72","glowpod-block-cloud-metadata-73","glowpod-block-cloud-metadata-74","glowpod-block-cloud-metadata-75","glowpod-block-cloud-metadata-76","glowpod-block-cloud-metadata-77","glowpod-block-cloud-metadata-78","glowpod-block-cloud-metadata-79","glowpod-block-cloud-metadata-80","glowpod-block-cloud-metadata-81","glowpod-block-cloud-metadata-82","glowpod-block-cloud-metadata-83","glowpod-block-cloud-metadata-84","glowpod-block-cloud-metadata-85","glowpod-block-cloud-metadata-86","glowpod-block-cloud-metadata-87","glowpod-block-cloud-metadata-88","glowpod-block-cloud-metadata-89","glowpod-block-cloud-metadata-90","glowpod-block-cloud-metadata-91","glowpod-block-cloud-metadata-92","glowpod-block-cloud-metadata-93","glowpod-block-cloud-metadata-94","glowpod-block-cloud-metadata-95","glowpod-block-cloud-metadata-96","glowpod-block-cloud-metadata-97","glowpod-block-cloud-metadata-98","glowpod-block-cloud-metadata-99","glowpod-block-cloud-metadata-100","glowpod-block-cloud-metadata-101","glowpod-block-cloud-metadata-102","glowpod-block-cloud-metadata-103","glowpod-block-cloud-metadata-104","glowpod-block-cloud-metadata-105","glowpod-block-cloud-metadata-106","glowpod-block-cloud-metadata-107","glowpod-block-cloud-metadata-108","glowpod-block-cloud-metadata-109","glowpod-block-cloud-metadata-110","glowpod-block-cloud-metadata-111","glowpod-block-cloud-metadata-112","glowpod-block-cloud-metadata-113","glowpod-block-cloud-metadata-114","glowpod-block-cloud-metadata-115","glowpod-block-cloud-metadata-116","glowpod-block-cloud-metadata-117","glowpod-block-cloud-metadata-118","glowpod-block-cloud-metadata-119","glowpod-block-cloud-metadata-120","glowpod-block-cloud-metadata-121","glowpod-block-cloud-metadata-122","glowpod-block-cloud-metadata-123","glowpod-block-cloud-metadata-124","glowpod-block-cloud-metadata-125","glowpod-block-cloud-metadata-126","glowpod-block-cloud-metadata-127","glowpod-block-cloud-metadata-128"]) && (request.operation == "CREATE" || object.spec != oldObject.spec || object.metadata.?annotations[?"guard.glowpod.dev/opens"].hasValue() && ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/opens"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))))
    - name: not-protected
      expression: >-
        !(request.namespace in ["default","kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"])
  namespaceSelector:
    matchExpressions:
    - key: hub.glowpod.dev/project
      operator: Exists
    - key: hub.glowpod.dev/project
      operator: NotIn
      values:
      - ""
  # Cheaper than the condition for the guard's own. A team's with this label goes to policies.validate.
  objectSelector:
    matchExpressions:
      - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [glowpod-guard]}
- name: other-namespaces.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["namespaces","namespaces/status","namespaces/finalize"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (!(object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" || object.metadata.?name.orValue("").startsWith("kube-") || object.metadata.?name.orValue("") in ["kube-system","monitoring","cnpg-system","keda","ingress-nginx","traefik","istio-system","gmp-system","glowpod-system","logging"] || object.metadata.?name.orValue("") in ["default","keda","monitoring","kube-system"] || object.metadata.?annotations[?"guard.glowpod.dev/left"].hasValue() || object.metadata.?annotations[?"guard.glowpod.dev/moved-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/filling"].hasValue()))
- name: argocd-policies.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["configmaps"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.?name.orValue("") == "argocd-rbac-cm" ? (request.operation == "CREATE" || object.?data != oldObject.?data) : object.metadata.?labels[?"guard.glowpod.dev/argocd-expectations"].hasValue() && ( request.operation == "CREATE" || object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData || !oldObject.metadata.?labels[?"guard.glowpod.dev/argocd-expectations"].hasValue() ))
- name: argocd-roles.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["argoproj.io"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["appprojects"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" || object.?spec.?roles != oldObject.?spec.?roles)
- name: argocd-projects.validate.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /validate}
  rules:
    - {"apiGroups":["guard.glowpod.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["projects"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        ((request.userInfo.username.matches("^system:serviceaccount:.*:.*argocd.*application-controller$") || request.userInfo.username.matches("^system:serviceaccount:.*:argocd-manager$") || false) && (request.operation != "UPDATE" || object.?spec != oldObject.?spec))
- name: pods.barrier.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: "glowpod-system", name: glowpod-guard, port: 443, path: /barrier}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods"]}
  namespaceSelector:
    matchExpressions:
    - key: guard.glowpod.dev/filling
      operator: Exists
    - key: hub.glowpod.dev/project
      operator: Exists
- name: namespaces.fill.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  clientConfig:
    # The API server calls itself, and its proxy passes the call on with proof of who made it.
    service: {namespace: default, name: kubernetes, path: /apis/access.guard.glowpod.dev/v1alpha1/fills}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["namespaces","namespaces/status","namespaces/finalize"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? object.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" : request.operation == "DELETE" ? oldObject.metadata.?labels[?"hub.glowpod.dev/project"].orValue("") != "" && !has(oldObject.metadata.deletionTimestamp) : (["hub.glowpod.dev/project"].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || [].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])))
- name: bindings.fill.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  clientConfig:
    # The API server calls itself, and its proxy passes the call on with proof of who made it.
    service: {namespace: default, name: kubernetes, path: /apis/access.guard.glowpod.dev/v1alpha1/fills}
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["rolebindings"]}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:glowpod-system:glowpod-guard" &&
        (request.operation == "CREATE" ? object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() : ((oldObject.metadata.name.startsWith(request.kind.kind == "RoleBinding" ? "glowpod-project-" : "glowpod-member-") ? ["app.kubernetes.io/managed-by", "guard.glowpod.dev/managed-by"].exists(k, oldObject.metadata.?labels[?k].orValue("") == "glowpod") : oldObject.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "glowpod-guard" && (oldObject.metadata.name.startsWith("glowpod-shared-") || oldObject.metadata.name.startsWith("glowpod-owners-"))) || (request.kind.kind == "RoleBinding" && oldObject.metadata.?labels[?"guard.glowpod.dev/share"].orValue("") == "project")) && !has(oldObject.metadata.deletionTimestamp) && ( request.operation == "DELETE" ? !(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller", "system:kube-controller-manager"]) : ( object.?subjects != oldObject.?subjects || request.kind.kind == "RoleBinding" && ( object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations || request.?options.?fieldManager.orValue("") == "glowpod" || !(object.metadata.?annotations[?"guard.glowpod.dev/granted-by"].hasValue() || object.metadata.?labels[?"guard.glowpod.dev/copy"].hasValue()) ) ) ) || request.operation == "UPDATE" && ([].exists(k, object.metadata.?labels[?k] != oldObject.metadata.?labels[?k]) || ["guard.glowpod.dev/granted-by"].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])))
  # Cheaper than the condition, and enough to pass over the guard's own copies.
  objectSelector:
    matchExpressions:
      - {key: guard.glowpod.dev/copy, operator: DoesNotExist}
