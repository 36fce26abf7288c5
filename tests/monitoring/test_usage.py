"""`tranche usage`, asking a real Prometheus about a past whose figures are known."""

import csv
import functools
import json
import unittest

from harness.history import DAY, HOUR, SERVICE, Pod, Prometheus, at, recorded, series, usage

END = 16 * DAY
OUTAGE = 5 * DAY, 5 * DAY + 3 * HOUR
H100 = "NVIDIA H100 80GB HBM3"
FORMULA = '=HYPERLINK("x"),\x1b[2J'
PODS = [
    Pod("prod", "web", 0, END, gpus=0.25, gib=6, gib_used=3, pool="small", labels={"team": "web"}),
    Pod("lab", "train", DAY, 3 * DAY, 2, 160, 1.5, 100, "big", H100, {"team": "vision"}),
    # The same name again on the same day, for another team.
    Pod("lab", "job", 8 * DAY, 8 * DAY + 2 * HOUR, pool="small", labels={"team": "web"}),
    Pod("lab", "job", 8 * DAY + 3 * HOUR, 8 * DAY + 9 * HOUR, labels={"team": "vision"}),
    Pod("007", "mig", 9 * DAY, 10 * DAY, 0.125, 10, None, 5, "big", H100),
    Pod(FORMULA, "odd", 12 * DAY, 12 * DAY + HOUR, labels={"example.com/team": "a"}),
]
WHOLE = "--since", at(0), "--until", at(END)
WEB_HOURS = (END - 3 * HOUR) / HOUR

server = None


def setUpModule():
    global server
    # More than the 11,000 points that one query may ask for, and some on the bounds of every day.
    times = [t for t in range(0, END + 1, 120) if not OUTAGE[0] < t <= OUTAGE[1]]
    samples = recorded(PODS, times)
    silent = series("tranche:node:silent_seconds", node="birch")
    samples[silent] = {11 * DAY + seconds: seconds for seconds in range(240, HOUR + 1, 120)}
    server = Prometheus(samples)
    unittest.addModuleCleanup(server.close)


def run(*args, **options):
    return usage({SERVICE: server.port}, *args, **options)


@functools.cache
def account(*args):
    return json.loads(run(*args, "-o", "json").stdout)


def column(result, name="gpuHoursReserved"):
    return {group["name"]: group[name] for group in result["groups"]}


class Figures(unittest.TestCase):
    def test_by_namespace(self):
        result = account(*WHOLE)
        self.assertEqual(column(result), {"lab": 104, "prod": WEB_HOURS / 4, "007": 3, FORMULA: 1})
        self.assertEqual(
            result["groups"][0],
            {
                "name": "lab",
                "gpuHoursReserved": 2 * 48 + 8,
                "gpuHoursUsed": 1.5 * 48 + 0.5 * 8,
                "gpuHoursUnmeasured": 0,
                "gibHoursReserved": 160 * 48 + 24 * 8,
                "gibHoursUsed": 100 * 48 + 12 * 8,
                "cost": None,
            },
        )
        self.assertEqual(result["total"]["gpuHoursReserved"], 108 + WEB_HOURS / 4)

    def test_by_pool(self):
        expected = {"big": 99, "small": WEB_HOURS / 4 + 2, None: 7}
        self.assertEqual(column(account(*WHOLE, "--by", "pool")), expected)

    def test_by_label(self):
        result = account(*WHOLE, "--by", "label=team")
        self.assertEqual(column(result), {"vision": 102, "web": WEB_HOURS / 4 + 2, None: 4})
        self.assertEqual(result["total"], account(*WHOLE)["total"])

    def test_a_label_is_matched_by_its_exact_key(self):
        day = "--since", at(12 * DAY), "--until", at(13 * DAY)
        self.assertEqual(column(account(*day, "--by=label=example.com/team")), {None: 6, "a": 1})
        notes = account(*day, "--by=label=example-com/team")["notes"]
        self.assertEqual(notes, ["No pod had the label example-com/team."])

    def test_two_periods_add_up_to_both(self):
        middle = at(2 * DAY + 4321)
        parts = ("--since", at(0), "--until", middle), ("--since", middle, "--until", at(END))
        first, second = (column(account(*part))["lab"] for part in parts)
        self.assertAlmostEqual(first, 2 * (DAY + 4321) / HOUR, delta=0.001)
        self.assertAlmostEqual(first + second, 104, delta=0.1)

    def test_use_on_mig_is_unknown_and_not_zero(self):
        result = account(*WHOLE)
        self.assertIsNone(column(result, "gpuHoursUsed")["007"])
        self.assertEqual(column(result, "gibHoursUsed")["007"], 120)

    def test_a_model_has_its_own_price(self):
        costs = column(account(*WHOLE, "--price", "0.5", "h100=4"), "cost")
        self.assertEqual(costs, {"lab": 388, "prod": WEB_HOURS / 8, "007": 12, FORMULA: 0.5})

    def test_a_gpu_without_a_price_is_not_free(self):
        result = account(*WHOLE, "--price", "nvidia l4=2", "--price", "h10O=4")
        self.assertEqual([column(result, "cost")[n] for n in ("lab", FORMULA)], [None, 2])
        self.assertIsNone(result["total"]["cost"])
        self.assertIn(
            f"There is no --price for {H100}, so some costs are unknown.", result["notes"]
        )
        self.assertIn("No pod held a GPU that --price calls h10O.", result["notes"])

    def test_gaps_are_stated(self):
        result = account("--since", "2024-01-01", "--until", at(END + DAY))
        self.assertEqual(
            result["gaps"],
            [
                {"from": "2024-01-01T00:00:00Z", "to": at(-120), "node": None},
                {"from": at(OUTAGE[0]), "to": at(OUTAGE[1]), "node": None},
                {"from": at(END), "to": at(END + DAY), "node": None},
                {"from": at(11 * DAY), "to": at(11 * DAY + HOUR), "node": "birch"},
            ],
        )
        self.assertEqual(column(result), column(account(*WHOLE)))


class Formats(unittest.TestCase):
    def test_text(self):
        self.assertEqual(
            run(*WHOLE, "--price=2").stdout,
            r"""2024-03-01T00:00:00Z to 2024-03-17T00:00:00Z (16d), from monitoring/prometheus:9090

NAMESPACE                GPU-HOURS     USED  GIB-HOURS     USED    COST
lab                         104.00    76.00    7872.00  4896.00  208.00
prod                         95.25   190.50    2286.00  1143.00  190.50
007                           3.00  unknown     240.00   120.00    6.00
=HYPERLINK("x"),\x1b[2J       1.00     0.50      24.00    12.00    2.00
(total)                     203.25  ≥267.00   10422.00  6171.00  406.50

Nothing was recorded from 2024-03-06T00:00:00Z to 2024-03-06T03:00:00Z (3h).
Node birch did not report from 2024-03-12T00:00:00Z to 2024-03-12T01:00:00Z (1h).
What pods held during a gap is not counted.
The use of 3.00 reserved GPU-hours is unknown, as it always is on MIG instances.
""",
        )

    def test_names_stay_text_in_a_spreadsheet(self):
        done = run(*WHOLE, "-o", "csv")
        rows = list(csv.DictReader(done.stdout.splitlines()))
        names = ["lab", "prod", "'007", '\'=HYPERLINK("x"),\\x1b[2J']
        self.assertEqual([row["namespace"] for row in rows], names)
        self.assertEqual([row["gpuHoursUsed"] for row in rows][::2], ["76.000000", ""])
        self.assertIn("Nothing was recorded from", done.stderr)


class Finding(unittest.TestCase):
    def refusal(self, services, *args):
        done = usage(services, *args, expect=[2])
        self.assertEqual(done.stdout, "")
        return done.stderr

    def test_passes_over_what_is_only_named_after_prometheus(self):
        services = {
            "a/prometheus-node-exporter:9100": server.port,
            "b/cockpit:9090": server.port,
            "c/prometheus:9090": "Error from server (ServiceUnavailable): no endpoints",
            "d/prometheus-operated:9090": server.port,
            "d/stack-prometheus-server:80": server.port,
        }
        printed = usage(services, *WHOLE, "-o", "json").stdout
        self.assertEqual(json.loads(printed)["prometheus"], "d/stack-prometheus-server:80")

    def test_does_not_choose_between_two_namespaces(self):
        services = {"a/prometheus:9090": server.port, SERVICE: server.port}
        self.assertIn("choose one with --prometheus", self.refusal(services, *WHOLE))
        self.assertIn(f"from {SERVICE}", usage(services, *WHOLE, "--prometheus", SERVICE).stdout)

    def test_an_absent_prometheus_gets_its_cause(self):
        for services, args, cause in [
            ({}, [], "no Service of the cluster looks like one; name one with --prometheus"),
            ({}, ["--prometheus", SERVICE], 'services "prometheus" not found'),
            ({SERVICE: "<html>"}, [], "its answer is not that of a Prometheus"),
            ({SERVICE: "Error from server (Forbidden): no"}, [], "`get` on services/proxy"),
            ({SERVICE: server.port}, [], "it does not scrape Tranche's node daemons"),
        ]:
            self.assertIn(cause, self.refusal(services, "--since=1h", *args))

    def test_a_bad_question_is_refused_before_anything_is_asked(self):
        for args, cause in [
            (["--since=2999-01-01"], "is not in the past"),
            (["--since=1d", "--until=2d"], "--until 2d is not later than --since 1d"),
            (["--since=1d", "--by=node"], "is not one of namespace, pool, label=KEY"),
            (["--since=1d", '--by=label=a"} or up{a="'], "is not the key of a label"),
            (["--since=1d", "--price=h100=-1"], "is not a price"),
            (["--since=1d", "--prometheus=a/../secrets:1"], "is not NAMESPACE/SERVICE:PORT"),
            (["--since=1d", "--prometheus=a/b:1?x"], "is not NAMESPACE/SERVICE:PORT"),
            ([], "--since is required"),
        ]:
            self.assertIn(cause, self.refusal({}, *args))


if __name__ == "__main__":
    unittest.main()
