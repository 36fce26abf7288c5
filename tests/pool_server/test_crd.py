"""The CRD on a real API server and pool::admitPool accept and default the same pools alike."""

import copy
import json
import os
import subprocess
import unittest
from pathlib import Path

import yaml
from harness import chart
from harness.api import ApiError
from harness.control_plane import ControlPlane

ROOT = Path(__file__).resolve().parents[2]
DEFAULTS = {"default": False, "dra": {"enable": False, "resourceClaimTemplateName": ""}}
FULL = {
    "nodeSelector": {
        "matchLabels": {"gpu": "l4"},
        "matchExpressions": [{"key": "example.com/zone", "operator": "In", "values": ["a"]}],
    },
    "default": True,
    "sharing": {"mode": "replicas", "replicas": 4, "memoryOvercommitPercent": 150, "mps": True,
                "onExceed": "evict", "limiter": False},
    "mig": {"mode": "dynamic", "profiles": ["1g.10gb+me"]},
    "scheduling": {"placement": "none", "preemption": False, "defragment": True},
    "idle": {"after": "1d12h30m", "action": "evict"},
    "dra": {"enable": True, "resourceClaimTemplateName": "one.gpu"},
    "budgets": [{"namespace": "a", "limits": {"memory": "48Gi", "compute": "200", "devices": 4}}],
}  # fmt: skip
# Each of these is tried in each place of FULL.
ODD_VALUES = [None, True, -1, 0, 1, 1.5, 99, 100, 10000, 10001, 2**32, "", "a", "A_b", "a.b", "-a",
              "a/b", "a/b/c", "a b", "a\n", "a" * 63, "a" * 64, "a" * 254, "7", "-7", " 7", "1Gb",
              "Exists", "NotIn", "Gt", "exclusive", "unlimited", "Memory", [], [None], {},
              {"unknown": 1}, "45s", "1.5h", "1m1h", "1234567s"]  # fmt: skip


def pool(spec, name="case"):
    metadata = {"name": name}
    return {"apiVersion": "tranche.dev/v1alpha1", "kind": "GPUPool", "metadata": metadata,
            "spec": spec}  # fmt: skip


def variants(value):
    """`value` with one part replaced, for every part and every odd value."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: each for other, each in value.items() if other != key}
            yield from ({**value, key: variant} for variant in variants(part))
    elif isinstance(value, list):
        yield from ([variant] for variant in variants(value[0]))


def lists_of(count):
    """By its limit, a spec for each list or mapping, with `count(limit)` entries."""

    def names(limit):
        return [f"n{i}" for i in range(count(limit))]

    exists = [{"key": name, "operator": "Exists"} for name in names(32)]
    among = [{"key": "a", "operator": "In", "values": names(1000)}]
    return [
        {"nodeSelector": {"matchLabels": dict.fromkeys(names(32), "a")}},
        {"nodeSelector": {"matchExpressions": exists}},
        {"nodeSelector": {"matchExpressions": among}},
        {"mig": {"profiles": ["1g.5gb"] * count(64)}},
        {"budgets": [{"namespace": name} for name in names(1000)]},
    ]


def comparable(spec):
    """Without what is empty, and with limits as digits: the server keeps both as they were sent."""
    spec = copy.deepcopy(spec)
    for budget in spec.get("budgets", []):
        limits = budget.get("limits", {}).items()
        budget["limits"] = {key: str(each).replace("k", "000") for key, each in limits}

    def pruned(value):
        if isinstance(value, list):
            return [pruned(each) for each in value]
        if not isinstance(value, dict):
            return value
        members = {key: pruned(each) for key, each in value.items()}
        return {key: each for key, each in members.items() if each not in ({}, [])}

    return pruned(spec)


def render_crd(*settings):
    return [each for each in chart.render(*settings) if each["kind"] == "CustomResourceDefinition"]


class Crd(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(ControlPlane())
        (cls.crd,) = render_crd()
        cls.plane.api.create(cls.crd)
        cls.plane.wait("the CRD", lambda: not isinstance(cls.on_server(pool({})), str))

    @classmethod
    def on_server(cls, sent):
        try:
            return cls.plane.api.create(sent, dry_run=True)
        except ApiError as error:
            return str(error)

    def agreed(self, pools, compare=True):
        """For each pool its spec as stored, or None if it is refused."""
        program = Path(os.environ["TRANCHE_BIN"]) / "admit_pools"
        text = "\n---\n".join(map(json.dumps, pools))
        lines = subprocess.check_output([program], input=text, text=True).splitlines()
        specs = []
        for sent, line in zip(pools, lines, strict=True):
            ours, theirs = json.loads(line), self.on_server(sent)
            refused = isinstance(theirs, str)
            with self.subTest(pool=json.dumps(sent)[:300]):
                self.assertEqual(isinstance(ours, str), refused, theirs if refused else ours)
                if compare and not refused:
                    self.assertEqual(comparable(ours["spec"]), comparable(theirs["spec"]))
            specs.append(None if refused else theirs["spec"])
        return specs

    def check(self, accepted, refused, compare=True):
        self.assertNotIn(None, self.agreed(accepted, compare))
        self.assertEqual(self.agreed(refused), [None] * len(refused))

    def test_defaults(self):
        bare = pool({})
        del bare["spec"]
        self.assertEqual(self.agreed([bare, pool({}), pool(FULL)]), [DEFAULTS, DEFAULTS, FULL])

    def test_a_pool_that_0_1_0_stored_keeps_the_settings_that_it_had(self):
        api = self.plane.api
        command = [self.plane.bin / "helm", "template", "-s", "templates/gpupool-crd.yaml"]
        command.append(ROOT / "tests/upgrade/0.1.0/tranche-0.1.0.tgz")

        def define_as(crd, fills_in):
            api.patch(self.crd, {"spec": {"versions": crd["spec"]["versions"]}})
            self.plane.wait("it", lambda: ("mig" in self.on_server(pool({}))["spec"]) == fills_in)

        define_as(yaml.safe_load(subprocess.check_output(command)), True)
        specs = None, {"budgets": []}, {"sharing": None}, {"sharing": {"mps": False}, "mig": {}}
        stored = [api.create(pool(spec, f"old-{index}")) for index, spec in enumerate(specs)]
        define_as(self.crd, False)
        sharing = {"mode": "memory", "replicas": 8, "memoryOvercommitPercent": 100}
        for each in stored:
            spec = api.get(each)["spec"]
            self.assertEqual(spec["sharing"], {**sharing, "mps": False, "onExceed": "report"})
            self.assertEqual(spec["mig"], {"mode": "static", "profiles": []})
            self.assertNotIn("scheduling", spec)

    def test_odd_values_in_every_field(self):
        sent = [pool({key: each}) for key, part in FULL.items() for each in variants(part)]
        specs = self.agreed(sent + [pool(each) for each in ODD_VALUES])
        self.assertGreater(specs.count(None), 500)
        self.assertGreater(len(specs) - specs.count(None), 100)

    def test_names(self):
        self.check(
            [pool({}, name) for name in ("a", "0", "eu.l4", "a" * 63)],
            [pool({}, name) for name in ("", "A", "a_b", "a.", "a'b", "a" * 64)],
        )

    def test_label_keys(self):
        def keyed(*keys):
            return [pool({"nodeSelector": {"matchLabels": {key: "a"}}}) for key in keys]

        self.check(keyed("A_b", "a.b/" + "c" * 63), keyed("", "a b", "/a", "A/b", "c" * 64))

    def test_lengths_of_lists(self):
        self.check(
            [pool(spec) for spec in lists_of(lambda limit: limit)],
            [pool(spec) for spec in lists_of(lambda limit: limit + 1)],
        )

    def test_budgets(self):
        def limited(*amounts):
            return [
                pool({"budgets": [{"namespace": "a", "limits": {"memory": each}}]})
                for each in amounts
            ]

        twice = pool({"budgets": [{"namespace": "a"}, {"namespace": "a"}]})
        self.check(
            limited("1.5Gi", ".5", "5.", "+1", "500m", "1e9", "1E", "1" * 32),
            [twice, *limited("Gi", ".", "1e999999999", "1K", "1 Gi", "-0", "1" * 33)],
            compare=False,  # the reader gives each amount in its canonical form
        )

    def test_the_examples(self):
        examples = yaml.safe_load_all((ROOT / "examples/pools.yaml").read_text())
        pools = [each for each in examples if each["kind"] == "GPUPool"]
        self.assertTrue(pools)
        self.check(pools, [])

    def test_the_chart_keeps_it_and_can_leave_it_out(self):
        self.assertEqual(self.crd["metadata"]["annotations"]["helm.sh/resource-policy"], "keep")
        self.assertEqual(render_crd("crds.create=false"), [])


if __name__ == "__main__":
    unittest.main()
