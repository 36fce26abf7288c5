{{- /* A template, unlike a file in crds/, is upgraded. pool::admitPool has the same rules. */}}
{{- if dig "crds" "create" true .Values.AsMap }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpupools.tranche.dev
  labels: {{- include "tranche.labels" . | nindent 4 }}
  annotations:
    # Deleting the definition would delete every pool.
    helm.sh/resource-policy: keep
spec:
  group: tranche.dev
  scope: Cluster
  names: {kind: GPUPool, listKind: GPUPoolList, plural: gpupools, singular: gpupool}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Sharing, type: string, jsonPath: .status.sharing.mode}
        - {name: MIG, type: string, jsonPath: .status.mig.mode, priority: 1}
        - {name: DRA, type: boolean, jsonPath: .spec.dra.enable}
        - {name: Default, type: boolean, jsonPath: .spec.default}
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: GPUs, type: integer, jsonPath: .status.gpus}
        - {name: In-Use, type: integer, jsonPath: .status.gpusInUse}
        - {name: Waiting, type: integer, jsonPath: .status.gpusWaiting}
        - {name: Memory, type: string, jsonPath: .status.capacity.memory, priority: 1}
        - {name: Allocated, type: string, jsonPath: .status.allocated.memory, priority: 1}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: How the GPUs of some nodes are shared, and whether their pods are converted to claims.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63}
            spec:
              description: What the pool's nodes and pods should do. Every field is optional.
              type: object
              default: {}
              properties:
                nodeSelector:
                  description: The pool's nodes; all of them if it is empty. A node in several pools belongs to the oldest.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that a node must have.
                      type: object
                      maxProperties: 32
                      additionalProperties: &labelValue
                        type: string
                        maxLength: 63
                        pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                      x-kubernetes-validations:
                        - rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                          message: each key must be the name of a label, such as example.com/gpu
                    matchExpressions:
                      description: Requirements that a node's labels must all meet.
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key:
                            type: string
                            maxLength: 317
                            x-kubernetes-validations:
                              - rule: '!format.qualifiedName().validate(self).hasValue()'
                                message: must be the name of a label, such as example.com/gpu
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, maxItems: 1000, items: *labelValue}
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: is required when the operator is In or NotIn, and must be empty otherwise
                            fieldPath: .values
                default:
                  description: Makes this the pool of pods that name none and are confined to none. Of several, the oldest counts.
                  type: boolean
                  default: false
                sharing:
                  description: >-
                    How claims share a GPU. A field that is left out follows the chart. A GPU that
                    claims hold takes a change when they end.
                  type: object
                  properties:
                    mode:
                      description: >-
                        exclusive gives a GPU to one claim, memory to as many as its memory fits,
                        replicas to a fixed number, and unlimited to any number.
                      type: string
                      enum: [exclusive, memory, replicas, unlimited]
                    replicas:
                      description: The number of claims on a GPU in mode replicas.
                      type: integer
                      minimum: 1
                      maximum: 10000
                    memoryOvercommitPercent:
                      description: The memory that a shared GPU offers, in percent of what it has.
                      type: integer
                      minimum: 100
                      maximum: 10000
                    limiter:
                      description: Holds shares to their memory and compute with the CUDA limiter.
                      type: boolean
                    mps:
                      description: Runs every share under MPS.
                      type: boolean
                    onExceed:
                      description: What happens to pods that use more memory than their claim has.
                      type: string
                      enum: [report, evict]
                mig:
                  description: How GPUs that have MIG are partitioned. A field that is left out follows the chart.
                  type: object
                  properties:
                    mode:
                      description: static offers the instances that exist, and dynamic creates them on demand.
                      type: string
                      enum: [static, dynamic]
                    profiles:
                      description: The profiles that mode dynamic offers, such as 1g.10gb; all of them if it is empty.
                      type: array
                      maxItems: 64
                      items: {type: string, maxLength: 32, pattern: '^[0-9]+g\.[0-9]+gb[-+.a-z]*$'}
                scheduling:
                  description: What the controller adds to kube-scheduler's choices. A field that is left out follows the chart.
                  type: object
                  properties:
                    placement:
                      description: pack steers GPU pods to the nodes where they strand least, and none leaves the choice to kube-scheduler.
                      type: string
                      enum: [pack, none]
                    preemption:
                      description: Evicts holders of lower priority for a pod that lacks only devices.
                      type: boolean
                    defragment:
                      description: Moves pods so that a fragmented request fits.
                      type: boolean
                idle:
                  description: What the controller does about pods whose GPUs do no work. A field that is left out follows the chart.
                  type: object
                  properties:
                    after:
                      description: How long a pod's GPUs do no work before it counts as idle, such as 30m, 1h30m or 2d.
                      type: string
                      minLength: 1
                      pattern: '^([0-9]{1,6}w)?([0-9]{1,6}d)?([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$'
                    action:
                      description: report gives the pod an Event, and evict also evicts it when a waiting pod can then start.
                      type: string
                      enum: [report, evict]
                dra:
                  description: The conversion of the pool's pods at admission.
                  type: object
                  default: {}
                  properties:
                    enable:
                      description: Converts requests such as nvidia.com/gpu to claims. A pod's annotation tranche.dev/dra wins over it.
                      type: boolean
                      default: false
                    resourceClaimTemplateName:
                      description: A template in the pod's namespace to use in place of a generated one.
                      type: string
                      maxLength: 253
                      default: ""
                      x-kubernetes-validations:
                        - rule: self == '' || !format.dns1123Subdomain().validate(self).hasValue()
                          message: must be the name of a ResourceClaimTemplate
                budgets:
                  description: What each namespace may hold of the pool. A pod that would exceed it waits behind a scheduling gate.
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [namespace]
                  items:
                    type: object
                    required: [namespace]
                    properties:
                      namespace: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      limits:
                        description: An absent limit does not limit.
                        type: object
                        properties:
                          memory: &limit
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 32
                            pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'
                          compute: *limit
                          devices: *limit
            status:
              description: What the controller last saw.
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                deviceClassName: {type: string, description: The class of the pool's GPUs and MIG devices.}
                sharing:
                  description: The settings in force, which are the pool's own and else the chart's.
                  type: object
                  properties:
                    mode: {type: string}
                    replicas: {type: integer}
                    memoryOvercommitPercent: {type: integer}
                    limiter: {type: boolean}
                    mps: {type: boolean}
                    onExceed: {type: string}
                mig:
                  description: The settings in force, which are the pool's own and else the chart's.
                  type: object
                  properties:
                    mode: {type: string}
                    profiles: {type: array, items: {type: string}}
                scheduling:
                  description: The settings in force, which are the pool's own and else the chart's.
                  type: object
                  properties:
                    placement: {type: string}
                    preemption: {type: boolean}
                    defragment: {type: boolean}
                idle:
                  description: The settings in force, which are the pool's own and else the chart's.
                  type: object
                  properties:
                    after: {type: string}
                    action: {type: string}
                nodes: {type: integer, description: 'The nodes that belong to the pool, with or without GPUs.'}
                gpus: {type: integer, description: The physical GPUs that Tranche drives on them.}
                gpusInUse: {type: integer, description: The GPUs of which a claim holds all or a part.}
                gpusWaiting: {type: integer, description: The GPUs that still have an earlier shape.}
                claims: {type: integer, description: The claims that are allocated in the pool.}
                capacity:
                  description: The memory, compute and shares on offer, overcommit included.
                  type: object
                  additionalProperties: {type: string}
                allocated:
                  description: What claims have reserved of the capacity.
                  type: object
                  additionalProperties: {type: string}
                waiting:
                  description: The first of the GPUs that still have an earlier shape.
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    properties:
                      node: {type: string}
                      gpu: {type: string}
                      state: {type: string, description: 'Kept, Draining or Blocked.'}
                      shape: {type: string, description: 'The earlier shape, in words.'}
                budgets:
                  description: The usage of the budgets with the most waiting pods, and then the most memory used.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      limits: {type: object, additionalProperties: {type: string}}
                      used: {type: object, additionalProperties: {type: string}, description: What is charged.}
                      waiting: {type: object, additionalProperties: {type: string}, description: What the waiting pods would add.}
                      waitingPods: {type: integer}
                conditions:
                  description: Ready, Progressing, Overlap, FeatureGateMissing, Degraded and Default.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string, maxLength: 32768}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
{{- end }}
