"""What a plan makes of the controller's packing, preemption and defragmentation."""

import json
import unittest

from harness import cli, mig_orders, objects

GPU = "gpu.nvidia.com"
GANG = "scheduling.x-k8s.io"
TEMPLATES = [
    objects.template("whole", objects.request(deviceClassName=GPU)),
    objects.template("eight", objects.request(deviceClassName=GPU, count=8)),
    *(
        objects.template(
            f"{size}gi",
            objects.request(deviceClassName=GPU, capacity={"requests": {"memory": f"{size}Gi"}}),
        )
        for size in (10, 14)
    ),
]
HIGH = objects.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)


def pool(**scheduling):
    return objects.resource(
        "tranche.dev/v1alpha1", "GPUPool", "all", spec={"scheduling": scheduling}
    )


def deployment(name, template, replicas=1, **spec):
    pod = objects.pod_spec(templates=[template], **spec)
    return objects.workload(
        "Deployment", name, pod, replicas=replicas, strategy={"type": "Recreate"}
    )


def urgent(name="urgent", template="whole", **spec):
    return objects.pod(name, templates=[template], priorityClassName="high", **spec)


def running(name, device, memory=None, node="l4-1", priority=0, owner="ReplicaSet", **metadata):
    """A pod of a cluster's dump, and its claim."""
    amounts = {"capacity": {"requests": {"memory": memory}}} if memory else {}
    claim = objects.claim(name, objects.request(deviceClassName=GPU, **amounts))
    result = {"request": "gpu", "driver": GPU, "pool": node, "device": device}
    result |= {"shareID": f"{sum(name.encode()):08}-0000-4000-8000-000000000000"}
    result |= {"consumedCapacity": {"memory": memory or "23034Mi"}}
    claim["status"] = {
        "allocation": {"devices": {"results": [result]}, "nodeSelector": objects.on_node(node)},
        "reservedFor": [{"resource": "pods", "name": name, "uid": name}],
    }
    pod = objects.pod(name, claims=[name], nodeName=node, priority=priority)
    pod["status"] = {"phase": "Running"}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": "1"}
        pod["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    pod["metadata"] |= metadata
    claim["metadata"]["uid"] = f"claim-{name}"
    return [claim, pod]


def plan(gpus, *manifest):
    return cli.plan("--gpus", *gpus.split(), objects=[*TEMPLATES, HIGH, *manifest])


def having(status, result):
    return [pod["name"] for pod in result["pods"] if pod["status"] == status]


def idle(name, device, memory=None, seconds=3600, **options):
    claim, pod = running(name, device, memory, **options)
    return [objects.with_use(claim, idleSeconds=seconds), pod]


class Idle(unittest.TestCase):
    POOL = objects.resource(
        "tranche.dev/v1alpha1", "GPUPool", "all", spec={"idle": {"action": "evict"}}
    )
    WAITING = objects.pod("new", templates=["whole"])

    def test_one_idle_pod_goes_and_its_replacement_evicts_no_other(self):
        result = plan("l4:2", self.POOL, *idle("a", "gpu-0"), *idle("b", "gpu-1"), self.WAITING)
        (victim,) = having("Preempted", result)
        self.assertIn("new", having("Scheduled", result))
        self.assertEqual(having("Pending", result), [f"{victim}-replacement"])
        self.assertIn("evict 1 idle pod", json.dumps(result["findings"]))

    def test_an_idle_pod_goes_before_a_busy_one_of_lower_priority(self):
        held = running("busy", "gpu-0") + idle("idle", "gpu-1", priority=50, owner=None)
        self.assertEqual(having("Preempted", plan("l4:2", self.POOL, *held, urgent())), ["idle"])

    def test_nothing_goes_unless_it_may_and_that_helps(self):
        late = idle("a", "gpu-0")
        late[1]["status"]["startTime"] = "2026-01-01T12:00:30Z"
        sibling = self.WAITING | {"status": {"phase": "Pending"}}
        sibling["metadata"] = idle("a", "gpu-0")[1]["metadata"] | {"name": "new"}
        for why, *manifest in (
            ("the default is to report", *idle("a", "gpu-0"), self.WAITING),
            ("not for long enough", self.POOL, *idle("a", "gpu-0", seconds=3599), self.WAITING),
            ("it started after the figures", self.POOL, *late, self.WAITING),
            ("it is more important", self.POOL, *idle("a", "gpu-0", priority=1), self.WAITING),
            ("it is a daemon", self.POOL, *idle("a", "gpu-0", owner="DaemonSet"), self.WAITING),
            ("its own workload waits", self.POOL, *idle("a", "gpu-0"), sibling),
            ("a busy pod stays", self.POOL, *idle("a", "gpu-0", "10Gi"),
             *running("b", "gpu-0", "10Gi"), self.WAITING),
        ):  # fmt: skip
            with self.subTest(why):
                result = plan("l4", *manifest)
                self.assertEqual(having("Preempted", result), [])
                self.assertEqual(having("Pending", result), ["new"])


class Packing(unittest.TestCase):
    APPS = (deployment("web", "10gi", 8), deployment("train", "eight"))

    def test_shares_leave_a_node_free_for_a_large_pod(self):
        result = plan("2xh100:8", *self.APPS)
        self.assertEqual(having("Pending", result), [])
        self.assertNotIn("depends-on-ties", [finding["code"] for finding in result["findings"]])

    def test_nothing_packs_for_another_driver_or_where_it_is_turned_off(self):
        for result in (
            plan("2xh100:8,driver=nvidia,sharing=memory", *self.APPS),
            plan("2xh100:8", pool(placement="none"), *self.APPS),
        ):
            self.assertEqual(having("Pending", result), ["train-0"])

    def test_small_nodes_and_those_with_little_cpu_come_first(self):
        result = plan("l4:4,cpu=96 l4:4,cpu=16 l4:2,cpu=96", deployment("app", "whole", 7))
        nodes = [pod["node"] for pod in result["pods"]]
        self.assertEqual(nodes, ["l4-3"] * 2 + ["l4-2"] * 4 + ["l4-1"])

    def test_it_yields_to_a_pod_s_own_spread(self):
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {"app": "web"}},
        }
        result = plan("2xl4:2", deployment("web", "10gi", 2, topologySpreadConstraints=[spread]))
        self.assertEqual({pod["node"] for pod in result["pods"]}, {"l4-1", "l4-2"})


class Preemption(unittest.TestCase):
    def test_the_victim_is_named_and_its_replacement_waits(self):
        result = plan("l4", *running("low", "gpu-0"), urgent())
        victim = result["pods"][0]
        self.assertEqual((victim["name"], victim["preemptedBy"]), ("low", "default/urgent"))
        self.assertEqual(having("Scheduled", result), ["urgent"])
        self.assertEqual(having("Pending", result), ["low-replacement"])

    def test_one_holder_goes_rather_than_two(self):
        shares = running("a", "gpu-0", "10Gi") + running("b", "gpu-0", "10Gi")
        result = plan("l4:2", *shares, *running("c", "gpu-1"), urgent())
        self.assertEqual(having("Preempted", result), ["c"])

    def test_a_pod_that_is_terminating_anyway_spares_the_others(self):
        leaving = running("b", "gpu-1", priority=50, deletionTimestamp="2026-01-01T00:00:00Z")
        result = plan("l4:2", *running("a", "gpu-0"), *leaving, urgent())
        self.assertEqual((having("Preempted", result), having("Pending", result)), ([], []))

    def test_it_stands_back(self):
        nominated = urgent(priority=100) | {
            "status": {"phase": "Pending", "nominatedNodeName": "x"}
        }
        for gpus, *manifest in (
            ("l4", pool(preemption=False), urgent()),
            ("l4,driver=nvidia,sharing=memory", urgent()),
            ("l4", nominated),
        ):
            result = plan(gpus, *running("low", "gpu-0"), *manifest)
            self.assertEqual(having("Pending", result), ["urgent"])

    def test_for_a_gang_only_if_all_of_it_then_fits(self):
        group = objects.resource(f"{GANG}/v1alpha1", "PodGroup", "job", spec={"minMember": 2})
        members = [urgent(f"job-{index}") for index in range(2)]
        for member in members:
            member["metadata"]["labels"] = {f"{GANG}/pod-group": "job"}
        for priority, victims in (0, ["a", "b"]), (100, []):
            holders = running("a", "gpu-0") + running("b", "gpu-1", priority=priority)
            result = plan("l4:2", *holders, group, *members)
            self.assertEqual(sorted(having("Preempted", result)), victims)


class Defragmentation(unittest.TestCase):
    def plan(self, *more, **traits):
        holders = running("a", "gpu-0", "10Gi", **traits) + running("b", "gpu-1", "10Gi", **traits)
        return plan("l4:2", *holders, *more, deployment("large", "14gi"))

    def test_one_pod_moves_and_all_run(self):
        result = self.plan(pool(defragment=True))
        self.assertEqual(len(having("Scheduled", result)), 3)
        moved = [pod["movedFor"] for pod in result["pods"] if "movedFor" in pod]
        self.assertEqual(moved, ["default/large-0"])
        self.assertIn("moves-pods", [finding["code"] for finding in result["findings"]])

    def test_some_pods_never_move(self):
        everyone = {"maxUnavailable": 0, "selector": {}}
        budget = objects.resource("policy/v1", "PodDisruptionBudget", "all", spec=everyone)
        for more, traits in (
            ([], {"annotations": {"tranche.dev/do-not-move": "true"}}),
            ([], {"owner": None}),
            ([], {"owner": "Job"}),
            ([], {"priority": 1}),
            ([budget], {}),
        ):
            result = self.plan(pool(defragment=True), *more, **traits)
            self.assertEqual(having("Pending", result), ["large-0"], json.dumps(traits))

    def test_without_it_the_fewest_moves_are_a_verified_fix(self):
        (pending,) = (pod for pod in self.plan()["pods"] if pod["status"] == "Pending")
        fix = pending["fixes"][0]
        self.assertEqual((pending["cause"], fix["certain"]), ("Fragmented", True))
        self.assertRegex(fix["text"], "^Move default/[ab] to another place on node l4-1:")

    def test_no_order_of_mig_claims_strands_one(self):
        self.assertEqual(len(mig_orders.orders()), 424)
        self.assertEqual(mig_orders.count_stranding(defragment=False), 32)
        self.assertEqual(mig_orders.count_stranding(defragment=True), 0)


if __name__ == "__main__":
    unittest.main()
