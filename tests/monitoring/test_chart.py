"""What the chart ships for Prometheus and Grafana, as promtool sees it."""

import json
import tempfile
import unittest
from pathlib import Path

import yaml
from harness import chart
from harness.prometheus import promtool, require_promtool

PARTS = [f"monitoring.{part}.create=true" for part in ("podMonitor", "rules", "dashboard")]
CLAIM = 'node="n",device="gpu-0",namespace="lab",claim="a"'
LEADER = 'tranche_controller_leader{pod="a"}'
EXPIRY = "tranche_controller_certificate_expiry_timestamp_seconds"

# For each alert: series, the values with which it is silent, and those with which it fires.
ALERTS = [
    ("GPUUnhealthy", 'tranche_gpu_healthy{node="n",uuid="u"}', "1x30", "0x30"),
    ("ClaimOverMemory", f"tranche_claim_memory_exceeded{{{CLAIM}}}", "0x29 1", "1x30"),
    ("EvictionFailing", 'tranche_node_eviction_errors_total{node="n"}', "0 1x29", "0+1x30"),
    ("UnattributedMemory", 'tranche_gpu_memory_unattributed_bytes{node="n"}', "5x30", "30x30"),
    ("OperationsFailing", 'tranche_node_operation_errors_total{node="n"}', "0 9x29", "0+1x30"),
    ("SamplingFailing", 'tranche_node_sample_errors_total{node="n"}', "3x30", "0+1x30"),
    ("SamplingFailing", 'tranche_node_last_sample_timestamp_seconds{node="n"}', "0+60x30", "0x30"),
    ("ControllerHasNoLeader", LEADER, "1x27 0x2", "0x30"),
    ("ControllerFailing", 'tranche_controller_reconciles_total{result="error"}', "3x30", "0+1x30"),
    ("ControllerFailing", 'tranche_controller_read_failures_total{kind="Pod"}', "3x30", "0+1x30"),
    ("CertificateExpiring", EXPIRY, "900000x30", "500000x30"),
    ("GPUIdle", 'tranche_controller_idle_pods{pool="p",namespace="n"}', "0x30", "2x30"),
]


def render(*values):
    """The chart's objects, by kind."""
    return {obj["kind"]: obj for obj in chart.render(*values)}


class Monitoring(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        require_promtool()
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.chart = render(*PARTS, "monitoring.labels.release=metrics", "sharing.onExceed=evict")

    def write(self, name, content):
        (self.folder / name).write_text(yaml.safe_dump(content))
        return self.folder / name

    def test_by_default_nothing_needs_the_operators_crds(self):
        self.assertFalse({"PodMonitor", "PrometheusRule"} & render().keys())

    def test_both_daemons_are_told_of_scheduling_that_is_not_the_default(self):
        for value, flag in (
            ("scheduling.placement=none", "--placement=none"),
            ("scheduling.preemption=false", "--preemption=false"),
            ("scheduling.defragment=true", "--defragment"),
            ("idle.after=1h30m", "--idle-after=1h30m"),
            ("idle.action=evict", "--idle-action=evict"),
        ):
            self.assertNotIn(flag, json.dumps(self.chart))
            self.assertEqual(json.dumps(chart.render(value)).count(flag), 2)

    def test_without_the_controller_nothing_may_evict_unasked(self):
        def text(*values):
            return json.dumps(chart.render("controller.enabled=false", *values))

        self.assertNotIn("pods/eviction", text())
        self.assertIn("pods/eviction", text("sharing.onExceed=evict"))

    def test_both_daemons_are_told_when_the_limiter_is_off(self):
        def told(*values):
            return json.dumps(chart.render(*values)).count("--limiter=false")

        self.assertEqual(told(), 0)
        self.assertEqual(told("sharing.limiter=false"), 2)
        self.assertEqual(told(r"simulate.gpus=l4\,limiter=false"), 2)

    def test_without_the_controller_nothing_is_left_of_it(self):
        text = json.dumps(chart.render("controller.enabled=false", *PARTS))
        self.assertNotIn("tranche-controller", text)
        self.assertNotIn("WebhookConfiguration", text)
        self.assertIn('"--placement=none", "--preemption=false"', text)

    def test_all_three_can_be_selected(self):
        for kind in ("PodMonitor", "PrometheusRule", "ConfigMap"):
            self.assertEqual(self.chart[kind]["metadata"]["labels"]["release"], "metrics")

    def test_each_alert_fires_for_its_cause_alone(self):
        spec = self.chart["PrometheusRule"]["spec"]
        rules = self.write("rules.yaml", spec)
        promtool("check", "rules", rules)
        shipped = {rule.get("alert") for group in spec["groups"] for rule in group["rules"]} - {
            None
        }
        self.assertEqual(shipped, {f"Tranche{alert}" for alert, *_ in ALERTS})

        def case(series, values, firing):
            given = {'tranche_gpu_memory_bytes{node="n"}': "100x30", LEADER: "1x30", series: values}
            query = {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "30m",
                "exp_samples": [{"labels": f'{{alertname="{a}"}}', "value": 1} for a in firing],
            }
            inputs = [{"series": name, "values": samples} for name, samples in given.items()]
            return {"interval": "1m", "input_series": inputs, "promql_expr_test": [query]}

        tests = [case(series, silent, []) for _, series, silent, _ in ALERTS]
        tests += [case(series, loud, [f"Tranche{alert}"]) for alert, series, _, loud in ALERTS]
        suite = {"rule_files": [str(rules)], "tests": tests}
        promtool("test", "rules", self.write("suite.yaml", suite))

    def test_the_dashboards_queries_are_promql(self):
        dashboard = json.loads(self.chart["ConfigMap"]["data"]["tranche.json"])
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
        self.assertTrue(queries)
        rules = [{"record": f"query:{n}", "expr": query} for n, query in enumerate(queries)]
        groups = {"groups": [{"name": "dashboard", "rules": rules}]}
        promtool("check", "rules", self.write("queries.yaml", groups))


if __name__ == "__main__":
    unittest.main()
