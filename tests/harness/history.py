"""A real Prometheus on this machine, filled with what the chart's rules would have recorded."""

import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from harness.cli import tranche
from harness.cluster import eventually
from harness.prometheus import promtool, require_prometheus

HOUR = 3600
DAY = 24 * HOUR
GIB = 1 << 30
START = int(datetime(2024, 3, 1, tzinfo=UTC).timestamp())
SERVICE = "monitoring/prometheus:9090"


def at(seconds):
    """So long after START, as `tranche usage` reads and writes times."""
    return datetime.fromtimestamp(START + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Pod:
    """Its times are seconds after START. Its use is unknown if `busy` is None."""

    namespace: str
    name: str
    start: int
    end: int
    gpus: float = 1
    gib: float = 24
    busy: float | None = 0.5
    gib_used: float = 12
    pool: str = ""
    product: str = "NVIDIA L4"
    labels: dict = field(default_factory=dict)

    def levels(self):
        use = {"gpus_unmeasured": self.gpus} if self.busy is None else {"gpus_used": self.busy}
        memory = {"memory_reserved_bytes": self.gib * GIB, "memory_used_bytes": self.gib_used * GIB}
        return {"gpus_reserved": self.gpus, **use, **memory}


def series(name, **labels):
    quoted = {key: value.replace('"', r"\"") for key, value in labels.items() if value}
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in quoted.items()) + "}"


def recorded(pods, times):
    """By series and time, the values of evaluations at these times."""
    samples = defaultdict(lambda: defaultdict(float))
    samples["tranche:cluster:nodes_counted"].update(dict.fromkeys(times, 1))
    for pod in pods:
        common = {"namespace": pod.namespace, "pool": pod.pool, "product": pod.product}
        values = {
            series("tranche_pod_label", namespace=pod.namespace, pod=pod.name, key=k, value=v): 1
            for k, v in pod.labels.items()
        }
        for measure, level in pod.levels().items():
            values[series(f"tranche:pod:{measure}", pod=pod.name, **common)] = level
            values[series(f"tranche:namespace:{measure}", **common)] = level
        alive = [time for time in times if pod.start < time <= pod.end]
        for name, value in values.items():
            for time in alive:
                samples[name][time] += value
    return samples


class Prometheus:
    """Serves `samples`, as recorded() gives them, on `port` of 127.0.0.1."""

    def __init__(self, samples):
        server = require_prometheus()
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        with open(folder / "samples", "w") as file:
            for name, values in samples.items():
                file.writelines(f"{name} {values[t]} {START + t}\n" for t in sorted(values))
            file.write("# EOF\n")
        fill = "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h"
        promtool(*fill, folder / "samples", folder / "data")
        flags = "--config.file=/dev/null", "--web.listen-address=127.0.0.1:0"
        flags += f"--storage.tsdb.path={folder}/data", "--storage.tsdb.retention.time=10y"
        with open(folder / "log", "w") as log:
            self._process = subprocess.Popen([server, *flags], stderr=log)
        try:
            said = (folder / "log").read_text
            eventually(
                "Prometheus", lambda: "Server is ready" in said() and "Listening on" in said()
            )
            self.port = int(re.search(r'Listening on" .*address=127.0.0.1:(\d+)', said())[1])
        except BaseException:
            self.close()
            raise

    def close(self):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()


def usage(services, *args, expect=(0,)):
    """Runs `tranche usage` on a cluster with these Services, as proxy/kubectl describes them."""
    env = {**os.environ, "PATH": str(Path(__file__).with_name("proxy"))}
    return tranche("usage", *args, env=env | {"SERVICES": json.dumps(services)}, expect=expect)
