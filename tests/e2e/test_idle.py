"""From a simulated process that does no work, through `top` and an Event, to an eviction."""

import json
import re
import unittest

from harness import cli, objects
from harness.cluster import ClusterTest, eventually, gpu_pod, gpu_request

MIB = 1 << 20


def share(name, memory):
    """A pod whose process can be found on the node by its command line, and its claim."""
    pod = gpu_pod(name, templates=[name])
    pod["spec"]["containers"][0]["command"] = ["sh", "-c", "sleep 3600; :", f"pod-{name}"]
    return objects.template(name, gpu_request(amounts={"memory": memory})), pod


class Idle(ClusterTest):
    GPUS = "l4"
    FLAGS = ("--set", "idle.after=1m", "--set", "idle.action=evict")

    def hold(self, pod, mebibytes, utilization):
        found = self.cluster.run("sh", "-c", f"grep -lsxz pod-{pod} /proc/[0-9]*/cmdline; :")
        (pid,) = re.findall(r"\d+", found)
        amounts = "--memory-mib", mebibytes, "--utilization", utilization
        self.cluster.sim("process", "add", pid, "--while-alive", "--device", 0, *amounts)

    def tranche(self, *args, stdin=""):
        flags = "--kubeconfig", self.cluster.folder / "cluster/admin.conf", "-o", "json"
        done = self.cluster.control("exec", cli.program(), *args, *flags, stdin=stdin, check=False)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return json.loads(done.stdout)

    def test_top_finds_the_idle_pod_and_it_makes_way(self):
        self.cluster.create(*share("idle", "14Gi"), *share("busy", "8Gi"))
        self.cluster.settle(running=2)
        self.hold("busy", 6144, utilization=60)

        def measured():
            rows = self.tranche("top")["pods"]
            return rows if "idleSeconds" in rows[0] and rows[1].get("memoryBytes") else None

        idle, busy = eventually("the figures", measured, timeout=180)
        self.assertEqual((idle["name"], idle["wastedBytes"]), ("idle", 14336 * MIB))
        self.assertEqual((busy["name"], busy["memoryBytes"]), ("busy", 6144 * MIB))
        self.assertGreater(busy["utilizationPercent"], 0)
        self.assertNotIn("idleSeconds", busy)
        self.cluster.await_event("idle", "GPUs have done no work for")

        waiting = share("waiting", "12Gi")
        planned = self.tranche("plan", "-f", "-", stdin=cli.dump(waiting))["pods"]
        self.assertEqual([pod["name"] for pod in planned if pod["status"] == "Preempted"], ["idle"])
        self.cluster.create(*waiting)
        eventually("the change", lambda: self.cluster.running() == ["busy", "waiting"])
        self.cluster.await_event("idle", "its GPUs were idle and default/waiting was waiting")


if __name__ == "__main__":
    unittest.main()
