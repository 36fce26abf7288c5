"""Prometheus' own checker, its server, and its text format."""

import os
import re
import subprocess

from harness.environment import require_variable, unavailable


def require_promtool():
    if not os.environ.get("PROMTOOL"):
        unavailable("PROMTOOL does not name promtool; ./dev test fetches it")


def require_prometheus():
    """The server's path."""
    require_promtool()
    return require_variable("PROMETHEUS", "Prometheus' server")


def promtool(*args, stdin=""):
    """Raises with what it said, unless it is content."""
    command = [os.environ["PROMTOOL"], *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise AssertionError(f"promtool {args[0]} {args[1]}:\n{done.stdout}{done.stderr}")


class Scrape:
    def __init__(self, text):
        self.text = text
        self.series = [
            (name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.M)
        ]

    def values(self, metric, **wanted):
        """Of the series that have these labels."""
        return [
            value
            for name, labels, value in self.series
            if name == metric and wanted.items() <= labels.items()
        ]
