"""Help, completion, and running as a plugin of kubectl."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.cli import program, tranche

COMMANDS = ["plan", "explain", "lint", "status", "top", "quota", "size", "usage", "migrate",
            "inventory", "completion"]  # fmt: skip


def candidates(*words):
    *lines, directive = tranche("__complete", *words, expect=[0]).stdout.splitlines()
    return [line.split("\t")[0] for line in lines], directive


def run_as(name, *args):
    return subprocess.check_output([name, *args], executable=program(), text=True)


class Help(unittest.TestCase):
    def test_every_command_has_examples_that_use_its_own_options(self):
        for command in COMMANDS:
            text = tranche(command, "--help", expect=[0]).stdout
            examples = re.findall(rf"tranche {command} (.*)", text.split("Examples:")[1])
            self.assertTrue(examples, command)
            used = {word for line in examples for word in shlex.split(line) if re.match("-.", word)}
            self.assertLessEqual(used, set(candidates(command, "-")[0]))

    def test_every_option_is_described(self):
        for command in COMMANDS:
            *options, _ = tranche("__complete", command, "--", expect=[0]).stdout.splitlines()
            self.assertTrue(options, command)
            for option in options:
                self.assertRegex(option, r"^--[\w-]+\t[A-Z]", command)

    def test_the_manual_names_every_command(self):
        manual = Path("docs/reference/cli.md").read_text()
        for command in COMMANDS:
            self.assertIn(f"`{command}`", manual)

    def test_speaks_of_kubectl_when_run_by_it(self):
        text = run_as("/opt/bin/kubectl-tranche", "status", "--help")
        self.assertIn("Usage: kubectl tranche status", text)
        self.assertIn("  kubectl tranche status --cluster", text)


class Completion(unittest.TestCase):
    def test_follows_the_options(self):
        for words, expected in [
            ([""], (COMMANDS, ":4")),
            (["st"], (["status"], ":4")),
            (["status", "--kubec"], (["--kubeconfig"], ":4")),
            (["lint", "-o", ""], (["text", "json", "sarif"], ":4")),
            (["plan", "--output=h"], (["--output=html"], ":4")),
            (["plan", "--output", "=", "h"], (["html"], ":4")),
            (["usage", "--by", ""], (["namespace", "pool", "label="], ":4")),
            (["plan", "-f", "ex"], ([], ":0")),
            (["plan", "--gpus", "l40s"], (["l40s"], ":4")),
            (["lint", "--disable", "partial"], (["partial-cluster"], ":4")),
            (["completion", ""], (["bash", "zsh", "fish"], ":4")),
            (["bogus", ""], ([], ":4")),
        ]:
            self.assertEqual(candidates(*words), expected, words)

    def test_answers_kubectl(self):
        self.assertEqual(run_as("kubectl_complete-tranche", "status", "-o", "j"), "json\n:4\n")

    def in_shell(self, shell, *flags, commands):
        if not shutil.which(shell):
            self.skipTest(f"{shell} is not installed")
        script = tranche("completion", shell, expect=[0]).stdout + commands
        with tempfile.TemporaryDirectory() as home:
            env = {"PATH": f"{program().parent}:{os.environ['PATH']}", "HOME": home}
            return subprocess.check_output([shell, *flags, "-c", script], env=env, text=True)

    def test_bash(self):
        ask = 'COMP_WORDS=(tranche lint -o ""); COMP_CWORD=3; _tranche tranche; '
        ask += 'echo "${COMPREPLY[@]}"'
        self.assertEqual(self.in_shell("bash", commands=ask), "text json sarif\n")

    def test_fish(self):
        printed = self.in_shell("fish", "--no-config", commands="complete -C 'tranche lint -o s'")
        self.assertEqual(printed, "sarif\n")


if __name__ == "__main__":
    unittest.main()
