"""Options, exit statuses and the two output streams."""

import json
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.cli import dump, load, plan, program, tranche

PASSES = ("plan", "-f", "examples/fraction.yaml", "--gpus", "l4")
FAILS = ("plan", "-f", "examples/time-slicing-template.yaml", "--gpus", "l4")
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web"},
    "spec": {"containers": [{"name": "main", "image": "web"}]},
}


def node(kubelet):
    status = {"nodeInfo": {"kubeletVersion": kubelet}, "allocatable": {"cpu": "4", "pods": "9"}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "birch"}, "status": status}


def on_terminal(*args, **environment):
    """What the program writes to a stdout that is a terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([program(), *args], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while block := os.read(ours, 65536):
                output += block
        except OSError:  # how a terminal says that its other end has closed
            pass
    os.close(ours)
    return output.decode()


class Usage(unittest.TestCase):
    def test_mistakes_exit_2_and_name_the_cause(self):
        for args, cause in [
            ((), "--help"),
            (("plna",), 'did you mean "plan"'),
            (("plan",), "--filename"),
            ((*PASSES, "--bogus"), "--bogus"),
            ((*PASSES, "-o", "xml"), "text, json"),
            ((*PASSES, "-n", "Not_Valid"), "Not_Valid"),
            ((*PASSES, "--gpus", "h1000"), "h100"),
            ((*PASSES, "--kube-version", "new"), "--kube-version"),
            ((*PASSES, "--feature-gates", "DRAConsumableCapacity=maybe"), "--feature-gates"),
            (("plan", "-f", "-", "--cluster", "-"), "stdin"),
            (("inventory",), "--list"),
            (("inventory", "--list", "--gpus", "l4"), "either"),
        ]:
            with self.subTest(args):
                done = tranche(*args, expect=[2])
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_help_and_version(self):
        self.assertRegex(tranche("--version", expect=[0]).stdout, r"^tranche \d+\.\d+\.\d+\n$")
        self.assertIn("inventory", tranche("--help", expect=[0]).stdout)
        self.assertIn("--kube-version", tranche("plan", "--help", expect=[0]).stdout)

    def test_takes_options_as_kubectl_spells_them(self):
        expected = tranche(*PASSES, "-o", "json").stdout
        for spelling in ("-ojson", "-o=json", "--output=json"):
            self.assertEqual(tranche(*PASSES, spelling).stdout, expected)

    def test_namespace_is_for_objects_that_name_none(self):
        placed = {**POD, "metadata": {"name": "db", "namespace": "prod"}}
        pods = plan("--gpus", "l4", "-n", "lab", objects=[POD, placed])["pods"]
        self.assertEqual([pod["namespace"] for pod in pods], ["lab", "prod"])

    def test_a_refused_object_exits_1_and_the_plan_goes_on(self):
        typo = {**POD, "metadata": {"name": "typo", "lables": {}}}
        done = tranche("plan", "-f", "-", "--gpus", "l4", stdin=dump([typo, POD]), expect=[1])
        self.assertIn("error[rejected]", done.stdout)
        self.assertIn("1 pod would start", done.stdout)


class Release(unittest.TestCase):
    def test_comes_from_the_option_then_the_kubelets(self):
        old = [node("v1.34.2-eks-1a2b")]
        self.assertEqual(plan(objects=old)["kubeVersion"], "1.34.2")
        self.assertEqual(plan("--gpus", "l4", objects=old)["kubeVersion"], "1.34.2")
        self.assertEqual(plan("--kube-version", "1.35.1", objects=old)["kubeVersion"], "1.35.1")
        done = tranche(*PASSES, "--cluster", "-", "-o", "json", stdin=dump(old))
        self.assertEqual(json.loads(done.stdout)["kubeVersion"], "1.34.2")

    def test_nodes_among_the_manifests_decide_how_earlier_ones_are_read(self):
        def planned(*args):
            return plan(*PASSES[1:], *args, objects=[node("v1.34.3")])

        self.assertEqual(planned(), planned("--kube-version", "1.34.3"))
        self.assertNotEqual(planned()["pods"], planned("--kube-version", "1.36")["pods"])

    def test_warns_of_releases_that_are_not_modelled(self):
        for kubelet, warning in [("v1.99.0", "newer"), ("v1.30.1", "too old")]:
            self.assertIn(warning, tranche("plan", "-f", "-", stdin=dump([node(kubelet)])).stderr)


class Output(unittest.TestCase):
    def test_the_same_input_gives_the_same_bytes(self):
        args = ("plan", "-f", "examples", "--gpus", "3xh100:2,mig=dynamic", "--gpus", "l4")
        for output in ("text", "json"):
            runs = {tranche(*args, "-o", output, env={"LANG": x}).stdout for x in ("C", "C.UTF-8")}
            self.assertEqual(len(runs), 1)

    def test_colour_is_for_terminals_that_want_it(self):
        self.assertIn("\x1b[", on_terminal(*FAILS, TERM="xterm"))
        self.assertIn("\x1b[", on_terminal(*FAILS, TERM="xterm", NO_COLOR=""))
        self.assertNotIn("\x1b", on_terminal(*FAILS, TERM="xterm", NO_COLOR="1"))
        self.assertNotIn("\x1b", on_terminal(*FAILS, TERM="dumb"))
        self.assertNotIn("\x1b", on_terminal(*FAILS, "-o", "json", TERM="xterm"))
        self.assertNotIn("\x1b", tranche(*FAILS).stdout)

    def test_a_failed_write_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([program(), *PASSES], stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"No space left", done.stderr)


class Inventory(unittest.TestCase):
    def test_output_plans_as_the_spec_does(self):
        manifests = ("plan", "-f", "examples", "-o", "json")
        cluster = ("--gpus", "2xh100:2,mig=dynamic", "--kube-version", "1.35")
        printed = tranche("inventory", *cluster, expect=[0]).stdout
        kinds = {item["kind"] for item in load(printed)}
        self.assertEqual(kinds, {"DeviceClass", "Node", "ResourceSlice"})
        direct = json.loads(tranche(*manifests, *cluster).stdout)
        for option in ("--cluster", "-f"):
            replayed = tranche(*manifests, *cluster[2:], option, "-", stdin=printed).stdout
            self.assertEqual(json.loads(replayed)["pods"], direct["pods"])

    def test_users_add_their_own_models(self):
        model = load(Path("data/gpus/l4.yaml").read_text())[0] | {"name": "mine", "aliases": []}
        self.assertNotIn("mine", tranche("inventory", "--list", expect=[0]).stdout)
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(model, file)
            file.flush()
            self.assertIn("mine", tranche("inventory", "--list", "--catalogue", file.name).stdout)
            result = plan("--gpus", "mine", "--catalogue", file.name, objects=[POD])
        self.assertEqual(result["pods"][0]["node"], "mine-1")


class Install(unittest.TestCase):
    def test_gives_a_static_program_and_a_kubectl_plugin(self):
        with tempfile.TemporaryDirectory() as prefix:
            install = ["cmake", "--install", program().parents[1], "--component", "cli"]
            subprocess.run([*install, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
            plugin = Path(prefix, "bin/kubectl-tranche")
            self.assertEqual(os.readlink(plugin), "tranche")
            self.assertIn(b"tranche ", subprocess.check_output([plugin, "--version"]))
            segments = subprocess.check_output(["readelf", "--program-headers", plugin])
            sanitized = "TRANCHE_SANITIZED" in os.environ  # Their runtimes need a loader.
            cache = (program().parents[1] / "CMakeCache.txt").read_text()
            alone = "TRANCHE_CLI_ONLY:BOOL=TRUE" in cache  # That uses shared libraries.
            self.assertEqual(b"INTERP" in segments, sanitized or alone)


if __name__ == "__main__":
    unittest.main()
