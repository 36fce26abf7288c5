image:
  # `./dev image` builds the image under this name. Push it to your registry and name that here.
  repository: localhost/tranche
  tag: "" # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []

# These four blocks hold for nodes in no GPUPool, and for each field that a pool leaves out.
# See docs/guide/pools.md.
sharing:
  mode: memory # exclusive | memory | replicas | unlimited
  replicas: 8 # Mode replicas only.
  memoryOvercommitPercent: 100
  limiter: true # Hold shares to their memory and compute with the CUDA limiter.
  mps: false # Hold every share to its memory and compute with MPS. See docs/guide/claims.md.
  onExceed: report # report | evict: what happens to a pod whose claim stays over its memory.

mig:
  mode: static # static: publish the instances that exist | dynamic: create them on demand
  profiles: [] # Dynamic mode offers only these; empty means all.

scheduling: # The controller does these. kube-scheduler needs no change.
  placement: pack # pack: steer GPU pods to the nodes where they strand least | none
  preemption: true # Evict holders of lower priority for a pod that lacks only devices.
  defragment: false # Move pods so that a fragmented request fits.

idle: # The controller does this too.
  after: 1h # A pod is idle once its GPUs have done no work for this long.
  action: report # report: an Event and an alert | evict: also evict it if a waiting pod can then start

# Where NVIDIA's driver is on the host. If empty, the usual places are searched.
driverRoot: ""
kubeletRoot: /var/lib/kubelet
# A folder that the container runtime reads CDI specs from.
cdiRoot: /var/run/cdi

deviceClasses:
  # gpu.nvidia.com and mig.nvidia.com. Turn it off while NVIDIA's chart owns them.
  create: true

crds:
  create: true # GPUPool's. Uninstalling keeps it, and so the pools.

simulate:
  # A SPEC such as "l4:2" or "h100,mig=dynamic" gives every node simulated GPUs in place of real
  # ones. Several, separated by spaces, make a mixed node. Their sharing and mig keys win over the
  # values above.
  gpus: ""

node:
  logLevel: info # debug | info | warn | error
  httpPort: 8080
  # Have the driver limit each container's GPU memory, where it can. See docs/operate/security.md.
  cgroupLimit: true
  priorityClassName: system-node-critical
  # If both are empty, the driver runs on nodes with one of the usual labels for NVIDIA GPUs.
  nodeSelector: {}
  affinity: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
  podAnnotations: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}

# The DaemonSet tranche-mps runs on the same nodes. It is idle until a claim needs MPS.
mps:
  resources:
    requests: {cpu: 1m, memory: 16Mi}

# Keeps the pools' classes and status, and serves the webhooks. See docs/operate/operations.md.
controller:
  enabled: true
  replicas: 2
  logLevel: info # debug | info | warn | error
  webhookPort: 8443
  httpPort: 8080
  hostNetwork: false # For clusters whose API server cannot reach pods.
  certManager:
    enabled: false # Otherwise the controller issues its own. See docs/operate/operations.md.
  templateGraceSeconds: 600 # How long a generated template outlives its last pod.
  shutdownDelaySeconds: 5 # How long a pod that is told to stop still answers reviews.
  priorityClassName: system-cluster-critical
  nodeSelector: {}
  affinity: {}
  tolerations: []
  podAnnotations: {}
  resources: # Raise the memory past a few hundred nodes. See docs/develop/benchmarks.md.
    requests: {cpu: 50m, memory: 150Mi}

# See docs/operate/metrics.md. The first two need the Prometheus Operator's CRDs.
monitoring:
  podMonitor:
    create: false
    interval: 30s
  rules:
    create: false
  dashboard:
    create: false # A ConfigMap for Grafana's sidecar.
  labels: {} # For all three, so that your Prometheus or Grafana selects them.
