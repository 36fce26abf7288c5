"""`tranche usage` on real pods, through the API server's proxy to a Prometheus in a pod."""

import json
import math
import time
import unittest
from datetime import UTC, datetime
from urllib.parse import urlencode

import yaml
from harness import cli, objects
from harness.api import ApiError
from harness.cluster import IMAGE, NODE, SYSTEM, ClusterTest, eventually, gpu_pod, gpu_request
from harness.environment import ROOT
from harness.prometheus import require_prometheus

# The shipped 30 s would take an hour to be as exact.
INTERVAL = "250ms"
SHORTEST_LIFE = 40
TOLERANCE = 0.02
PROXY = "/api/v1/namespaces/default/services/prometheus:9090/proxy"
GATE = "example.com/scraped"
POOL = objects.resource("tranche.dev/v1alpha1", "GPUPool", "serve", spec={"default": True})


def configuration(folder):
    """What the Prometheus Operator makes of the chart's PodMonitor and rules."""
    rules = yaml.safe_load((ROOT / "deploy/chart/files/usage-rules.yaml").read_text())
    rules["groups"][0]["interval"] = INTERVAL
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    # Debian builds Prometheus without its discovery for Kubernetes.
    discovery = {"files": ["targets.json"], "refresh_interval": "1s"}
    job = {"job_name": "tranche", "honor_labels": True, "file_sd_configs": [discovery]}
    settings = {"global": {"scrape_interval": INTERVAL}, "rule_files": ["rules.yaml"]}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings | {"scrape_configs": [job]}))
    return folder / "prometheus.yaml"


def prometheus(program, folder):
    """A Service's proxy leads only to pods. This one runs the node's own files."""
    command = ["chroot", "/host", program, f"--config.file={configuration(folder)}"]
    command += [f"--storage.tsdb.path={folder}/tsdb"]
    mount = {"name": "host", "mountPath": "/host"}
    main = objects.container(image=IMAGE, command=command, volumeMounts=[mount])
    volume = {"name": "host", "hostPath": {"path": "/"}}
    labels = {"app": "prometheus"}
    spec = {"hostNetwork": True, "containers": [main], "volumes": [volume]}
    service = {"selector": labels, "ports": [{"port": 9090}]}
    return [
        objects.resource("v1", "Pod", "prometheus", labels, spec=spec),
        objects.resource("v1", "Service", "prometheus", spec=service),
    ]


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class History(ClusterTest):
    GPUS = "l4:2"

    @classmethod
    def setUpClass(cls):
        program = require_prometheus()
        super().setUpClass()
        cls.cluster.create(POOL, *prometheus(program, cls.cluster.folder))
        cls.cluster.wait_for_pools()

    def ask(self, query):
        try:
            answer = self.cluster.api.call(
                "GET", f"{PROXY}/api/v1/query?{urlencode({'query': query})}"
            )
        except ApiError:
            return None
        return [float(each["value"][1]) for each in answer["data"]["result"]]

    def wait_until(self, query):
        eventually(query, lambda: self.ask(query))

    def scrape_daemons(self, count):
        def addresses():
            found = [pod["status"].get("podIP") for pod in self.cluster.daemons()]
            return len(found) == count and all(found) and found

        targets = [f"{address}:8080" for address in eventually("the daemons", addresses)]
        written = self.cluster.folder / "targets.new"
        written.write_text(json.dumps([{"targets": targets, "labels": {"node": NODE}}]))
        written.replace(written.with_suffix(".json"))

    def usage(self, since, until, *args):
        """By group, the seconds for which a whole GPU and a GiB were reserved."""
        self.wait_until(f"timestamp(tranche:cluster:nodes_counted) > {until + 1}")
        period = "--since", timestamp(since), "--until", timestamp(until)
        printed = self.cluster.run(cli.program(), "usage", *period, *args, "-o", "json")
        return {
            group["name"]: (group["gpuHoursReserved"] * 3600, group["gibHoursReserved"] * 3600)
            for group in json.loads(printed)["groups"]
        }

    def replace_the_daemon(self):
        """A gate keeps the new one unready, and so the old one alive, until both are scraped."""
        (old,) = (pod["metadata"]["name"] for pod in self.cluster.daemons())
        gated = {"spec": {"template": {"spec": {"readinessGates": [{"conditionType": GATE}]}}}}
        patch = "kubectl", "-n", SYSTEM, "patch"
        self.cluster.run(*patch, "ds/tranche-node", "-p", json.dumps(gated))
        self.scrape_daemons(2)
        twice = "count(tranche_pod_gpus_reserved{pod='whole'}) == 2"
        self.wait_until(f"count_over_time(({twice})[1m:1s]) > 3")
        (new,) = {pod["metadata"]["name"] for pod in self.cluster.daemons()} - {old}
        opened = {"status": {"conditions": [{"type": GATE, "status": "True"}]}}
        self.cluster.run(*patch, "pod", new, "--subresource=status", "-p", json.dumps(opened))
        self.cluster.wait_for_daemon()

    def kill_the_daemon(self):
        killed = time.time()
        self.cluster.kill(self.cluster.daemons()[0])

        def missed():
            window = f"[{math.ceil(time.time() - killed)}s:100ms]"
            return self.ask(f"count_over_time(absent(tranche_node_pool_info){window})")

        eventually("Prometheus to miss the daemon", missed)
        self.wait_until("tranche_node_pool_info")

    def test_is_within_two_percent_across_restarts_of_the_daemon(self):
        self.scrape_daemons(1)
        self.wait_until("tranche:cluster:nodes_counted")
        pods = [gpu_pod(name, claims=[name]) for name in ("whole", "share")]
        for pod in pods:
            pod["metadata"]["labels"] = {"example.com/team": pod["metadata"]["name"]}
        whole = objects.claim("whole", gpu_request())
        share = objects.claim("share", gpu_request(amounts={"memory": "6Gi"}))

        created = time.time()
        self.cluster.create(whole, share, *pods)
        self.cluster.settle(running=3)
        running = time.time()
        self.wait_until(f"count(timestamp(tranche:pod:gpus_reserved) > {running + 1}) == 2")
        self.replace_the_daemon()
        self.kill_the_daemon()
        time.sleep(max(0, running + SHORTEST_LIFE - time.time()))
        stopping = time.time()
        for pod in pods:
            self.cluster.api.delete(pod)
        eventually("the pods to go", lambda: self.cluster.pods().keys() == {"prometheus"})
        gone = time.time()
        self.wait_until("absent(tranche:namespace:gpus_reserved)")

        gib = self.ask("max(tranche_gpu_memory_bytes) / 2^30")[0]
        sizes = {"whole": (1, gib), "share": (6 / gib, 6)}

        # A pod takes its GPU while it starts and gives it back while it stops, and a loaded
        # machine makes both take seconds.
        by_team = self.usage(math.floor(created), math.ceil(gone), "--by=label=example.com/team")
        self.assertEqual(by_team.keys(), sizes.keys())
        shortest, longest = stopping - running, gone - created
        for team, amounts in by_team.items():
            lives = [amount / size for amount, size in zip(amounts, sizes[team], strict=True)]
            print(f"{team}: {lives[0]:.1f} s of {shortest:.1f} to {longest:.1f} s", flush=True)
            for life in lives:
                self.assertGreater(life, shortest * (1 - TOLERANCE))
                self.assertLess(life, longest * (1 + TOLERANCE))

        # In between, which has both restarts, the truth is known exactly.
        since, until = math.ceil(running), math.floor(stopping)
        expected = (1 + 6 / gib) * (until - since)
        for by, name in ("namespace", "default"), ("pool", "serve"):
            found = self.usage(since, until, "--by", by)
            self.assertEqual(found.keys(), {name})
            print(f"{name}: {found[name][0]:.2f} of {expected:.2f} GPU-seconds", flush=True)
            self.assertAlmostEqual(found[name][0], expected, delta=expected * TOLERANCE)


if __name__ == "__main__":
    unittest.main()
