"""How much CPU time and memory `tranche plan` takes. See docs/develop/benchmarks.md.

The arguments name the rows to run. Without any, all of them run.

Times are the user and system CPU time of the whole process. A quick case is repeated, and the
median counts. The run ends if the number of pods placed is not the one that the input was made for,
or if a device is given out beyond its compute.

For `scheduler` and `small`, a real control plane with default gates and GOGC gets the same objects
and must place as many pods. The first counts kube-scheduler alone, which starts once all claims
exist. The second counts etcd, the API server and the controllers too. `scheduler` misses its
target: no one function stands out, and -O3, link-time optimisation and huge pages gain nothing.

`hard` and `alibaba` read third-party data from TRANCHE_SHARED, and are skipped without it. The
trace's pods come in order, and none ends.

The scaling rows compare a size with a tenth of it. They are `fleet`, `mig`, and on 1,000 nodes:

  pending    twice as many pods as GPUs, and an explanation for each that is left over
  templates  no two pods ask for the same share
  sizes      no two pods ask for the same amount of the node's memory
  pools      a GPUPool to every ten nodes, whose pods are converted
  budgets    a namespace to every five nodes, with a budget that half its pods fit
  dump       two pods already run on each GPU
  uuid       on 2,000 nodes; each pod pins a GPU
  selectors  no two Deployments have the same selector
  pairs      each pod asks for two shares, and no two Deployments for the same size
  affinity   on 3,000 nodes; each Deployment requires one of eight nodes, and prefers two

Three more are on 5,000 nodes in four zones, with 5,002 Deployments of 60,000 pods in all:

  replicas       the scheduler's built-in spreading
  anti_affinity  required anti-affinity by node, and preferred by zone, on every pod
  spread         a required spread over zones, and a preferred one over nodes, on every pod

The last rows time other commands, and count the time of kustomize apart:

  explain   one of 1,000 Pending pods that all differ, on 1,000 full nodes
  mono      `migrate` on 5,000 apps with a base and two overlays, which two kustomizations list
  monoflux  the same, with a Flux Kustomization for each overlay
  proof     `mono` on 200 apps with a cluster, so that it is built and planned before and after
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import plan_commands as commands
import plan_inputs as inputs
from figures import show, show_load
from harness.environment import shared_path  # type: ignore[import]
from plan_run import Run, require, run
from plan_scheduler import Baseline, ask_scheduler
from plan_shared import Trace, hard_case


def cost(result: Run) -> str:
    seconds = result.seconds
    time = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
    return f"{time}, {result.mebibytes:.0f} MiB"


def verdict(target: str, met: bool) -> str:
    return f"(target: {target}; {'met' if met else 'MISSED'})"


def beside(baseline: Baseline) -> Run:
    result = run(baseline.case)
    placed = result.plan["summary"]["scheduled"]
    require(placed == baseline.placed, f"{placed} pods placed; the scheduler: {baseline.placed}")
    return result


def scheduler() -> None:
    baseline = ask_scheduler(partial(inputs.whole_gpus, 200, 8, 1600))
    result = beside(baseline)
    ratio = baseline.scheduler_seconds / result.seconds
    show("scheduler", f"{cost(result)}; kube-scheduler {baseline.scheduler_seconds:.1f} s")
    show("", f"{ratio:.0f} times less {verdict('200', ratio >= 200)}")


def small() -> None:
    baseline = ask_scheduler(partial(inputs.whole_gpus, 1, 8, 9))
    result = beside(baseline)
    show("small", f"{cost(result)} {verdict('10 ms', result.seconds < 0.01)}")
    ratio = baseline.all_seconds / result.seconds
    show("", f"{ratio:.0f} times less than the control plane's {baseline.all_seconds:.1f} s")


def hard(folder: Path) -> None:
    results = {}
    for path in sorted(folder.glob("*.json")):
        case, expected = hard_case(path)
        results[path.stem] = run(case)
        devices = [each["device"] for each in results[path.stem].plan["pods"][0]["devices"]]
        require(expected in (None, devices), f"{path.stem} gets {devices}, not {expected}")
        gave_up = any(f["code"] == "search-limit" for f in results[path.stem].plan["findings"])
        require(not gave_up, f"the search gives up on {path.stem}")
    name, slowest = max(results.items(), key=lambda each: each[1].seconds)
    show("hard", f"{cost(slowest)} {verdict('50 ms', slowest.seconds < 0.05)}")
    show("", f"for the slowest of {len(results)}, {name}")


def alibaba(folder: Path) -> None:
    trace = Trace.read(folder)
    result = run(trace.case())
    wanted, pods = trace.gpus_wanted(), result.plan["pods"]
    placed = [pod for pod in pods if pod["status"] == "Scheduled"]
    allocated = sum(int(d["consumed"]["compute"]) for pod in placed for d in pod["devices"])
    asked = round(100 * sum(wanted[pod["name"]] for pod in placed))
    require(len(pods) == len(wanted), f"{len(pods)} pods, not {len(wanted)}")
    require(0 < allocated == asked, f"pods get {allocated} hundredths of a GPU, not {asked}")
    show("alibaba", f"{cost(result)} {verdict('1 s', result.seconds < 1)}")
    show("", f"{len(placed)} of {len(pods)} pods placed on {len(trace.nodes)} nodes")
    show("", f"{allocated / trace.gpus():.1f}% of {trace.gpus()} GPUs allocated, "
             f"{100 * sum(wanted.values()) / trace.gpus():.1f}% asked for")  # fmt: skip


def with_shared(row: Callable[[Path], None], relative: str) -> None:
    if (folder := shared_path(relative)).exists():
        row(folder)
    else:
        show(row.__name__, f"skipped: {folder} is absent; see TRANCHE_SHARED")


def scaling(
    make: Callable[[int], inputs.Case], nodes: int, seconds: int = 0, mebibytes: int = 0
) -> None:
    tenth, whole = run(make(nodes // 10)), run(make(nodes))
    line = f"{cost(whole)} for {nodes} nodes, {len(whole.plan['pods'])} pods"
    if seconds:
        line += " " + verdict(f"{seconds} s", whole.seconds < seconds)
    if mebibytes:
        line += " " + verdict(f"{mebibytes} MiB", whole.mebibytes < mebibytes)
    show(make.__name__, line)
    time, memory = whole.seconds / tenth.seconds, whole.mebibytes / tenth.mebibytes
    met = verdict("15 and 12", time <= 15 and memory <= 12)
    show("", f"{time:.1f} times the time and {memory:.1f} times the memory of a tenth {met}")


def command_scaling(make: Callable[[int], commands.Command], size: int, unit: str) -> None:
    tenth, whole = commands.cost_of(make(size // 10)), commands.cost_of(make(size))
    tools = f", and {whole.tool_seconds:.1f} s in kustomize" if whole.tool_seconds else ""
    show(make.__name__, f"{whole.seconds:.2f} s for {size} {unit}{tools}")
    time = whole.seconds / tenth.seconds
    show("", f"{time:.1f} times the time of a tenth {verdict('15', time <= 15)}")


ROWS: dict[str, Callable[[], None]] = {
    "scheduler": scheduler,
    "small": small,
    "hard": partial(with_shared, hard, "conformance/hard"),
    "fleet": partial(scaling, inputs.fleet, 5000, seconds=10, mebibytes=1024),
    "mig": partial(scaling, inputs.mig, 500, seconds=5),
    "alibaba": partial(with_shared, alibaba, "public/alibaba-gpu-trace"),
    "pending": partial(scaling, inputs.pending, 1000),
    "templates": partial(scaling, inputs.templates, 1000),
    "sizes": partial(scaling, inputs.sizes, 1000),
    "pools": partial(scaling, inputs.pools, 1000),
    "budgets": partial(scaling, inputs.budgets, 1000),
    "dump": partial(scaling, inputs.dump, 1000),
    "uuid": partial(scaling, inputs.uuid, 2000),
    "selectors": partial(scaling, inputs.selectors, 1000),
    "pairs": partial(scaling, inputs.pairs, 1000),
    "affinity": partial(scaling, inputs.affinity, 3000),
    "replicas": partial(scaling, inputs.replicas, 5000),
    "anti_affinity": partial(scaling, inputs.anti_affinity, 5000),
    "spread": partial(scaling, inputs.spread, 5000),
    "explain": partial(command_scaling, commands.explain, 1000, "nodes"),
    "mono": partial(command_scaling, commands.mono, 5000, "apps"),
    "monoflux": partial(command_scaling, commands.monoflux, 5000, "apps"),
    "proof": partial(command_scaling, commands.proof, 200, "apps"),
}


def main(names: list[str]) -> None:
    for name in names:
        if name not in ROWS:
            sys.exit(f"No row is called '{name}'. There are: {' '.join(ROWS)}.")
    show_load()
    for name in names or ROWS:
        ROWS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
