# What a dump looks like once nodes have measured their pods. The figures are made up, and --gpus
# stands in for the node:
#
#   tranche top --cluster docs/top-example.yaml --gpus h100:2
---
apiVersion: v1
kind: Pod
metadata: {name: notebook, namespace: ada}
spec:
  nodeName: h100-1
  containers: [{name: main, image: example.com/notebook, resources: {claims: [{name: gpu}]}}]
  resourceClaims: [{name: gpu, resourceClaimName: notebook}]
status: {phase: Running}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: notebook, namespace: ada}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com, capacity: {requests: {memory: 70Gi}}}}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: gpu.nvidia.com, pool: h100-1, device: gpu-0,
         shareID: 00000000-0000-4000-8000-000000000001, consumedCapacity: {memory: 70Gi}}
  devices:
  - driver: gpu.nvidia.com
    pool: h100-1
    device: gpu-0
    shareID: 00000000-0000-4000-8000-000000000001
    data:
      apiVersion: tranche.dev/v1alpha1
      kind: Enforcement
      memory: Limiter
      compute: None
      use: {time: "2026-01-01T12:00:00Z", measuredSeconds: 86400, utilizationPercent: 0,
            memoryBytes: 0, peakMemoryBytes: 12884901888, idleSeconds: 7500}
---
apiVersion: v1
kind: Pod
metadata: {name: ranker, namespace: lab}
spec:
  nodeName: h100-1
  containers: [{name: main, image: example.com/ranker, resources: {claims: [{name: gpu}]}}]
  resourceClaims: [{name: gpu, resourceClaimName: ranker}]
status: {phase: Running}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: ranker, namespace: lab}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com, capacity: {requests: {memory: 40Gi}}}}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: gpu.nvidia.com, pool: h100-1, device: gpu-1,
         shareID: 00000000-0000-4000-8000-000000000002, consumedCapacity: {memory: 40Gi}}
  devices:
  - driver: gpu.nvidia.com
    pool: h100-1
    device: gpu-1
    shareID: 00000000-0000-4000-8000-000000000002
    data:
      apiVersion: tranche.dev/v1alpha1
      kind: Enforcement
      memory: Limiter
      compute: None
      use: {time: "2026-01-01T12:00:00Z", measuredSeconds: 86400, utilizationPercent: 20,
            memoryBytes: 5368709120, peakMemoryBytes: 6442450944}
---
apiVersion: v1
kind: Pod
metadata: {name: trainer, namespace: lab}
spec:
  nodeName: h100-1
  containers: [{name: main, image: example.com/trainer, resources: {claims: [{name: gpu}]}}]
  resourceClaims: [{name: gpu, resourceClaimName: trainer}]
status: {phase: Running}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: trainer, namespace: lab}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com, capacity: {requests: {memory: 36Gi}}}}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: gpu.nvidia.com, pool: h100-1, device: gpu-1,
         shareID: 00000000-0000-4000-8000-000000000003, consumedCapacity: {memory: 36Gi}}
  devices:
  - driver: gpu.nvidia.com
    pool: h100-1
    device: gpu-1
    shareID: 00000000-0000-4000-8000-000000000003
    data:
      apiVersion: tranche.dev/v1alpha1
      kind: Enforcement
      memory: Limiter
      compute: None
      use: {time: "2026-01-01T12:00:00Z", measuredSeconds: 86400, utilizationPercent: 75,
            memoryBytes: 35433480192, peakMemoryBytes: 36507222016}
