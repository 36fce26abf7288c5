"""The controller's frame: election, readiness, outages, its rights, metrics and shutdown."""

import re
import signal
import subprocess
import unittest

from harness import objects
from harness.api import ApiError
from harness.chart import SYSTEM
from harness.cli import program
from harness.control_plane import ControlPlane
from harness.controller import LEASE, NAME, Controller
from harness.environment import ROOT
from harness.prometheus import promtool, require_promtool

SHORT_LEASE, ENDLESS_LEASE = "--lease-duration=3", "--lease-duration=900"


def gpu_pool(name, **spec):
    return objects.resource("tranche.dev/v1alpha1", "GPUPool", name, spec=spec)


def gpu_pod(name):
    return objects.pod(name, containers=[objects.container(limits={"nvidia.com/gpu": "1"})])


class Lifecycle(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(ControlPlane())
        cls.controller = cls.enterClassContext(Controller(cls.plane))

    def tearDown(self):
        for replica in self.controller.replicas:
            replica.kill()
        self.plane.api.call("DELETE", f"/apis/coordination.k8s.io/v1/namespaces/{SYSTEM}/leases")
        self.plane.api.call("DELETE", "/apis/tranche.dev/v1alpha1/gpupools")

    def holder(self):
        return self.plane.api.get(LEASE)["spec"]["holderIdentity"].split("_")[0]

    def leader_and_standby(self, lease):
        first = self.controller.start(lease)
        first.wait("the Lease", first.leads)
        return first, self.controller.start(SHORT_LEASE)

    def converts(self):
        """None while the webhook cannot be reached."""
        try:
            return "resourceClaims" in self.plane.api.create(gpu_pod("p"), dry_run=True)["spec"]
        except ApiError as error:
            self.assertIn("failed calling webhook", str(error))
            return None

    def test_a_leader_that_stops_hands_over_without_waiting_out_its_lease(self):
        leader, standby = self.leader_and_standby(ENDLESS_LEASE)
        self.assertEqual((self.holder(), standby.leads()), (leader.name, False))
        self.assertEqual(leader.stop(), 0)
        standby.wait("the Lease", standby.leads)
        self.assertEqual(self.holder(), standby.name)

    def test_a_frozen_leader_is_replaced_and_steps_down_when_it_wakes(self):
        leader, standby = self.leader_and_standby(SHORT_LEASE)
        leader.process.send_signal(signal.SIGSTOP)
        standby.wait("the Lease", lambda: standby.logged("leading"))
        leader.process.send_signal(signal.SIGCONT)
        leader.wait("it to step down", lambda: leader.logged("no longer leading"))

    def test_an_outage_ends_the_term_but_forgets_nothing(self):
        self.plane.api.create(pool := gpu_pool("all", default=True, dra={"enable": True}))
        replica = self.controller.start(SHORT_LEASE)
        replica.wait("the Lease", replica.leads)
        self.plane.stop("kube-apiserver")
        try:
            replica.wait("it to step down", lambda: not replica.leads())
            self.assertEqual(replica.probe("/readyz")[0], 200)
            cached = replica.metrics().values("tranche_controller_cached_objects", kind="GPUPool")
            self.assertEqual(cached, [1])

            late = self.controller.start(SHORT_LEASE, ready=False)
            status, why = late.probe("/readyz")
            self.assertEqual((status, late.probe("/healthz")[0]), (503, 200))
            self.assertIn("not read yet: GPUPool", why)
        finally:
            self.plane.start_api_server()
        late.wait_until_ready()
        self.controller.leader()
        late.kill()
        self.assertEqual(replica.wait("an answer", lambda: {self.converts()} - {None}), {True})
        self.plane.api.patch(pool, {"spec": {"dra": {"enable": False}}})
        replica.wait("the edit to reach admission", lambda: self.converts() is False)

    def test_reviews_are_answered_until_the_delay_has_passed(self):
        replica = self.controller.start("--shutdown-delay=900")
        replica.wait("the webhook", lambda: self.converts() is False)
        replica.process.terminate()
        replica.wait("it to begin stopping", lambda: replica.logged("stopping"))
        self.assertEqual([self.converts() for _ in range(3)], [False] * 3)
        self.assertEqual(replica.stop(), 0)  # A second signal cuts the delay short.

    def test_only_pods_that_may_want_devices_are_cached(self):
        claim = [{"name": "gpu", "resourceClaimName": "absent"}]
        self.plane.api.create(objects.pod("plain"))
        card = objects.container(limits={"example.com/card": "1"})
        self.plane.api.create(objects.pod("extended", containers=[card]))
        self.plane.api.create(objects.pod("claims", resourceClaims=claim))
        self.addCleanup(self.plane.api.call, "DELETE", "/api/v1/namespaces/default/pods")
        metrics = self.controller.start().metrics()
        self.assertEqual(metrics.values("tranche_controller_cached_objects", kind="Pod"), [2])

    def test_the_metrics_are_well_formed_and_documented(self):
        require_promtool()
        budget = {"namespace": "lab", "limits": {"devices": 1}}
        self.plane.api.create(gpu_pool("budgeted", budgets=[budget]))
        replica = self.controller.start()
        replica.wait("the webhook", lambda: self.converts() is False)
        for name in "reconciles_total", "budget_used", "idle_pods":
            metric = f"tranche_controller_{name}"
            replica.wait(metric, lambda metric=metric: replica.metrics().values(metric))
        text = replica.metrics().text
        promtool("check", "metrics", stdin=text)

        def names_in(path):
            return set(re.findall(r"tranche_controller_\w+", (ROOT / path).read_text()))

        served = set(re.findall(r"^# TYPE (\w+)", text, re.M))
        self.assertEqual(served, names_in("docs/operate/metrics.md"))
        self.assertLess(names_in("deploy/chart/files/controller-alerts.yaml"), served)

    def test_its_writes_are_held_to_what_it_needs(self):
        def refusal(write, *args):
            try:
                write(*args)
            except ApiError as error:
                return str(error)
            return ""

        own = self.controller.api
        dry_class = objects.device_class("mine"), True
        self.plane.wait("the policy", lambda: "of pools" in refusal(own.create, *dry_class))
        self.assertIn("dry run", refusal(own.create, objects.resource_slice("birch", [])))
        pod = self.plane.api.create(objects.pod("victim"))
        self.addCleanup(self.plane.api.delete, pod)
        self.assertIn("spec", refusal(own.patch, pod, {"spec": {"activeDeadlineSeconds": 1}}))
        self.assertEqual(refusal(own.patch, pod, {"metadata": {"annotations": {"a": "b"}}}), "")
        secret = objects.resource("v1", "Secret", "other")
        secret["metadata"]["namespace"] = SYSTEM
        self.assertIn("its certificate", refusal(own.create, secret))
        self.assertIn("forbidden", refusal(own.get, secret))

    def test_bad_flags_and_logins_end_it_at_once(self):
        for flag, status, cause in (
            ("--lease-duration=0", 2, "--lease-duration"),
            ("--namespace=No.Good", 2, "--namespace"),
            (f"--kubeconfig={self.plane.folder}/absent", 1, "absent"),
        ):
            done = subprocess.run([program(NAME), flag], capture_output=True, text=True, timeout=60)
            self.assertEqual(done.returncode, status)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
