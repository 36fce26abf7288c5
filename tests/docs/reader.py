"""What the manual takes its reader to have: some manifests, and a cluster with one L4."""

import json
import re
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from harness import objects
from harness.cli import load, tranche
from harness.environment import ROOT, require_variable
from harness.history import DAY, HOUR, START, Pod, recorded

MANIFESTS = (ROOT / "examples/fraction.yaml").read_text()
SAMPLES = {
    "app.yaml": MANIFESTS,
    "deploy/app.yaml": MANIFESTS,
    "manifests/app.yaml": MANIFESTS,
    "jobs/app.yaml": MANIFESTS,
    "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
    "chart/templates/app.yaml": MANIFESTS,
    "values.yaml": "sharing: {mode: replicas}",
}


def cluster_objects():
    items = load(tranche("inventory", "--gpus", "l4", expect=[0]).stdout)
    pod = objects.pod("embedder", nodeName="l4-1") | {"status": {"phase": "Running"}}
    pod["metadata"] |= {"namespace": "lab", "uid": "embedder"}
    return [*items, pod]


def recorded_past():
    """What the reader's Prometheus has: the first two days of September 2026, and the last hour."""
    first = int(datetime(2026, 9, 1, tzinfo=UTC).timestamp()) - START
    now = int(time.time()) - START
    h100 = "NVIDIA H100 80GB HBM3"
    pods = [
        Pod("lab", "train", first, first + DAY, 4, 320, 3.5, 290, "big", h100, {"team": "vision"}),
        Pod("web", "ranker", first, now, 0.25, 6, 0.1, 5, "small", labels={"team": "search"}),
        Pod("ada", "notebook", first, now, 1, 80, 0, 2, "big", h100, {"team": "research"}),
    ]
    return recorded(pods, [*range(first, first + 2 * DAY + 1, 120), *range(now - HOUR, now, 120)])


class Reader:
    """Follows one page, in a folder of its own. Its only kubectl is the stand-in of tests/cli."""

    def __init__(self, page, cluster):
        self.temporary = tempfile.TemporaryDirectory()
        self.home = Path(self.temporary.name)
        self.folder = self.home / "work"
        self.folder.mkdir()
        dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": cluster})
        self.files = SAMPLES | {"dump.yaml": dump, "dump.json": dump} | page.files()
        raw = {
            "/version": json.dumps({"gitVersion": "v1.36.3"}),
            "/apis": json.dumps(
                {"groups": [{"versions": [{"groupVersion": "resource.k8s.io/v1"}]}]}
            ),
            "/metrics": 'kubernetes_feature_enabled{name="DRAConsumableCapacity",stage="BETA"} 1',
        }
        state = {"namespace": "default", "objects": cluster, "raw": raw}
        (self.home / "cluster").write_text(json.dumps(state | {"forbidden": [], "failing": {}}))
        self.environment = {
            "HOME": str(self.home),
            "PATH": str(ROOT / "tests/cli"),
            "CLUSTER": str(self.home / "cluster"),
            "K8S_BIN": require_variable("K8S_BIN", "a folder with kubectl"),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.temporary.cleanup()

    def provide(self, words):
        """Puts the files that these words name into the folder."""
        for word in words:
            wanted = word.removeprefix("./").rstrip("/")
            for name, text in self.files.items():
                if wanted in (name, name.split("/")[0]):
                    self.write(name, text)
            if word == ".":  # A repository that is still on the device plugin.
                shutil.copytree(ROOT / "examples/migrate", self.folder, dirs_exist_ok=True)
            elif re.match("(examples|docs)/", word):
                top = word.split("/")[0]
                shutil.copytree(ROOT / top, self.folder / top, dirs_exist_ok=True)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
