"""Every command in the manual is run, or is of a kind that cannot be."""

import re
import subprocess
import unittest
from itertools import pairwise, takewhile

from harness import history
from harness.cli import program, tranche
from harness.environment import ROOT
from pages import manual
from reader import MANIFESTS, Reader, cluster_objects, recorded_past
from shell import commands_of

RUN = {"tranche", "helm"}  # test_helm.py has the second.
DAEMONS = {"tranche-node", "tranche-controller", "tranche-sim"}
SCRIPTS = {"./dev": "dev", "./dev cluster": "scripts/cluster/cluster.sh"}
PICTURED_FAILURE = "docs/html-example.yaml"
NOT_RUN = {
    "needs a cluster or a registry": {"kubectl", "kind", "skopeo", "scripts/try-lora.sh"},
    "needs a GPU; tests/kit rehearses it": {"hardware-kit/run"},
    "needs root, or builds the project": {"./dev", "apt", "cmake", "rm", *DAEMONS},
    "unpacks a release, as tests/package does": {"sha256sum", "tar", "install", "ln"},
    "is not ours, and only passes text on": {"chromium", "grep", "jq", "sed", "xargs"},
    "belongs to the shell": {"cd", "done", "for", "source"},
}


def all_commands():
    return [command for page in manual() for command in commands_of(page)]


def asks_prometheus(command):
    return command.words[:2] == ["tranche", "usage"]


class Commands(unittest.TestCase):
    def test_each_is_of_a_known_kind(self):
        known = RUN.union(*NOT_RUN.values())
        self.assertEqual([str(c) for c in all_commands() if c.words[0] not in known], [])

    def test_no_block_hides_from_these_tests(self):
        for page in manual():
            self.assertEqual([b.place for b in page.blocks("", "bash", "shell")], [])

    def test_tranche_does_what_the_page_shows(self):
        cluster, compared = cluster_objects(), 0
        for page in manual():
            with Reader(page, cluster) as reader:
                for command in commands_of(page):
                    if command.words[0] == "tranche" and not asks_prometheus(command):
                        with self.subTest(str(command)):
                            self.follow(reader, command)
                        compared += bool(command.shown)
        self.assertGreater(compared, 0)

    def test_usage_does_what_the_page_shows(self):
        server = history.Prometheus(recorded_past())
        self.addCleanup(server.close)
        commands = list(filter(asks_prometheus, all_commands()))
        self.assertTrue(any(command.shown for command in commands))
        for command in commands:
            with self.subTest(str(command)):
                done = history.usage({history.SERVICE: server.port}, *command.words[2:])
                self.assertEqual(done.stdout, command.shown or done.stdout)

    def follow(self, reader, command):
        """It must succeed, unless the page shows a verdict that it does not."""
        reader.provide(command.words)
        fails = re.search("^✗", command.shown, re.M) or PICTURED_FAILURE in command.words
        status = 1 if fails else 0
        options = {"cwd": reader.folder, "env": reader.environment, "stdin": MANIFESTS}
        done = tranche(*command.words[1:], expect=[status], **options)
        if command.shown:
            self.assertEqual(done.stdout, command.shown)
        if re.fullmatch(r"\w[\w.]*", command.writes):
            reader.write(command.writes, done.stdout)


class NotRun(unittest.TestCase):
    def assert_described(self, command, words, usage):
        for word in words:
            self.assertRegex(usage, rf"(?<![\w-]){re.escape(word)}(?![\w-])", str(command))

    def test_the_daemons_know_their_flags(self):
        checked = 0
        for command in all_commands():
            words = command.words
            if words[0] == "kubectl" and "--" in words:
                words = words[words.index("--") + 1 :]
            if words[0] in DAEMONS:
                self.check_daemon(command, *words)
                checked += 1
        self.assertGreater(checked, 0)

    def check_daemon(self, command, name, *args):
        path = [name]
        usage = innermost = help_of(*path)
        for before, word in pairwise(["", *args]):
            if word.startswith("-"):
                self.assert_described(command, [word.partition("=")[0]], usage)
            elif not before or ("Subcommands:" in innermost and not before.startswith("-")):
                path.append(word)
                innermost = help_of(*path)
                self.assertRegex(innermost, rf"Usage: .* {re.escape(word)} ", str(command))
                usage += innermost

    def test_the_scripts_know_their_commands_and_flags(self):
        for command in all_commands():
            words = command.words
            for length in (2, 1):
                if script := SCRIPTS.get(" ".join(words[:length])):
                    action, *rest = words[length:]
                    own = takewhile(lambda word: word != "kubectl", rest)
                    flags = [word.partition("=")[0] for word in own if word.startswith("--")]
                    self.assert_described(command, [action, *flags], header_of(script))
                    break
            if words[0].startswith("scripts/"):
                flags = [word for word in words if word.startswith("--")]
                self.assert_described(command, flags, (ROOT / words[0]).read_text())
            if words[:2] == ["./dev", "test"]:
                for suite in words[2:]:
                    self.assertTrue((ROOT / "tests" / suite).is_dir(), str(command))


def help_of(name, *subcommands):
    return subprocess.check_output([program(name), *subcommands, "--help"], text=True)


def header_of(script):
    """The comment at its top, which is its help."""
    return re.match(r"(#.*\n)+", (ROOT / script).read_text())[0]


if __name__ == "__main__":
    unittest.main()
