"""What the leading tranche-controller costs in a large cluster, with packing and preemption on.

A real etcd and API server hold nodes of eight L4s. Each node has ten bound pods that fill it: six
with a whole GPU and four with half of one. The cluster is grown to each of the sizes in turn, and
each size gets a new replica. There is no scheduler, so this script writes what one would.

  start       CPU time and RSS until it leads and has nothing left to do
  scrape      CPU time for one request of /metrics
  churn       its share of a core while two pods a second end and are replaced
  preemption  from when a pod of higher priority is marked unschedulable until the first eviction:
              first while it has yet to list all pods, and then the median of three more
  peak        VmHWM after all that

docs/develop/benchmarks.md has the figures.
"""

import argparse
import base64
import json
import os
import re
import statistics
import time
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from figures import memory_mib, show, show_load
from harness import cli, objects  # type: ignore[import]
from harness.control_plane import ETCD, ControlPlane  # type: ignore[import]
from harness.controller import Controller  # type: ignore[import]

Object = dict[str, Any]

GPU = "gpu.nvidia.com"
WHOLE, HALF = "23034Mi", "11Gi"
# The GPU and the memory of each of a node's pods.
SEATS = [(gpu, WHOLE) for gpu in range(6)] + [(6, HALF), (6, HALF), (7, HALF), (7, HALF)]
FIRST_NODE = "node-0"
# For each kind its version, and its folder in etcd.
STORAGE = {
    "Node": ("v1", "minions"),
    "ResourceSlice": (objects.DRA, "resourceslices"),
    "ResourceClaim": (objects.DRA, "resourceclaims/default"),
    "Pod": ("v1", "pods/default"),
}
CHURNED_PODS, CHURN_A_SECOND = 40, 2
PATIENCE_SECONDS = 900


def cpu_seconds(replica: Any) -> float:
    fields = Path(f"/proc/{replica.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_quiet(replica: Any) -> None:
    before = -1.0
    while (now := cpu_seconds(replica)) > before + 0.03:
        before = now
        time.sleep(3)


def create_pod(api: Any, name: str, memory: str, **spec: Any) -> tuple[Object, Object]:
    """Returns it and its claim."""
    request = objects.request("gpu", GPU, capacity={"requests": {"memory": memory}})
    claim = api.create(objects.claim(name, request))
    containers = [objects.container(requests={"cpu": "2", "memory": "8Gi"})]
    return api.create(objects.pod(name, claims=[name], containers=containers, **spec)), claim


def seat_pod(api: Any, node: str, seat: int) -> None:
    gpu, memory = SEATS[seat]
    pod, claim = create_pod(api, f"{node}-{seat}", memory, nodeName=node)
    result: Object = {"request": "gpu", "driver": GPU, "pool": node, "device": f"gpu-{gpu}"}
    result.update(shareID=str(uuid.uuid4()), consumedCapacity={"memory": memory})
    this_pod = {key: pod["metadata"][key] for key in ("name", "uid")}
    status = {
        "allocation": {
            "devices": {"results": [result]},
            "nodeSelector": objects.on_node(node),
        },
        "reservedFor": [{"resource": "pods", **this_pod}],
    }
    api.patch(claim, {"status": status}, "status")


def remove_pod(api: Any, name: str) -> None:
    api.call("DELETE", f"/api/v1/namespaces/default/pods/{name}?gracePeriodSeconds=0")
    api.call("DELETE", f"/apis/{objects.DRA}/namespaces/default/resourceclaims/{name}")


def first_node(plane: Any) -> str:
    """Creates it with its pods, and returns all its objects as they are stored, as JSON."""
    listing = cli.tranche("inventory", "--gpus=l4:8", *plane.release_flags()).stdout
    for obj in cli.load(listing.replace("l4-1", FIRST_NODE)):
        if obj["kind"] != "DeviceClass":
            plane.api.create(obj)
    for seat in range(len(SEATS)):
        seat_pod(plane.api, FIRST_NODE, seat)
    stored = [
        {"apiVersion": version, "kind": kind, **obj}
        for kind, (version, _) in STORAGE.items()
        for obj in plane.api.list(version, kind)
    ]
    for obj in stored:
        del obj["metadata"]["resourceVersion"]
    return json.dumps(stored)


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def copy_node(model: str, name: str) -> None:
    """Straight into etcd, which is ten times as quick as through the API server."""
    text = model.replace(FIRST_NODE, name)
    for uid in set(re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", model)):
        text = text.replace(uid, str(uuid.uuid4()))
    puts = []
    for obj in json.loads(text):
        key = f"/registry/{STORAGE[obj['kind']][1]}/{obj['metadata']['name']}"
        puts.append({"requestPut": {"key": encoded(key), "value": encoded(json.dumps(obj))}})
    urllib.request.urlopen(f"{ETCD}/v3/kv/txn", json.dumps({"success": puts}).encode()).close()


def measure_churn(api: Any, replica: Any, nodes: list[str]) -> None:
    cpu, start = cpu_seconds(replica), time.monotonic()
    for index, node in enumerate(nodes[:CHURNED_PODS]):
        remove_pod(api, f"{node}-0")
        seat_pod(api, node, 0)
        time.sleep(max(0, start + (index + 1) / CHURN_A_SECOND - time.monotonic()))
    show("churn", f"{(cpu_seconds(replica) - cpu) / (time.monotonic() - start):.1%} of a core")


def time_preemption(api: Any, replica: Any) -> tuple[float, float]:
    """Returns the time that passed and the CPU time, and leaves the cluster as it was."""
    earlier = len(replica.logged("preempted a pod"))
    pod, _ = create_pod(api, "urgent", WHOLE, priorityClassName="high")
    wait_until_quiet(replica)
    cpu, start = cpu_seconds(replica), time.monotonic()
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    api.patch(pod, {"status": {"conditions": [refused]}}, "status")
    (line,) = replica.wait(
        "an eviction", lambda: replica.logged("preempted a pod")[earlier:], PATIENCE_SECONDS
    )
    took = time.monotonic() - start, cpu_seconds(replica) - cpu
    victim = line["pod"].removeprefix("default/")
    remove_pod(api, "urgent")
    remove_pod(api, victim)
    node, _, seat = victim.rpartition("-")
    seat_pod(api, node, int(seat))
    return took


def measure(api: Any, controller: Any, nodes: list[str]) -> None:
    print(f"{len(nodes)} nodes, {len(nodes) * len(SEATS)} pods")
    replica = controller.start(ready=False)
    replica.wait("the Lease", lambda: replica.logged("leading"), PATIENCE_SECONDS)
    wait_until_quiet(replica)
    cpu = cpu_seconds(replica)
    show("start", f"{cpu:.1f} s of CPU time, RSS {memory_mib(replica, 'VmRSS'):.0f} MiB")
    for _ in range(10):
        replica.metrics()
    show("scrape", f"{(cpu_seconds(replica) - cpu) * 100:.0f} ms of CPU time")
    measure_churn(api, replica, nodes)
    first, *later = (time_preemption(api, replica) for _ in range(4))
    phrase = "{:.2f} s, with {:.2f} s of CPU time"
    show("first preemption", phrase.format(*first))
    show("later preemptions", phrase.format(*map(statistics.median, zip(*later, strict=True))))
    show("peak", f"{memory_mib(replica, 'VmHWM'):.0f} MiB")
    show_load()
    wait_until_quiet(replica)
    replica.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[500, 5000], help="numbers of nodes")
    sizes = parser.parse_args().sizes
    with ControlPlane(gogc=100) as plane, Controller(plane, webhooks=False) as controller:
        plane.api.create(objects.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1))
        pool = objects.resource("tranche.dev/v1alpha1", "GPUPool", "all", spec={})
        plane.api.create(pool)
        model, nodes = first_node(plane), [FIRST_NODE]
        for size in sizes:
            while len(nodes) < size:
                nodes.append(f"node-{len(nodes)}")
                copy_node(model, nodes[-1])
            measure(plane.api, controller, nodes)


if __name__ == "__main__":
    main()
