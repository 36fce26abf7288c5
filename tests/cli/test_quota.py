"""`tranche quota`, and how the other commands show queued pods."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import cli, objects
from harness.cli import dump, load, tranche
from harness.control_plane import ALL_GATES
from harness.quota import (
    FLEET,
    POOLS,
    SIZED_JOBS,
    amounts,
    asking,
    claiming_job,
    pool,
    queued_job,
    quota,
    setup,
)

HERE = Path(__file__).resolve().parent
COHORT = "examples/cohort.yaml"
A30 = "--gpus", "a30,mig=1g.6gb/1g.6gb/1g.6gb/1g.6gb"
MIG_MEMORY = "mig.nvidia.com/memory"
GPU_DEVICES = "gpu.nvidia.com.deviceclass.resource.k8s.io/devices"
TABLES_OF_THE_BUDGET_EXAMPLE = """
Namespaces   Charged  Waiting    Limit
  default  budget in pool shared
    devices        1        1        -
    memory       6Gi      4Gi      8Gi  ██████████████████░░░░░░
    compute      27%      18%        -

Pools        Charged  Waiting    Limit
  shared  1 GPU
    devices        1        1        -
    memory       6Gi      4Gi   22.5Gi  ██████░░░░░░░░░░░░░░░░░░
    compute      27%      18%     100%  ██████░░░░░░░░░░░░░░░░░░
"""


def sharers(name, pods, **requests):
    """A Job that no queue manages, whose pods each claim a share."""
    template, job = claiming_job(name, "gpu.nvidia.com", pods, **asking(**requests))
    del job["metadata"]["labels"]
    return [template, job]


def of_kind(items, kind):
    return [item for item in items if item["kind"] == kind]


def quotas_in(items):
    (queue,) = of_kind(items, "ClusterQueue")
    flavors = [flavor for group in queue["spec"]["resourceGroups"] for flavor in group["flavors"]]
    return {each["name"]: each["nominalQuota"] for f in flavors for each in f["resources"]}


def device_quotas(*args, items=()):
    return {name: q for name, q in quotas_in(setup(*args, items=items)).items() if "/" in name}


class Usage(unittest.TestCase):
    def test_a_queue_shows_what_it_borrows_and_what_waits(self):
        result = json.loads(tranche("quota", "-f", COHORT, *A30, "-o", "json", expect=[1]).stdout)
        speech, vision = result["queues"]
        self.assertEqual(
            [(q["used"][MIG_MEMORY], q["waitingWorkloads"]) for q in (speech, vision)],
            [("5952Mi", 0), ("17856Mi", 1)],
        )
        self.assertEqual(vision["waiting"], {MIG_MEMORY: "5952Mi"})
        self.assertEqual(vision["limit"], {MIG_MEMORY: "23808Mi"})
        (row,) = vision["quotas"]
        self.assertEqual((row["nominal"], row["borrowed"], row["free"]), ("11904Mi", "5952Mi", "0"))
        self.assertEqual(vision["localQueues"][0]["used"], vision["used"])
        (unpooled,) = result["pools"]
        self.assertEqual((unpooled["name"], unpooled["gpus"]), ("", 1))
        self.assertEqual(unpooled["used"]["memory"], unpooled["limit"]["memory"])
        self.assertEqual(unpooled["waiting"]["memory"], "5952Mi")

    def test_a_budget_is_a_namespaces_limit_in_a_pool(self):
        budget = {"namespace": "default", "limits": {"memory": "8Gi", "compute": "50"}}
        idle = {"namespace": "idle", "limits": {"devices": "1"}}
        items = [pool("serving", budgets=[budget, idle])]
        items += sharers("web", 3, memory="4Gi", compute="10")
        result = quota("--gpus", "l4,label=use=serving", items=items)
        used = {"devices": "2", "memory": "8Gi", "compute": "20"}
        waiting = {"devices": "1", "memory": "4Gi", "compute": "10"}
        account = {"name": "serving", "used": used, "waiting": waiting}
        self.assertEqual(result["namespaces"][0]["pools"], [account | {"limit": budget["limits"]}])
        self.assertEqual(result["namespaces"][1]["pools"][0]["limit"], idle["limits"])
        whole = {"limit": {"memory": "23034Mi", "compute": "100"}, "gpus": 1}
        self.assertEqual(result["pools"], [account | whole])
        self.assertEqual(result["summary"]["queued"], 1)

    def test_a_shared_claim_counts_once_whether_held_or_waiting(self):
        items = []
        for name in ("held", "waiting"):
            wanted = objects.request("gpu", "gpu.nvidia.com", **asking(memory="16Gi"))
            items.append(objects.claim(name, wanted))
            items += [objects.pod(f"{name}-{i}", claims=[name]) for i in range(3)]
        (account,) = quota("--gpus", "l4", items=items)["namespaces"][0]["pools"]
        self.assertEqual((account["used"]["memory"], account["waiting"]["memory"]), ("16Gi",) * 2)
        self.assertEqual(account["limit"], {})

    def test_a_resource_quota_shows_only_its_limits_on_devices(self):
        def resource_quota(name, hard):
            return objects.resource("v1", "ResourceQuota", name, spec={"hard": hard})

        items = [resource_quota("gpus", {GPU_DEVICES: "2", "pods": "9"})]
        items += [resource_quota("plain", {"pods": "9"}), *sharers("web", 5, memory="1Gi")]
        (account,) = quota("--gpus", "l4", items=items)["namespaces"][0]["resourceQuotas"]
        self.assertEqual(
            [account[key] for key in ("name", "used", "waiting", "limit")],
            ["gpus", {GPU_DEVICES: "2"}, {GPU_DEVICES: "3"}, {GPU_DEVICES: "2"}],
        )

    def test_the_extended_resource_counts_once_in_a_resource_quota(self):
        hard = {"requests.nvidia.com/gpu": "4", GPU_DEVICES: "4"}
        items = [objects.resource("v1", "ResourceQuota", "gpus", spec={"hard": hard})]
        items += [objects.pod("a", containers=[objects.container(limits={"nvidia.com/gpu": "1"})])]
        (account,) = quota("--gpus", "l4", items=items)["namespaces"][0]["resourceQuotas"]
        self.assertEqual(account["used"], dict.fromkeys(hard, "1"))

    def test_an_idle_cluster_passes(self):
        self.assertIn("✓ Nothing waits", tranche("quota", "--gpus", "l4", expect=[0]).stdout)

    def test_text_has_each_limit_and_what_it_holds_back(self):
        text = tranche("quota", "-f", "examples/budget.yaml", "--gpus", "l4", expect=[1]).stdout
        self.assertIn(TABLES_OF_THE_BUDGET_EXAMPLE, text)
        self.assertIn("Queued  default/train  examples/budget.yaml:72:1", text)
        self.assertIn("it needs 4Gi of memory with 6Gi of 8Gi in use", text)
        self.assertTrue(text.endswith("✗ 1 pod queued\n"))


class KueueSetup(unittest.TestCase):
    def test_quotas_are_what_the_pools_have(self):
        self.assertEqual(
            device_quotas(*FLEET, items=POOLS),
            {
                "nvidia.com/gpu": "7",  # three cards and four replicas; the A30 is only MIG
                MIG_MEMORY: "24000Mi",
                "serving.pool.tranche.dev/memory": "23034Mi",
                "notebooks.pool.tranche.dev/shares": "4",
                "training.pool.tranche.dev/devices": "2",
                "tuning.pool.tranche.dev/memory": "24000Mi",
            },
        )

    def test_fed_back_it_charges_by_size_and_admits_the_extended_resource(self):
        for release in ([], ["--kube-version", "1.34", "--feature-gates", ALL_GATES]):
            items = POOLS + setup(*FLEET, *release, items=POOLS) + SIZED_JOBS
            result = quota(*FLEET, *release, items=items)
            (queue,) = result["queues"]
            self.assertEqual((queue["admittedWorkloads"], queue["waitingWorkloads"]), (6, 0))
            expected = {
                "cpu": "8",
                "memory": "8Gi",
                "nvidia.com/gpu": "1",
                MIG_MEMORY: f"{2 * 5952 + 11968}Mi",
                "serving.pool.tranche.dev/memory": "18Gi",
                "notebooks.pool.tranche.dev/shares": "2",
                "training.pool.tranche.dev/devices": "1",
            }
            self.assertEqual(amounts(queue["used"]), amounts(expected))

    def test_fed_back_it_queues_what_the_pool_cannot_hold(self):
        items = POOLS + setup(*FLEET, items=POOLS)
        for name, memory in [("a", "16Gi"), ("b", "8Gi"), ("c", "6Gi")]:
            items += claiming_job(name, "serving.pool.tranche.dev", **asking(memory=memory))
        legacy = objects.pod_spec(containers=[objects.container(limits={"nvidia.com/gpu": "1"})])
        result = cli.plan(*FLEET, objects=[*items, queued_job("legacy", legacy)])
        statuses = [pod["status"] for pod in result["pods"]]
        self.assertEqual(statuses, ["Scheduled", "Queued", "Scheduled", "Scheduled"])
        self.assertEqual([f for f in result["findings"] if "kueue" in f["code"]], [])

    def test_a_job_whose_class_it_does_not_map_never_fits(self):
        other = objects.resource("resource.k8s.io/v1", "DeviceClass", "other", spec={})
        items = [*setup("--gpus", "l4"), other, *claiming_job("a", "other")]
        done = tranche("explain", "a", "-f", "-", "--gpus", "l4", "-o", "json", stdin=dump(items))
        self.assertIn('"kueue-inadmissible"', done.stdout)
        self.assertIn('"cause": "NeverFits"', done.stdout)

    def test_a_cluster_without_pools(self):
        for spec, expected in [
            ("2xl4:2", {"nvidia.com/gpu": "4", MIG_MEMORY: "0"}),
            ("l4,sharing=unlimited", {"nvidia.com/gpu": "110", MIG_MEMORY: "0"}),
            ("a30,mig=1g.6gb/2g.12gb", {"nvidia.com/gpu": "0", MIG_MEMORY: "17920Mi"}),
            ("a30,mig=1g.6gb,driver=nvidia", {"nvidia.com/gpu": "0", MIG_MEMORY: "5952Mi"}),
            ("a30,mig=1g.6gb,sharing=3", {"nvidia.com/gpu": "0", "mig.nvidia.com/shares": "3"}),
        ]:
            self.assertEqual(device_quotas("--gpus", spec), expected, spec)

    def test_overlapping_instances_count_as_their_best_layout(self):
        small = pool("small", mig={"mode": "dynamic", "profiles": ["1g.6gb"]})
        quotas = device_quotas("--gpus", "a30:2,label=use=small", items=[small])
        self.assertEqual(quotas[MIG_MEMORY], f"{8 * 5952}Mi")

    def test_covers_device_plugins_and_whatever_else_nodes_have(self):
        node = objects.node("old", allocatable={"nvidia.com/gpu": "2", "example.com/nic": "3"})
        self.assertEqual(
            amounts(quotas_in(setup(items=[node]))),
            amounts({"cpu": "16", "memory": "64Gi", "nvidia.com/gpu": "2", "example.com/nic": "3"}),
        )

    def test_many_pools_share_mappings_within_kueues_limits(self):
        for count, shared in [(14, 0), (15, 1), (112, 14)]:
            pools = [pool(f"p{i}") for i in range(count)]
            items = setup("--gpus", f"l4,label=use=p{count - 1}", items=pools)
            mappings = items[0]["resources"]["deviceClassMappings"]
            sizes = [len(mapping["deviceClassNames"]) for mapping in mappings]
            self.assertEqual((len(sizes), sum(sizes)), (16, count + 2))
            self.assertLessEqual(max(sizes), 8)
            self.assertEqual(sum(size > 1 for size in sizes), shared)
            self.assertEqual(quotas_in(items)[mappings[-1]["name"]], "23034Mi")
        pools = dump(pool(f"p{i}") for i in range(113))
        done = tranche("quota", "-f", "-", "--gpus", "l4", "-o", "kueue", stdin=pools, expect=[2])
        self.assertEqual(done.stdout, "")
        self.assertIn("113 pools", done.stderr)

    def test_names_that_look_like_other_types_stay_text(self):
        items = setup("--gpus", "l4,label=use=123", "-n", "true", items=[pool("123")])
        self.assertEqual(of_kind(items, "ResourceFlavor")[1]["spec"]["nodeLabels"], {"use": "123"})
        self.assertEqual(of_kind(items, "LocalQueue")[0]["metadata"]["namespace"], "true")

    def test_only_the_first_document_is_not_for_kubectl(self):
        text = tranche("quota", "--gpus", "l4", "-o", "kueue", expect=[0]).stdout
        kinds = [item["kind"] for item in load(text.split("\n---\n", 1)[1])]
        self.assertEqual(kinds, ["ResourceFlavor", "ClusterQueue", "LocalQueue"])

    def test_needs_nodes(self):
        done = tranche("quota", "-f", "examples/pools.yaml", "-o", "kueue", expect=[2])
        self.assertIn("no nodes", done.stderr)


class Live(unittest.TestCase):
    """The only kubectl on the PATH is the stand-in beside this file."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        configuration, *items = load(Path(COHORT).read_text())
        self.jobs = of_kind(items, "Job")
        config_map = objects.resource("v1", "ConfigMap", "kueue-manager-config")
        config_map["metadata"]["namespace"] = "kueue-system"
        config_map["data"] = {"controller_manager_config.yaml": json.dumps(configuration)}
        items = [item for item in items if item["kind"] != "Job"] + [config_map]
        self.groups = ["resource.k8s.io/v1", "kueue.x-k8s.io/v1beta2"]
        self.cluster = {
            "namespace": "vision",
            "objects": load(tranche("inventory", *A30).stdout) + items,
            "forbidden": [],
            "allowed": [],
            "failing": {},
        }

    def run_live(self, *args, **options):
        groups = [{"versions": [{"groupVersion": group}]} for group in self.groups]
        self.cluster["raw"] = {
            "/version": json.dumps({"gitVersion": "v1.36.3"}),
            "/apis": json.dumps({"groups": groups}),
            "/metrics": "",
        }
        (self.folder / "cluster").write_text(json.dumps(self.cluster))
        environment = {"PATH": str(HERE), "CLUSTER": str(self.folder / "cluster")}
        return tranche(*args, env=environment, **options)

    def planned(self):
        done = self.run_live("plan", "-f", "-", "--live", "-o", "json", stdin=dump(self.jobs))
        result = json.loads(done.stdout)
        gaps = [f["message"] for f in result["findings"] if f["code"] == "partial-cluster"]
        return result["summary"]["queued"], gaps

    def calls(self):
        return [json.loads(line) for line in (self.folder / "cluster.log").read_text().splitlines()]

    def test_is_the_default(self):
        result = json.loads(self.run_live("quota", "-o", "json", expect=[0]).stdout)
        self.assertEqual([queue["name"] for queue in result["queues"]], ["speech", "vision"])

    def test_plan_and_explain_read_kueue_and_no_other_config_map(self):
        self.assertEqual(self.planned(), (1, []))
        explained = self.run_live("explain", "sweep", "-f", "-", "--live", stdin=dump(self.jobs))
        self.assertIn(MIG_MEMORY, explained.stdout)
        for call in self.calls():
            if "configmaps" in call:
                self.assertRegex(" ".join(call), "selector=[^ ]*kueue")

    def test_the_configuration_is_sought_in_kueues_namespace(self):
        self.cluster |= {"forbidden": ["configmaps"], "allowed": ["kueue-system"]}
        self.assertEqual(self.planned(), (1, []))

    def test_goes_on_without_what_it_cannot_read(self):
        self.cluster["forbidden"] = ["configmaps"]
        self.cluster["failing"] = {"cohorts": "Error from server: conversion webhook failed"}
        failed, forbidden = self.planned()[1]
        self.assertIn("conversion webhook failed", failed)
        self.assertIn("You may not list configmaps, so Kueue", forbidden)

    def test_asks_nothing_of_a_kueue_that_is_not_there(self):
        self.groups.pop()
        self.assertEqual(self.planned()[1], [])
        self.assertNotRegex(str(self.calls()), "kueue|configmaps")

    def test_writes_no_setup_without_the_devices(self):
        self.cluster["forbidden"] = ["resourceslices"]
        self.assertEqual(self.run_live("quota", "-o", "kueue", expect=[2]).stdout, "")


class QueuedPods(unittest.TestCase):
    def test_in_a_plan(self):
        pod = cli.plan("-f", COHORT, *A30)["pods"][-1]
        self.assertEqual((pod["status"], pod["queuedBy"]), ("Queued", "ClusterQueue/vision"))
        text = tranche("plan", "-f", COHORT, *A30, expect=[1]).stdout
        self.assertIn("Queued  vision/sweep-0", text)
        self.assertIn("4 of 5 pods would start, 1 queued", text)

    def test_in_a_status(self):
        budget = {"namespace": "default", "limits": {"memory": "1Gi"}}
        wanted = objects.request("gpu", "gpu.nvidia.com", **asking(memory="2Gi"))
        pod = objects.pod("big", claims=["big"], schedulingGates=[{"name": "tranche.dev/budget"}])
        items = [pool("serving", budgets=[budget]), objects.claim("big", wanted)]
        items.append(pod | {"status": {"phase": "Pending"}})

        def status(output):
            flags = "--cluster", "-", "--gpus", "l4,label=use=serving", "-o", output
            return tranche("status", *flags, stdin=dump(items), expect=[1]).stdout

        result = json.loads(status("json"))
        self.assertEqual(result["pods"][0]["queuedBy"], "GPUPool/serving")
        self.assertEqual([(n["pending"], n["queued"]) for n in result["namespaces"]], [(0, 1)])
        self.assertRegex(status("text"), r"Pending  Queued\ndefault .* 0 +1\n")
        self.assertIn('"status":"Queued"', status("html"))


if __name__ == "__main__":
    unittest.main()
