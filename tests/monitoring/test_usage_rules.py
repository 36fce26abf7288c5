"""The recording rules behind `tranche usage`, run by promtool on what the daemons would serve."""

import tempfile
import unittest
from pathlib import Path

import yaml
from harness import chart
from harness.prometheus import promtool, require_promtool

POD = 'node="n",device="gpu-0",namespace="lab",pod="a"'
LEVELS = {
    "gpus_reserved": ("tranche_pod_gpus_reserved", 0.25),
    "gpus_used": ("tranche_pod_utilization_ratio", 0.5),
    "memory_reserved_bytes": ("tranche_pod_memory_requested_bytes", 600),
    "memory_used_bytes": ("tranche_pod_memory_used_bytes", 300),
}
SILENT = "tranche:node:silent_seconds"
UNMEASURED = "tranche:namespace:gpus_unmeasured"


def drawn(value, timeline):
    """A timeline has a character for each 30 s, which is # while the series is served."""
    steps = zip(timeline + ".", "." + timeline, strict=True)
    return " ".join(
        str(value) if now == "#" else "stale" if before == "#" else "_" for now, before in steps
    )


def daemon(name, serving, pod, pool="p", without=(), target=None):
    """The series of one daemon on node n. It is a scrape target for as long as it serves."""
    own = f'instance="{name}"'
    series = {
        f'up{{node="n",{own}}}': drawn(1, target or serving),
        f'tranche_node_pool_info{{node="n",pool="{pool}",{own}}}': drawn(1, serving),
    }
    for measure, (metric, value) in LEVELS.items():
        more = f',pool="{pool}",product="L4"' if measure == "gpus_reserved" else ""
        if measure not in without:
            series[f"{metric}{{{POD},{own}{more}}}"] = drawn(value, pod)
    return series


def counted(evaluations, measures=LEVELS):
    """That each measure adds up to so many evaluations of the pod, at both levels."""
    return {
        f'sum(sum_over_time(tranche:{level}:{measure}{{product="L4"}}[1h]))': evaluations * value
        for level in ("pod", "namespace")
        for measure, (_, value) in LEVELS.items()
        if measure in measures
    }


class Rules(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        require_promtool()
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        objects = chart.render("monitoring.rules.create=true")
        (rule,) = (obj for obj in objects if obj["kind"] == "PrometheusRule")
        (cls.folder / "rules.yaml").write_text(yaml.safe_dump(rule["spec"]))

    def check(self, series, expected):
        """None expects no answer."""
        queries = [
            {
                "expr": query,
                "eval_time": "20m",
                "exp_samples": [] if value is None else [{"labels": "{}", "value": value}],
            }
            for query, value in expected.items()
        ]
        inputs = [{"series": name, "values": values} for name, values in series.items()]
        case = {"interval": "30s", "input_series": inputs, "promql_expr_test": queries}
        suite = {"rule_files": ["rules.yaml"], "evaluation_interval": "30s", "tests": [case]}
        (self.folder / "suite.yaml").write_text(yaml.safe_dump(suite))
        promtool("test", "rules", self.folder / "suite.yaml")

    def test_a_pod_counts_while_it_lives(self):
        nothing = {f"sum(count_over_time({name}[1h]))": None for name in (SILENT, UNMEASURED)}
        self.check(daemon("a", "#" * 41, "..#####"), counted(5) | nothing)

    def test_two_daemons_count_a_pod_once_even_if_they_differ_on_the_pool(self):
        old = daemon("old", "######", "######")
        new = daemon("new", "..##########", "..########", pool="q")
        self.check(old | new, counted(10))

    def test_a_restart_loses_nothing(self):
        old = daemon("old", "###", "###")
        new = daemon("new", "......" + "#" * 35, "......####")
        self.check(old | new, counted(10) | {f"sum(count_over_time({SILENT}[1h]))": None})

    def test_a_pod_that_ended_before_a_restart_stays_ended(self):
        self.check(daemon("a", "####..####", "###"), counted(3))

    def test_a_long_silence_is_a_gap_after_two_minutes(self):
        timeline = "##" + "." * 10 + "##"
        series = daemon("a", timeline + "#" * 30, timeline, target="#" * 41)
        longest = {f"max(max_over_time({SILENT}[1h]))": 11 * 30}
        self.check(series, counted(2 + 4 + 2) | longest)

    def test_a_node_that_has_left_is_not_missed(self):
        heartbeats = {"count_over_time(tranche:cluster:nodes_counted[1h])": 3 + 4}
        silent = {f"sum(count_over_time({SILENT}[1h]))": None}
        self.check(daemon("a", "###", "###"), counted(3 + 4) | silent | heartbeats)

    def test_use_that_nvml_does_not_give_is_unmeasured(self):
        series = daemon("a", "#" * 41, "####", without=["gpus_used"])
        expected = {
            f"sum(sum_over_time({UNMEASURED}[1h]))": 4 * 0.25,
            "sum(count_over_time(tranche:namespace:gpus_used[1h]))": None,
        }
        self.check(series, counted(4, LEVELS.keys() - {"gpus_used"}) | expected)


if __name__ == "__main__":
    unittest.main()
