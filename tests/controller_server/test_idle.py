"""Idle pods are told, and evicted for pods that wait. The tests write what a node would."""

import time
import unittest

from harness import objects
from scheduling_case import SchedulingCase, name_of


class Idle(SchedulingCase):
    controller_flags = (*SchedulingCase.controller_flags, "--idle-after=30m", "--idle-action=evict")

    def report(self, pod, idle, age=0):
        """That the pod has been idle for so many seconds, as of `age` seconds ago."""
        claims = self.api.list(objects.DRA, "ResourceClaim")
        uid = self.pods()[pod]["metadata"]["uid"]
        (claim,) = [c for c in claims if c["metadata"]["ownerReferences"][0]["uid"] == uid]
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))
        entries = objects.with_use(claim, when, idleSeconds=idle)["status"]["devices"]
        claim |= {"apiVersion": objects.DRA, "kind": "ResourceClaim"}
        self.api.patch(claim, {"status": {"devices": entries}}, "status")

    def counted(self, metric, **labels):
        scrape = self.controller.leader().metrics()
        return sum(scrape.values(f"tranche_controller_{metric}", **labels))

    def test_a_pod_is_told_and_stays_until_one_waits_that_can_then_start(self):
        self.add_nodes("l4:3")
        self.start(*(self.pod(name, "whole") for name in ("idle", "pausing", "unheard-of")))
        self.report("pausing", idle=1799)
        self.report("unheard-of", idle=7200, age=3600)
        self.report("idle", idle=1800)
        self.assertEqual(self.told("GPUIdle"), ["idle"])
        self.wait("the count", lambda: self.counted("idle_pods", namespace=self.name) == 1)
        self.consider(self.pod("too-large", "eight"))
        self.assertEqual(self.evicted(), [])

        self.api.create(self.pod("waiting", "whole"))
        self.assertEqual(self.told("GPUIdleEvicted"), ["idle"])
        self.end("idle")
        self.wait_until_bound("waiting")
        self.wait("the count to go", lambda: self.counted("idle_pods") == 0)
        self.assertGreater(self.counted("idle_pods_evicted_total"), 0)

    def test_the_replacement_of_an_idle_pod_evicts_no_other(self):
        self.add_nodes("l4:2")
        self.deploy("a", "whole")
        self.deploy("b", "whole")
        first, second = sorted(self.bound())
        waiting = self.api.create(self.pod("waiting", "whole"))
        self.report(first, idle=3600)
        self.assertEqual(self.told("GPUIdleEvicted"), [first])
        self.end(first)
        self.wait_until_bound(name_of(waiting))

        self.report(second, idle=3600)
        self.wait("its Event", lambda: self.events(second, "GPUIdle"))
        self.wait("the replacement", lambda: len(self.pods()) == 3)
        (replacement,) = self.pods().keys() - self.bound()
        self.let_the_leader_decide(self.pod(replacement, "whole"))
        self.assertEqual(self.evicted(), [])


if __name__ == "__main__":
    unittest.main()
