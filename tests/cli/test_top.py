"""`top`, and the use that `status` shows, from what nodes have written into a dump's claims."""

import json
import unittest

from harness import objects
from harness.cli import dump, tranche

GI = 1 << 30


def holder(name, *devices, namespace="lab", pods=None, memory=None, **use):
    """A claim and its pods. `use` has `used` and `peak` in GiB, and the figures' own names."""
    results = []
    for index, device in enumerate(devices):
        result = {"request": "gpu", "driver": "gpu.nvidia.com", "pool": "h100-1", "device": device}
        if memory:
            share = f"{sum(name.encode()):08}-0000-4000-8000-{index:012}"
            result |= {"shareID": share, "consumedCapacity": {"memory": memory}}
        results.append(result)
    claim = objects.claim(name, objects.request(deviceClassName="gpu.nvidia.com"))
    claim["status"] = {"allocation": {"devices": {"results": results}}}
    if use:
        claim = objects.with_use(claim, **figures(**use))
    users = [name] if pods is None else pods
    running = {"status": {"phase": "Running"}}
    items = [claim, *(objects.pod(p, claims=[name], nodeName="h100-1") | running for p in users)]
    for item in items:
        item["metadata"]["namespace"] = namespace
    return items


def figures(used, peak, each=None, **others):
    pods = {"pods": {name: figures(*own) for name, own in each.items()}} if each else {}
    return {"memoryBytes": int(used * GI), "peakMemoryBytes": int(peak * GI), **pods, **others}


BUSY = holder("trainer", "gpu-0", memory="70Gi", used=66, peak=68, utilizationPercent=97)
IDLE = holder("notebook", "gpu-1", memory="70Gi", namespace="ada", used=0, peak=12,
              utilizationPercent=0, idleSeconds=7500)  # fmt: skip
SMALL = holder("ranker", "gpu-2", memory="40Gi", used=5, peak=6, utilizationPercent=20)


def run(command, items, *args, gpus="h100:4", expect=(0,)):
    flags = ("--cluster", "-", "--gpus", gpus)
    return tranche(command, *flags, *args, stdin=dump(items), expect=expect).stdout


def top(items, what="pods", *args, **options):
    return json.loads(run("top", items, what, "-o", "json", *args, **options))[what]


def table(items, *args, **options):
    return [" ".join(line.split()) for line in run("top", items, *args, **options).splitlines()]


class Top(unittest.TestCase):
    def test_the_worst_waste_comes_first_with_a_smaller_request(self):
        self.assertEqual(
            table(BUSY + SMALL + IDLE),
            [
                "NAMESPACE POD RESERVED USED PEAK WASTED BUSY IDLE WOULD FIT IN",
                "ada notebook 70Gi 0 12Gi 70Gi 0% 2h5m 15Gi",
                "lab ranker 40Gi 5Gi 6Gi 34Gi 20% - 8Gi",
                "lab trainer 70Gi 66Gi 68Gi 2Gi 97% - -",
                "",
                "106Gi of the 180Gi reserved is idle or has never been used. The oldest figure is "
                "from 2026-01-01T12:00:00Z.",
            ],
        )

    def test_namespaces_and_gpus_add_their_claims_up(self):
        beside = holder("web", "gpu-1", memory="8Gi", used=7, peak=7, utilizationPercent=5)
        items = BUSY + SMALL + IDLE + beside
        ada, lab = top(items, "namespaces")
        self.assertEqual((ada["namespace"], ada["idleSeconds"]), ("ada", 7500))
        self.assertEqual((lab["reservedBytes"], lab["memoryBytes"]), (118 * GI, 78 * GI))
        self.assertEqual((lab["wastedBytes"], lab["utilizationPercent"]), (37 * GI, 122))
        gpus = top(items, "gpus")
        self.assertEqual([gpu["device"] for gpu in gpus], ["gpu-1", "gpu-2", "gpu-0", "gpu-3"])
        self.assertNotIn("idleSeconds", gpus[0])
        self.assertEqual(top(items, "gpus", "-n", "ada"), gpus[:1])
        self.assertEqual([pod["name"] for pod in top(items, "pods", "-n", "ada")], ["notebook"])

    def test_what_was_not_measured_is_unknown_and_never_idle(self):
        instance = holder("mig", "gpu-0-mig-1g10gb-19-0", used=0, peak=1)
        items = instance + holder("new", "gpu-1-mig-1g10gb-19-0")
        rows = table(items, gpus="h100:2,mig=dynamic")
        self.assertRegex(rows[1], r"lab mig \S+ 0 1Gi \S+ unknown unknown -")
        self.assertRegex(rows[2], r"lab new \S+( unknown){5} -")
        self.assertIn(" 1Gi+ ", table(items, "namespaces", gpus="h100:2,mig=dynamic")[1])

    def test_pods_that_share_a_claim_have_their_own_figures(self):
        each = {"a": (1, 1), "b": (3, 4)}
        shared = holder("both", "gpu-0", memory="20Gi", pods=["a", "b", "c", "d"], used=4, peak=4,
                        each=each)  # fmt: skip
        rows = {row["name"]: row for row in top(shared)}
        self.assertEqual([rows[name].get("memoryBytes") for name in "abc"], [GI, 3 * GI, None])
        self.assertEqual({row["reservedBytes"] for row in rows.values()}, {5 * GI})
        self.assertTrue(table(shared)[1].endswith(" 5Gi in claim both"))
        self.assertEqual(top(shared, "namespaces")[0]["memoryBytes"], 4 * GI)

    def test_two_shares_of_one_gpu_count_their_use_once(self):
        (row,) = top(holder("twice", "gpu-0", "gpu-0", memory="10Gi", used=15, peak=18))
        self.assertEqual((row["reservedBytes"], row["memoryBytes"]), (20 * GI, 15 * GI))

    def test_a_suggestion_needs_a_long_enough_look_and_must_do_for_every_device(self):
        young = holder("young", "gpu-0", used=1, peak=1, measuredSeconds=90)
        uneven = holder("uneven", "gpu-1", "gpu-2", used=1, peak=1)
        busier = uneven[0]["status"]["devices"][1]
        busier["data"] = busier["data"] | {"use": busier["data"]["use"] | figures(8, 8)}
        suggested = {row["name"]: row["smallerRequests"] for row in top(young + uneven)}
        self.assertEqual(suggested["young"], [])
        self.assertEqual(suggested["uneven"], [{"claim": "uneven", "memory": "10Gi"}])

    def test_a_claim_that_no_pod_uses_is_all_waste(self):
        rows = table(holder("left", "gpu-0", memory="30Gi", pods=[]) + BUSY)
        self.assertRegex(rows[1], r"lab \(claims with no pod\) 30Gi 0 0 30Gi")

    def test_figures_that_no_node_would_write_are_unknown(self):
        odd = {"utilizationPercent": "high", "idleSeconds": -5, "memoryBytes": 2**63 - 1}
        (row,) = top(holder("odd", "gpu-0", used=1, peak=-1, **odd))
        self.assertFalse(row.keys() & {*odd, "peakMemoryBytes", "wastedBytes"})

    def test_an_empty_cluster_and_a_wrong_word(self):
        self.assertEqual(table([]), ["No pod holds a GPU."])
        self.assertIn("pods, namespaces, gpus", tranche("top", "nodes", expect=[2]).stderr)


class Status(unittest.TestCase):
    def test_use_is_shown_inside_each_reservation(self):
        text = run("status", SMALL + IDLE)
        self.assertRegex(text, r" ━━─{10} +40Gi +lab/ranker  uses 5Gi, peak 6Gi, 20% busy")
        self.assertRegex(text, r" ─{21} +70Gi +ada/notebook  uses 0, peak 12Gi, idle for 2h5m")
        devices = json.loads(run("status", IDLE, "-o", "json"))["devices"]
        stored = IDLE[0]["status"]["devices"][0]["data"]["use"]
        self.assertEqual(devices[1]["holders"][0]["use"], stored)


if __name__ == "__main__":
    unittest.main()
