"""`tranche plan --drain`. tests/controller_server compares it with `kubectl drain`."""

import itertools
import json
import unittest

from harness import cli, objects
from test_scheduling import having, running

WEB = {"labels": {"app": "web"}}


def budget(**spec):
    spec["selector"] = {"matchLabels": WEB["labels"]}
    return objects.resource("policy/v1", "PodDisruptionBudget", "web", spec=spec)


def drain(gpus, cluster, *targets, expect):
    dump = cli.tranche("inventory", "--gpus", *gpus.split()).stdout + cli.dump(cluster)
    arguments = ("plan", "--cluster", "-", "-o", "json", "--drain", *targets)
    done = cli.tranche(*arguments, stdin=dump, expect=[expect])
    return done.stderr if expect == 2 else json.loads(done.stdout)


def nodes_of(result):
    return {pod["name"]: pod.get("node") for pod in result["pods"]}


def errors(result):
    return [(f["code"], f["object"]) for f in result["findings"] if f["severity"] == "error"]


class Drain(unittest.TestCase):
    def test_pods_come_back_elsewhere_or_wait(self):
        pods = running("a", "gpu-0") + running("b", "gpu-1", priority=1)
        result = drain("2xl4:2", pods, "l4-1", expect=0)
        self.assertEqual(nodes_of(result), {"a": "l4-2", "b": "l4-2"})
        self.assertEqual({pod["drainedFrom"] for pod in result["pods"]}, {"l4-1"})
        self.assertEqual(having("Pending", drain("l4:2 l4", pods, "l4-1", expect=1)), ["a"])

    def test_one_gpu(self):
        pods = running("a", "gpu-0") + running("b", "gpu-1")
        a, b = drain("l4:3", pods, "l4-1/gpu-1", expect=0)["pods"]
        self.assertEqual(("drainedFrom" in a, b["devices"][0]["device"]), (False, "gpu-2"))

    def test_a_pod_without_an_owner_is_lost_and_a_daemon_set_s_stays(self):
        pods = running("a", "gpu-0", owner=None) + running("b", "gpu-1", owner="DaemonSet")
        result = drain("2xl4:2", pods, "l4-1", expect=1)
        self.assertEqual(nodes_of(result), {"b": "l4-1"})
        self.assertEqual(errors(result), [("drain-loses-pod", "Pod/default/a")])

    def test_a_budget_lets_one_pod_go_after_another_while_they_come_back(self):
        pods = [*running("a", "gpu-0", **WEB), *running("b", "gpu-1", **WEB)]
        drain("2xl4:2", [*pods, budget(maxUnavailable=1)], "l4-1", expect=0)
        result = drain("l4:2", [*pods, budget(maxUnavailable=1)], "l4-1", expect=1)
        self.assertEqual(nodes_of(result), {"a": None, "b": "l4-1"})
        self.assertEqual([code for code, _ in errors(result)], ["drain-blocked"])

    def test_each_names_the_nodes_that_a_drain_of_their_own_fails(self):
        pods = running("a", "gpu-0") + running("b", "gpu-1") + running("c", "gpu-0", node="l4-2")
        result = drain("l4:2 2xl4", pods, "each", expect=1)
        self.assertEqual(errors(result), [("cannot-lose-node", "Node/l4-1")])
        for node, status in ("l4-1", 1), ("l4-2", 0), ("l4-3", 0):
            drain("l4:2 2xl4", pods, node, expect=status)

    def test_each_may_move_pods_to_a_node_that_it_has_tried_before(self):
        # Every node has room for one more pod, and holds as many as there are other nodes.
        for nodes in 3, 18:
            pods = []
            for node, gpu in itertools.product(range(1, nodes + 1), range(nodes - 1)):
                pods += running(f"app-{node}-{gpu}", f"gpu-{gpu}", node=f"l4-{node}")
            self.assertEqual(errors(drain(f"{nodes}xl4:{nodes}", pods, "each", expect=0)), [])

    def test_an_unknown_node_or_gpu(self):
        self.assertIn("did you mean l4-1?", drain("l4", [], "l4-11", expect=2))
        self.assertIn('no GPU called "gpu-7"', drain("l4", [], "l4-1/gpu-7", expect=2))


if __name__ == "__main__":
    unittest.main()
