"""The page of `tranche usage -o html`, as a browser shows it."""

import tempfile
import unittest
from pathlib import Path

from browser import Browser
from harness.history import HOUR, SERVICE, Pod, Prometheus, at, recorded, usage

HOSTILE = """</script><img src=x onerror="document.title='x'">"""
PODS = [
    Pod(HOSTILE, "a", 0, 20 * HOUR, gpus=3, busy=1),
    *(Pod(f"team-{n}", "a", 0, 5 * HOUR, gpus=0.1, busy=None) for n in range(10)),
]


class UsagePage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        times = [t for t in range(0, 24 * HOUR + 1, 120) if not 10 * HOUR < t <= 12.5 * HOUR]
        cls.server = Prometheus(recorded(PODS, times))
        cls.addClassCleanup(cls.server.close)
        cls.page = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "usage.html"

    def open(self, since, until, **options):
        period = "--since", at(since * HOUR), "--until", at(until * HOUR)
        self.page.write_text(usage({SERVICE: self.server.port}, *period, "-o", "html").stdout)
        self.browser.open(self.page, **options)

    def tearDown(self):
        """No script failed, the policy blocked nothing, and only the page itself was loaded."""
        self.browser.settle()
        self.assertEqual(self.browser.reported("Runtime.exceptionThrown"), [])
        self.assertEqual(self.browser.reported("Log.entryAdded"), [])
        self.assertEqual(len(self.browser.reported("Network.requestWillBeSent")), 1)

    def test_draws_each_bar_to_scale_and_marks_the_gap(self):
        self.open(0, 24)
        chart = "#charts .card:nth-child(2)"
        self.assertEqual(self.browser.texts(f"{chart} .level"), list("01234"))
        held = "[...e.querySelectorAll('span')].reduce((sum, part) => sum + part.offsetHeight, 0)"
        gpus = [round(pixels / 25) / 2 for pixels in self.browser.each(f"{chart} .bar", held)]
        self.assertEqual(gpus, [4] * 5 + [3] * 13 + [0] * 4)
        width = "Math.round(240 * e.offsetWidth / e.parentNode.offsetWidth) / 10"
        self.assertEqual(self.browser.each(f"{chart} .plot .unrecorded", width), [2.5])
        self.assertIn("3 others", self.browser.texts(f"{chart} .chip"))

    def test_lists_every_group_with_its_name_as_text(self):
        self.open(0, 24, scheme="dark", width=400)
        rows = self.browser.each("tbody tr", "[...e.children].map((cell) => cell.textContent)")
        self.assertEqual(len(rows), len(PODS))
        self.assertEqual(rows[0], [HOSTILE, "91%", "52.50", "17.50", "420.00", "210.00"])
        self.assertEqual(rows[1][3], "unknown")
        self.assertIn("(2h30m)", self.browser.texts("#notes li")[0])
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)

    def test_says_so_if_no_pod_held_a_gpu(self):
        self.open(21, 24)
        self.assertEqual(self.browser.texts("#charts"), ["No pod held a GPU."])


if __name__ == "__main__":
    unittest.main()
