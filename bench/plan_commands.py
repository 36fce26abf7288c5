"""The commands other than `plan`: their inputs, and their time apart from kustomize's."""

import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import plan_inputs as inputs
from harness import cli  # type: ignore[import]
from plan_run import ENOUGH_SECONDS, MOST_RUNS, require

STAGES = ("dev", "prod")


@dataclass
class Command:
    arguments: list[str]
    files: dict[str, str]
    says: str  # A right answer has this text,
    times: int  # at least so often.


@dataclass
class Cost:
    """In CPU time, user and system."""

    seconds: float
    tool_seconds: float  # of the programs that it starts


def explain(nodes: int) -> Command:
    """One pod among many that are Pending. Each fix that is tried out plans them all again."""
    case = inputs.causes(nodes)
    arguments = ["explain", "app-1", "-f", "manifests.yaml", *case.flags]
    return Command(arguments, {"manifests.yaml": case.manifests}, f"{8 * nodes} GPUs", 1)


def kustomization(resources: list[str], more: str = "") -> str:
    head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n"
    return head + "".join(f"- {each}\n" for each in resources) + more


def app_files(name: str) -> dict[str, str]:
    """A base that asks the device plugin for a GPU, and an overlay for each stage."""
    head = f"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n"
    files = {
        "base/kustomization.yaml": kustomization(["deployment.yaml", "service.yaml"]),
        "base/service.yaml": f"apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\n",
        "base/deployment.yaml": f"""{head}  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      containers:
      - name: main
        image: example.com/app
        resources:
          limits:
            nvidia.com/gpu: 1
""",
    }
    for stage in STAGES:
        more = f"namespace: {name}-{stage}\npatches:\n- path: replicas.yaml\n"
        files[f"{stage}/kustomization.yaml"] = kustomization(["../base"], more)
        files[f"{stage}/replicas.yaml"] = f"{head}  replicas: 2\n"
    return {f"apps/{name}/{path}": text for path, text in files.items()}


def migration(apps: int, clusters: dict[str, str]) -> Command:
    files = {path: text for i in range(apps) for path, text in app_files(f"app-{i}").items()}
    return Command(["migrate", "-f", "."], files | clusters, "resourceClaimTemplateName", apps)


def mono(apps: int) -> Command:
    """One kustomization for each stage lists all apps."""
    clusters = {
        f"clusters/{stage}/kustomization.yaml": kustomization(
            [f"../../apps/app-{i}/{stage}" for i in range(apps)]
        )
        for stage in STAGES
    }
    return migration(apps, clusters)


def monoflux(apps: int) -> Command:
    """Each app has a Flux Kustomization for each stage."""
    flux = """apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: app-{0}-{1}, namespace: flux-system}}
spec:
  path: ./apps/app-{0}/{1}
  sourceRef: {{kind: GitRepository, name: fleet}}
"""
    clusters = {
        f"clusters/{stage}/app-{i}.yaml": flux.format(i, stage)
        for stage in STAGES
        for i in range(apps)
    }
    return migration(apps, clusters)


def proof(apps: int) -> Command:
    """With a cluster, `mono` is also built and planned before and after the change."""
    command = mono(apps)
    command.arguments += ["--gpus", f"{apps // 2}xh100:8"]
    return command


def cost_of(command: Command) -> Cost:
    """Ends the benchmark if the answer is wrong."""
    with tempfile.TemporaryDirectory(prefix="tranche-") as name:
        folder, output = Path(name, "input"), Path(name, "output")
        for path, text in command.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        costs: list[Cost] = []
        spent = 0.0
        while spent < ENOUGH_SECONDS and len(costs) < MOST_RUNS:
            costs.append(_run_once(command.arguments, folder, output))
            spent += costs[-1].seconds + costs[-1].tool_seconds
        found = output.read_text().count(command.says)
    require(found >= command.times, f"'{command.says}' {found} times, not {command.times}")
    return Cost(
        statistics.median(each.seconds for each in costs),
        statistics.median(each.tool_seconds for each in costs),
    )


def _run_once(arguments: list[str], folder: Path, output: Path) -> Cost:
    with output.open("w") as file:
        command = [cli.program().resolve(), *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)
    # Only until it is reaped does the kernel tell a process's time from that of its children.
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    tools = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    expected = 1 if arguments[0] == "explain" else 0
    require(process.returncode == expected, f"exit status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime - tools, tools)
