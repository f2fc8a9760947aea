# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
  name: projects.guard.glowpod.dev
spec:
  group: guard.glowpod.dev
  names:
    kind: Project
    listKind: ProjectList
    plural: projects
    singular: project
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.namespaceCount
      name: Namespaces
      type: integer
    - jsonPath: .status.memberCount
      name: Members
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Project holds a project's settings, and never its members. It is optional: deleting it restores
          the defaults and does nothing else.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ProjectSpec is what a platform admin sets.
            properties:
              claimPrefix:
                description: ClaimPrefix makes any new namespace named <project>-*
                  join the project.
                type: boolean
              environments:
                description: |-
                  Environments keeps a namespace <project>-<environment> in the project for each entry. The
                  guard creates it if it is missing, and never deletes it.
                items:
                  maxLength: 61
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              network:
                description: Network says who may connect to the project's pods. Without
                  it, only the project and the platform may.
                properties:
                  allowFromCIDRs:
                    description: AllowFromCIDRs lets in addresses, such as a load
                      balancer's subnet.
                    items:
                      format: cidr
                      maxLength: 43
                      type: string
                    maxItems: 100
                    type: array
                  allowFromNamespaces:
                    description: AllowFromNamespaces lets in the pods of namespaces
                      by name. Creating one of them takes `update` on this Project.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 100
                    type: array
                  allowFromProjects:
                    description: AllowFromProjects lets in the pods of other projects.
                      A name that is no project lets nobody in.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 20
                    type: array
                  isolation:
                    description: |-
                      Isolation is Project, the default, or None, which lets everyone in and ignores the lists.
                      Cloud metadata stays blocked under both.
                    enum:
                    - Project
                    - None
                    type: string
                type: object
            type: object
          status:
            description: ProjectStatus is what the guard last saw.
            properties:
              conditions:
                description: Conditions are Ready, AccessComplete and NoOpenings.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              environmentUIDs:
                description: |-
                  EnvironmentUIDs identify the listed namespaces that have been in the project. The guard
                  restores the label of these, and not of a stranger's namespace that has taken the name.
                items:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                type: array
              memberCount:
                description: MemberCount leaves out the subjects of shared bindings.
                format: int32
                type: integer
              namespaceCount:
                format: int32
                type: integer
              namespaces:
                description: Namespaces are those in the project.
                items:
                  type: string
                type: array
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 lower-case letters, digits and
            inner hyphens
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
        - message: 'spec.environments: <project>-<environment> is a namespace''s name,
            so it must be at most 63 characters'
          rule: '!has(self.spec) || !has(self.spec.environments) || self.spec.environments.all(e,
            size(self.metadata.name) + size(e) < 63)'
    served: true
    storage: true
    subresources:
      status: {}
