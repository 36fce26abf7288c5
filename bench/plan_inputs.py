"""The inputs of the planner's benchmark, as YAML in the style that people and kubectl write.

Most functions take a number of nodes and grow everything else in proportion.
"""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness import cli  # type: ignore[import]

# The shares of an L4 that fractional pods ask for: MiB of memory and percent of compute. Twenty
# pods, two of each, fit any node of eight.
FRACTIONS = [(1024 * size, 4 * size) for size in (1, 2, 3, 4, 6, 8, 10, 12, 14, 16)]
PODS_A_NODE = 2 * len(FRACTIONS)


@dataclass
class Case:
    """What `tranche plan` is given, and how many pods it must report in each state."""

    manifests: str
    cluster: str = ""
    flags: list[str] = field(default_factory=list)
    summary: dict[str, int] = field(default_factory=dict)


def inventory(*specs: str, flags: Iterable[str] = ()) -> str:
    return str(cli.tranche("inventory", *flags, "--gpus", *specs, expect=(0,)).stdout)


def request(device_class: str = "gpu.nvidia.com", count: int = 1, more: str = "") -> str:
    return f"""
      - name: gpu
        exactly:
          deviceClassName: {device_class}
          count: {count}{more}"""


def share(mebibytes: int, compute: int, count: int = 1) -> str:
    amounts = f"""
          capacity:
            requests:
              memory: {mebibytes}Mi
              compute: "{compute}\""""
    return request(count=count, more=amounts)


def selected_by(expression: str, device_class: str = "gpu.nvidia.com") -> str:
    selectors = f"""
          selectors:
          - cel:
              expression: {expression}"""
    return request(device_class, more=selectors)


def selecting(device_class: str, attribute: str, value: str) -> str:
    expression = f"device.attributes['gpu.nvidia.com'].{attribute} == '{value}'"
    return selected_by(expression, device_class)


def template(name: str, requests: str, namespace: str = "default") -> str:
    return f"""---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: {name}
  namespace: {namespace}
spec:
  spec:
    devices:
      requests:{requests}
"""


def pod(
    name: str, uses: str | None, namespace: str = "default", cpu: str = "500m", memory: str = "1Gi"
) -> str:
    claim = f"""
      claims:
      - name: gpu
  resourceClaims:
  - name: gpu
    resourceClaimTemplateName: {uses}"""
    return f"""---
apiVersion: v1
kind: Pod
metadata:
  name: {name}
  namespace: {namespace}
spec:
  containers:
  - name: main
    image: example.com/app
    resources:
      requests:
        cpu: {cpu}
        memory: {memory}{claim if uses else ""}
"""


def namespace(name: str) -> str:
    return f"---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n"


def pool(name: str, spec: str) -> str:
    return f"""---
apiVersion: tranche.dev/v1alpha1
kind: GPUPool
metadata:
  name: {name}
spec:{spec}
"""


def whole_gpus(nodes: int, gpus: int, pods: int, release: list[str]) -> Case:
    manifests = template("gpu", request()) + "".join(pod(f"app-{i}", "gpu") for i in range(pods))
    cluster = inventory(f"{nodes}xl4:{gpus},sharing=exclusive", flags=release)
    placed = min(pods, nodes * gpus)
    return Case(manifests, cluster, release, {"scheduled": placed, "pending": pods - placed})


def fractional_pods(count: int) -> str:
    """They take turns, so that no pod is like the one before it."""
    templates = (template(f"share-{i}", share(*each)) for i, each in enumerate(FRACTIONS))
    pods = (pod(f"app-{i}", f"share-{i % len(FRACTIONS)}") for i in range(count))
    return "".join([*templates, *pods])


def fleet(nodes: int) -> Case:
    """How ties fall decides whether the last few pods find room, so their number is not checked."""
    return Case(fractional_pods(nodes * PODS_A_NODE), inventory(f"{nodes}xl4:8"))


def mig(nodes: int) -> Case:
    """Each card has room for just one 4g, one 2g and one 1g instance, and gets them all."""
    cards = nodes * 8
    manifests = ""
    for profile in ("4g.40gb", "2g.20gb", "1g.10gb"):
        manifests += template(profile, selecting("mig.nvidia.com", "profile", profile))
        manifests += "".join(pod(f"{profile}-{i}", profile) for i in range(cards))
    flags = ["--gpus", f"{nodes}xh100:8,mig=dynamic"]
    return Case(manifests, flags=flags, summary={"scheduled": 3 * cards})


def pending(nodes: int) -> Case:
    """Twice as many pods as GPUs, and each that is left over gets an explanation."""
    return whole_gpus(nodes, 8, 16 * nodes, [])


def templates(nodes: int) -> Case:
    """No two pods ask for the same share."""
    pods = 4 * nodes
    manifests = "".join(
        template(f"share-{i}", share(1024 + i, 10)) + pod(f"app-{i}", f"share-{i}")
        for i in range(pods)
    )
    return Case(manifests, flags=["--gpus", f"{nodes}xl4:8"], summary={"scheduled": pods})


def sizes(nodes: int) -> Case:
    """No two pods ask for the same amount of the node's own memory."""
    pods = 4 * nodes
    manifests = template("gpu", share(4096, 25))
    manifests += "".join(pod(f"app-{i}", "gpu", memory=f"{1024 + i}Mi") for i in range(pods))
    return Case(manifests, flags=["--gpus", f"{nodes}xl4:8"], summary={"scheduled": pods})


def pools(nodes: int) -> Case:
    """A pool to every ten nodes, whose pods ask for nvidia.com/gpu and are converted."""
    manifests, flags = [], ["--gpus"]
    for team in (f"team-{i}" for i in range(nodes // 10)):
        flags.append(f"10xl4:8,label=team={team}")
        spec = f"""
  nodeSelector:
    matchLabels:
      team: {team}
  dra:
    enable: true"""
        manifests.append(pool(team, spec))
        manifests += [
            f"""---
apiVersion: v1
kind: Pod
metadata:
  name: {team}-{i}
  annotations:
    tranche.dev/memory: 6Gi
spec:
  nodeSelector:
    team: {team}
  containers:
  - name: main
    image: example.com/app
    resources:
      limits:
        nvidia.com/gpu: 1
"""
            for i in range(100)
        ]
    return Case("".join(manifests), flags=flags, summary={"scheduled": 10 * nodes})


def budgets(nodes: int) -> Case:
    """A namespace to every five nodes, with a budget that half of its fifty pods fit."""
    teams = [f"team-{i}" for i in range(nodes // 5)]
    limits = "".join(f"\n  - namespace: {team}\n    limits:\n      memory: 100Gi" for team in teams)
    manifests = [pool("shared", f"\n  budgets:{limits}")]
    for team in teams:
        manifests += [namespace(team), template("gpu", share(4096, 10), team)]
        manifests += [pod(f"app-{i}", "gpu", team) for i in range(50)]
    summary = {"scheduled": 25 * len(teams), "queued": 25 * len(teams)}
    return Case("".join(manifests), flags=["--gpus", f"{nodes}xl4:8"], summary=summary)


def deployment(name: str, replicas: int, uses: str, rules: str = "") -> str:
    return f"""---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
spec:
  replicas: {replicas}
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}, part-of: shop}}
    spec:
      containers:
      - name: main
        image: example.com/app
        resources:
          requests: {{cpu: 500m, memory: 1Gi}}
          claims:
          - name: gpu
      resourceClaims:
      - name: gpu
        resourceClaimTemplateName: {uses}{rules.replace("NAME", name)}
"""


def deployments(nodes: int, rules: str) -> Case:
    """Four zones, two Deployments with a replica for each node, and one of ten for each node."""
    counts = [nodes, nodes] + [10] * nodes
    manifests = [template(f"share-{i}", share(*each)) for i, each in enumerate(FRACTIONS[:4])]
    manifests += [deployment(f"app-{i}", n, f"share-{i % 4}", rules) for i, n in enumerate(counts)]
    zones = [f"{nodes // 4}xl4:8,label=topology.kubernetes.io/zone={zone}" for zone in "abcd"]
    return Case("".join(manifests), flags=["--gpus", *zones], summary={"scheduled": sum(counts)})


def replicas(nodes: int) -> Case:
    """The scheduler spreads these by default."""
    return deployments(nodes, "")


def anti_affinity(nodes: int) -> Case:
    """No two replicas may share a node, and they prefer different zones."""
    rules = """
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: NAME, part-of: shop}
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 50
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: {app: NAME}"""
    return deployments(nodes, rules)


def spread(nodes: int) -> Case:
    """Replicas must be spread over zones, and all pods together prefer to be spread over nodes."""
    rules = """
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: NAME}
        matchLabelKeys: [pod-template-hash]
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {part-of: shop}"""
    return deployments(nodes, rules)


def apps(nodes: int, requests: list[str], replicas: int) -> Case:
    """A Deployment with a template of its own for each request."""
    manifests = "".join(
        template(f"gpu-{i}", each) + deployment(f"app-{i}", replicas, f"gpu-{i}")
        for i, each in enumerate(requests)
    )
    summary = {"scheduled": replicas * len(requests)}
    return Case(manifests, flags=["--gpus", f"{nodes}xh100:8"], summary=summary)


def uuid(nodes: int) -> Case:
    """Each pod pins a GPU."""
    uuids = re.findall(r"GPU-[0-9a-f-]{36}", inventory(f"{nodes}xh100:8"))
    pinned = random.Random(1).sample(uuids, nodes)
    return apps(nodes, [selecting("gpu.nvidia.com", "uuid", each) for each in pinned], 1)


def selectors(nodes: int) -> Case:
    """No two Deployments have the same selector."""
    test = "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('{}Mi')) >= 0"
    return apps(nodes, [selected_by(test.format(1000 + i)) for i in range(2 * nodes)], 2)


def pairs(nodes: int) -> Case:
    """Each pod asks for two shares, and no two Deployments for the same size."""
    return apps(nodes, [share(4000 + i, 10, count=2) for i in range(2 * nodes)], 2)


def affinity(nodes: int) -> Case:
    """Each Deployment requires one of eight nodes, and prefers two of them."""
    rules = """
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {{key: kubernetes.io/hostname, operator: In, values: {}}}
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 10
            preference:
              matchExpressions:
              - {{key: kubernetes.io/hostname, operator: In, values: {}}}"""
    draw = random.Random(1)
    manifests = [template("gpu", share(8192, 10))]
    for i in range(4 * nodes):
        hosts = [f"h100-{draw.randint(1, nodes)}" for _ in range(8)]
        manifests.append(deployment(f"app-{i}", 2, "gpu", rules.format(hosts, hosts[:2])))
    flags = ["--gpus", f"{nodes}xh100:8"]
    return Case("".join(manifests), flags=flags, summary={"scheduled": 8 * nodes})


def causes(nodes: int) -> Case:
    """A full cluster and a Pending pod to each node, of five causes, no two of them alike."""
    manifests = [template("whole", request()), deployment("fill", 8 * nodes, "whole")]
    for i in range(0, nodes, 5):
        requests = [
            selecting("gpu.nvidia.com", "productName", f"X{i}"),
            share(90_000 + i, 10),
            share(1000 + i, 10, count=2),
        ]
        for n, each in enumerate(requests, i):
            manifests += [template(f"gpu-{n}", each), deployment(f"app-{n}", 1, f"gpu-{n}")]
        zone = f"\n      nodeSelector: {{zone: z{i}}}"
        manifests.append(deployment(f"app-{i + 3}", 1, "whole", zone))
        manifests.append(deployment(f"app-{i + 4}", 1, f"missing-{i}"))
    return Case("".join(manifests), flags=["--gpus", f"{nodes}xh100:8"])


def running_pod(name: str, node: str, gpu: int) -> str:
    return f"""---
apiVersion: v1
kind: Pod
metadata:
  name: {name}
  namespace: default
  uid: pod-{name}
spec:
  nodeName: {node}
  containers:
  - name: main
    image: example.com/app
    resources:
      claims:
      - name: gpu
  resourceClaims:
  - name: gpu
    resourceClaimName: {name}
status:
  phase: Running
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: {name}
  namespace: default
  uid: claim-{name}
spec:
  devices:
      requests:{share(4096, 25)}
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.nvidia.com
        pool: {node}
        device: gpu-{gpu}
        shareID: {name}
        consumedCapacity:
          memory: 4Gi
          compute: "25"
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - {node}
  reservedFor:
  - resource: pods
    name: {name}
    uid: pod-{name}
"""


def dump(nodes: int) -> Case:
    """A cluster in which two pods run on each GPU, and eight pods to add to it."""
    running = [running_pod(f"old-{i}", f"l4-{i // 16 + 1}", i % 8) for i in range(16 * nodes)]
    cluster = inventory(f"{nodes}xl4:8") + "".join(running)
    return Case(fractional_pods(8), cluster, summary={"scheduled": len(running) + 8})
