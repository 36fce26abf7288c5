"""The page of `-o html`, as a browser shows it."""

import tempfile
import unittest
from pathlib import Path

from browser import Browser
from harness import objects as o
from harness.cli import dump, tranche

ONE_GPU = ("plan", "-f", "examples/fraction.yaml", "--gpus", "l4")
TEAMS = ("plan", "-f", "docs/html-example.yaml", "--gpus", "h100:2,mig=dynamic", "--gpus", "l4:2")
HOSTILE = """</script><!--<script><img src=x onerror="document.title='&amp;'">"""

browser = folder = None


def setUpModule():
    global browser, folder
    browser = Browser()
    unittest.addModuleCleanup(browser.close)
    temporary = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(temporary.cleanup)
    folder = Path(temporary.name)


def page(*args, objects=()):
    path = folder / "page.html"
    path.write_text(tranche(*args, "-o", "html", stdin=dump(objects)).stdout)
    return path


def within(namespace, *objects):
    return [{**item, "metadata": {**item["metadata"], "namespace": namespace}} for item in objects]


def gpu_pod(name, **spec):
    user = o.container(resources={"claims": [{"name": "gpu"}]})
    return o.pod(name, containers=[user], **spec)


def holder(namespace, name, node, device, **result):
    """A running pod and its allocated claim."""
    claim = o.claim(name)
    result.update(request="gpu", driver="gpu.nvidia.com", pool=node, device=device)
    allocation = {"devices": {"results": [result]}, "nodeSelector": o.on_node(node)}
    claim["status"] = {"allocation": allocation}
    pod = gpu_pod(name, nodeName=node, resourceClaims=[{"name": "gpu", "resourceClaimName": name}])
    pod["status"] = {"phase": "Running"}
    return within(namespace, claim, pod)


def gpu_node(name, count, product="Example", **fields):
    attributes = {"type": "gpu", "productName": product}
    capacity = o.values(memory="16Gi")
    gpus = [o.device(f"gpu-{i}", attributes, capacity=capacity, **fields) for i in range(count)]
    return [o.node(name), o.resource_slice(name, gpus, driver="gpu.nvidia.com")]


class PageTest(unittest.TestCase):
    def tearDown(self):
        """No script failed, the policy blocked nothing, and only the page itself was loaded."""
        browser.settle()
        self.assertEqual(browser.reported("Runtime.exceptionThrown"), [])
        self.assertEqual(browser.reported("Log.entryAdded"), [])
        requests = browser.reported("Network.requestWillBeSent")
        self.assertEqual([r["request"]["url"] for r in requests], [(folder / "page.html").as_uri()])


class Plan(PageTest):
    def test_a_finding_is_counted_and_shown(self):
        browser.open(page(*ONE_GPU[:-1], "l4,limiter=false"))
        self.assertEqual(browser.texts(".figure b")[-1], "1")
        self.assertIn("compute-not-enforced", browser.texts(".finding .tag"))

    def test_one_gpu_shows_its_holders_to_scale(self):
        browser.open(page(*ONE_GPU))
        self.assertEqual(browser.texts("h1"), ["✓3 pods would start"])
        self.assertEqual(browser.texts(".figure b"), ["1", "62%", "0", "0", "0"])
        self.assertIn("enforced by the limiter", browser.texts(".holder")[0])
        self.assertEqual(browser.texts(".holder b")[0], "default/ranker")
        self.assertEqual(browser.texts(".holder .amount"), ["6Gi, 25% compute", "4Gi", "4Gi"])
        widths = browser.each(".slice", "e.offsetWidth / e.parentNode.offsetWidth")
        self.assertEqual([round(width * 22.5, 1) for width in widths], [6, 4, 4])

    def test_mig_instances_lie_where_they_are(self):
        held = holder("lab", "p", "a30-1", "gpu-0-mig-1g6gb-14-2")
        browser.open(page("plan", "-f", "-", "--gpus", "a30,mig=dynamic", objects=held))
        lefts = browser.each(".slice", "e.offsetLeft / e.parentNode.offsetWidth")
        self.assertEqual([round(left, 2) for left in lefts], [0.5])

    def test_converted_pods_say_from_what(self):
        browser.open(page("plan", "-f", "examples/pools.yaml", "--gpus", "l4"))
        self.assertEqual(browser.texts("#conversions .label b"), ["default/ranker ×3"])
        self.assertIn("in GPUPool inference", browser.texts("#conversions .reason")[0])

    def test_a_status_has_a_row_for_each_pool(self):
        pool = o.resource("tranche.dev/v1alpha1", "GPUPool", "all", spec={})
        browser.open(page("status", "--cluster", "-", "--gpus", "l4:2", objects=[pool]))
        self.assertEqual(browser.texts("#pools tbody th"), ["all"])
        self.assertIn("0 of 2", browser.texts("#pools td"))

    def test_a_queued_pod_is_told_from_a_pending_one(self):
        budget = {"namespace": "default", "limits": {"memory": "1Gi"}}
        pool = o.resource("tranche.dev/v1alpha1", "GPUPool", "all", spec={"budgets": [budget]})
        claim = o.claim("gpu", o.request("gpu", "gpu.nvidia.com"))
        pod = gpu_pod("big", claims=["gpu"], schedulingGates=[{"name": "tranche.dev/budget"}])
        pod["status"] = {"phase": "Pending"}
        browser.open(page("status", "--cluster", "-", "--gpus", "l4", objects=[pool, claim, pod]))
        self.assertIn("Queued", browser.texts(".problem .label")[0])
        self.assertIn("1Gi", browser.texts(".problem .reason")[0])
        self.assertEqual(browser.texts("#namespaces thead th")[-2:], ["Pending", "Queued"])
        self.assertEqual(browser.texts("#namespaces td")[-2:], ["0", "1"])

    def test_same_input_same_bytes(self):
        first = page(*TEAMS).read_bytes()
        browser.open(page(*TEAMS))
        self.assertEqual(first, (folder / "page.html").read_bytes())

    def test_pending_pod_has_its_funnel_and_fix(self):
        browser.open(page(*TEAMS))
        self.assertEqual(browser.texts(".problem .label b"), ["research/eval-0"])
        self.assertEqual(browser.texts(".problem .tag"), ["can never fit"])
        self.assertEqual(browser.texts(".funnel .short b")[0], "0")
        self.assertIn("1g.5gb", browser.texts(".funnel .short")[0])
        self.assertIn("1g.10gb", browser.texts(".funnel .values")[0])
        self.assertIn("1g.10gb", browser.texts(".fixes li")[0])

    def test_finding_has_its_code_place_and_fix(self):
        browser.open(page("plan", "-f", "examples/time-slicing-template.yaml", "--gpus", "l4"))
        self.assertIn("template-does-not-share", browser.texts(".finding .tag"))
        self.assertRegex(browser.texts(".finding code")[0], r"time-slicing-template\.yaml:\d+")
        self.assertRegex(browser.texts(".finding .fact")[0], r"^Fix.+")

    def test_no_devices(self):
        browser.open(page("plan", "-f", "-", objects=[o.node("birch"), o.pod("web")]))
        self.assertEqual(browser.texts("#map .card"), ["No node offers a device."])

    def test_both_colour_schemes_fit_a_narrow_window(self):
        path, backgrounds = page(*TEAMS), set()
        for scheme in ("light", "dark"):
            browser.open(path, scheme=scheme, width=380)
            backgrounds.update(browser.each("body", "getComputedStyle(e).backgroundColor"))
            self.assertEqual(browser.each("html", "e.scrollWidth - e.clientWidth"), [0])
        self.assertEqual(len(backgrounds), 2)


class Filters(PageTest):
    def shown(self):
        return browser.texts(".node h3"), browser.texts(".slice:not(.dimmed) b")

    def test_namespace_is_chosen_by_keyboard_and_kept_in_the_address(self):
        browser.open(page(*TEAMS))
        for key in ("Tab", "Tab", "ArrowDown"):
            browser.press(key)
        self.assertEqual(self.shown(), (["h100-1"], ["jupyter-1", "jupyter-0"]))
        self.assertEqual(browser.texts(".problem"), [])
        self.assertEqual(browser.evaluate("location.hash"), "#namespace=notebooks")
        browser.each("#filtered button", "e.click()")
        self.assertEqual(browser.texts(".node h3"), ["h100-1", "l4-1"])
        self.assertEqual(browser.texts(".dimmed"), [])

    def test_namespace_from_the_address_and_the_legend(self):
        browser.open(page(*TEAMS), "#namespace=research")
        self.assertEqual(browser.texts(".problem .label b"), ["research/eval-0"])
        browser.each("#summary [data-namespace=serving]", "e.click()")
        self.assertEqual(browser.texts(".node h3"), ["l4-1"])

    def test_find(self):
        browser.open(page(*TEAMS))
        browser.press("/")
        browser.type("CHAT-1")
        self.assertEqual(self.shown(), (["l4-1"], ["chat-1"]))
        browser.type("x")
        self.assertEqual(browser.texts("#map .card"), ["No node matches."])


class Status(PageTest):
    def test_room_taints_overbooking_and_totals(self):
        taint = {"key": "example.com/ecc", "effect": "NoSchedule"}
        cluster = gpu_node("ash", 1, allowMultipleAllocations=True)
        cluster += gpu_node("birch", 1, allowMultipleAllocations=True)
        cluster += gpu_node("cedar", 1, taints=[taint])
        for i, node in enumerate(["ash", "birch", "birch"]):
            share = {"shareID": f"00000000-0000-0000-0000-{i:012}"}
            share["consumedCapacity"] = {"memory": "10Gi"}
            cluster += holder("lab", f"web-{i}", node, "gpu-0", **share)
        browser.open(page("status", "--cluster", "-", objects=cluster))
        self.assertEqual(browser.texts(".device .fact")[0], "Room for6Gi")
        self.assertIn("Taintsexample.com/ecc:NoSchedule", browser.texts(".device .fact"))
        self.assertEqual(browser.texts(".device .badge"), ["✕overbooked", "!tainted"])
        self.assertEqual(browser.texts("tbody tr > *"), ["lab", "1.88", "30Gi", "3", "3", "0"])

    def test_use_is_drawn_inside_a_reservation(self):
        claim, pod = holder("lab", "notebook", "ash", "gpu-0")
        use = {"memoryBytes": 4 << 30, "peakMemoryBytes": 8 << 30, "idleSeconds": 7200}
        cluster = [*gpu_node("ash", 1), o.with_use(claim, **use), pod]
        browser.open(page("status", "--cluster", "-", objects=cluster))
        parts = "['--used', '--peak'].map((name) => e.style.getPropertyValue(name))"
        self.assertEqual(browser.each(".slice .use", parts), [["0.25", "0.5"]])
        self.assertIn("uses 4Gi, peak 8Gi, idle for 2h", browser.texts(".holder")[0])

    def test_four_thousand_gpus(self):
        cluster = []
        for n in range(500):
            cluster += gpu_node(f"node-{n:03}", 8)
            for i in range(n % 9):
                cluster += holder(f"team-{n % 20}", f"job-{n}-{i}", f"node-{n:03}", f"gpu-{i}")
        path = page("status", "--cluster", "-", objects=cluster)
        self.assertLess(path.stat().st_size, 1_500_000)
        browser.open(path)
        self.assertEqual(len(browser.texts(".tile .cell")), 4000)
        self.assertEqual(browser.texts(".node h3"), ["node-000"])

        browser.each(".tile[tabindex='0']", "e.focus()")
        browser.press("ArrowRight")
        self.assertEqual(browser.texts(".node .slice b"), ["job-1-0"])
        tops = browser.each(".tile", "e.offsetTop")
        browser.press("ArrowDown")
        self.assertEqual(browser.texts(".node h3"), [f"node-{1 + tops.count(tops[0]):03}"])
        for key in ("End", "Tab", "Enter"):
            browser.press(key)
        self.assertEqual(browser.texts(".holder b"), ["team-19/job-499-0"])

        browser.each("#namespaces [data-namespace=team-3]", "e.click()")
        self.assertEqual(len(browser.texts(".tile")), sum(n % 9 > 0 for n in range(3, 500, 20)))


class Text(PageTest):
    def test_names_stay_text(self):
        # Nothing validates a dump, so its names can be anything.
        cluster = gpu_node(f"node{HOSTILE}", 1, product="<b>'GPU\"</b>\u202e")
        cluster += holder("__proto__", f"pod{HOSTILE}", f"node{HOSTILE}", "gpu-0")
        selectors = o.selectors(f"device.driver == '''{HOSTILE}'''")
        manifest = folder / "<i>&amp;.yaml"
        wanted = [o.device_class("gpu"), o.template("gpu", o.request(selectors=selectors))]
        wanted += [gpu_pod("picky", templates=["gpu"]), o.pod(HOSTILE)]
        manifest.write_text(dump(wanted))

        browser.open(page("plan", "-f", manifest, "--cluster", "-", objects=cluster))
        self.assertEqual(browser.texts(".node h3"), [f"node{HOSTILE}"])
        self.assertEqual(browser.texts(".holder b"), [f"__proto__/pod{HOSTILE}"])
        self.assertEqual(browser.texts(".node .heading span"), ["1 × <b>'GPU\"</b>\\u202e"])
        self.assertIn("</script><!--<script><img", browser.texts(".funnel")[0])
        self.assertIn(f"Pod/default/{HOSTILE}", browser.texts(".finding b"))
        self.assertIn("<i>&amp;.yaml:", browser.texts(".finding code")[0])
        self.assertEqual(browser.each("img, script", "e.tagName"), ["SCRIPT", "SCRIPT"])

    def test_the_policy_stops_a_script_that_is_added_to_the_file(self):
        path = page(*ONE_GPU)
        path.write_text(path.read_text().replace("</body>", "<script>ran = 1</script></body>"))
        browser.open(path)
        self.assertEqual(browser.evaluate("typeof ran"), "undefined")
        self.assertIn("Content Security Policy", str(browser.reported("Log.entryAdded")))
        browser.open(page(*ONE_GPU))


if __name__ == "__main__":
    unittest.main()
