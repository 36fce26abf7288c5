"""Packs the built programs as a release, and uses it as a user would, outside the checkout."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

import yaml
from harness import cli
from harness.environment import ROOT, unavailable

VERSION = yaml.safe_load((ROOT / "deploy/chart/Chart.yaml").read_text())["version"]
IMAGE = "registry.example:5000/gpus/tranche"
DOWNLOADS = "https://downloads.example/a&b"
# A line from the notice of each library in the command line, and from the licences that they name.
NOTICES = [
    "The Abseil Authors",
    "University of Cincinnati",
    "Victor Zverovich",
    "Milo Yip",
    "The RE2 Authors",
    "Kirill Simonov",
    "GCC RUNTIME LIBRARY EXCEPTION",
    "GNU LESSER GENERAL PUBLIC LICENSE\n                       Version 2.1",
    "CC0 1.0 Universal",
]


def run(*command, expect=(0,), **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode not in expect:
        raise AssertionError(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def package(folder, checkout=ROOT, variables=None, **options):
    environment = {
        "PATH": os.environ["PATH"],
        "TRANCHE_DOWNLOAD_URL": DOWNLOADS + "/",
        "TRANCHE_IMAGE": IMAGE,
    }
    command = [checkout / "scripts/package.sh", cli.program().parent, folder]
    return run(*command, env=environment | (variables or {}), **options)


def documented(heading):
    """The first commands below a heading of the page on installing."""
    page = (ROOT / "docs/install.md").read_text()
    return re.search(rf"^#+ {heading}\n.*?```sh\n(.*?)```", page, re.S | re.M)[1]


def checksum_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def setUpModule():
    if not shutil.which("dpkg-deb"):
        unavailable("packaging needs Debian")


class Release(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.release = Path(cls.enterClassContext(tempfile.TemporaryDirectory(" with a space")))
        package(cls.release)
        (cls.archive,) = cls.release.glob(f"tranche-{VERSION}-linux-*.tar.gz")
        (cls.deb,) = cls.release.glob(f"tranche_{VERSION}_*.deb")
        cls.source = cls.release / f"tranche-cli-{VERSION}-source.tar.gz"
        cls.chart = cls.release / f"tranche-{VERSION}.tgz"

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def copy_checkout(self):
        """What packaging reads, at another path, with new times and private modes."""
        checkout = self.folder / "checkout"
        checkout.mkdir()
        parts = ["CMakeLists.txt", "CMakePresets.json", "LICENSE", "cmake", "data", "deploy"]
        parts += ["examples", "scripts", "src"]
        run("cp", "-r", *parts, checkout, cwd=ROOT, umask=0o077)
        return checkout

    def check_examples(self, program, folder):
        """Each example in FOLDER gives what it gives in the checkout, with no environment."""
        examples = list(ROOT.glob("examples/**/*.yaml"))
        self.assertTrue(examples)
        for example in examples:
            kustomization = example.with_name("kustomization.yaml")
            if kustomization.exists() and example != kustomization:
                continue  # The kustomization has the folder's command.
            args = shlex.split(re.search(r"^#   tranche (.*)", example.read_text(), re.M)[1])
            wanted = cli.tranche(*args, cwd=ROOT, env={})
            done = run(program, *args, cwd=folder, env={}, expect=[wanted.returncode])
            self.assertEqual((done.stdout, done.stderr), (wanted.stdout, wanted.stderr), example)

    def check_notices(self, text):
        self.assertEqual([line for line in NOTICES if line not in text], [])

    def test_the_checksums_cover_every_file(self):
        checked = run("bash", "-ec", documented("The command line"), cwd=self.release)
        names = sorted(path.name for path in self.release.iterdir() if path.name != "SHA256SUMS")
        self.assertEqual(checked.stdout.splitlines(), [f"{name}: OK" for name in names])

    def test_the_archive_installs_as_documented(self):
        shutil.copy(self.archive, self.folder)
        home = {"PATH": os.environ["PATH"], "HOME": self.folder}
        run("bash", "-ec", documented("Any Linux"), cwd=self.folder, env=home)
        unpacked = self.folder / f"tranche-{VERSION}"
        program = self.folder / ".local/bin/tranche"
        self.check_examples(program, unpacked)
        self.assertNotIn("INTERP", run("readelf", "--program-headers", program).stdout)
        self.assertEqual((unpacked / "LICENSE").read_text(), (ROOT / "LICENSE").read_text())
        self.check_notices((unpacked / "NOTICES").read_text())

    def test_the_krew_manifest_describes_the_archive(self):
        spec = yaml.safe_load((self.release / "tranche.yaml").read_text())["spec"]
        (platform,) = spec["platforms"]
        self.assertEqual(spec["version"], f"v{VERSION}")
        self.assertEqual(platform["uri"], f"{DOWNLOADS}/{self.archive.name}")
        self.assertEqual(platform["sha256"], checksum_of(self.archive))
        with tarfile.open(self.archive) as archive:
            # krew refuses any other kind of entry.
            self.assertEqual([m.name for m in archive if not (m.isreg() or m.isdir())], [])
            taken = [archive.getmember(file["from"]) for file in platform["files"]]
        modes = {Path(member.name).name: member.mode for member in taken}
        self.assertEqual(modes, {platform["bin"]: 0o755, "LICENSE": 0o644, "NOTICES": 0o644})

    def configure_source(self, *flags, **options):
        run("tar", "-xf", self.source, "--strip-components=1", cwd=self.folder)
        return run("cmake", *flags, cwd=self.folder, **options)

    def test_the_formula_names_a_source_that_needs_no_library_of_the_daemons(self):
        formula = (self.release / "tranche.rb").read_text()
        self.assertIn(f'url "{DOWNLOADS}/{self.source.name}"', formula)
        self.assertIn(f'sha256 "{checksum_of(self.source)}"', formula)
        self.configure_source("--preset=cli")
        build = self.folder / "build/cli"
        # This fails if the archive lacks a file that the build reads.
        run("ninja", "-C", build, "generated")
        link = run("ninja", "-C", build, "-t", "commands", "-s", "bin/tranche").stdout
        linked = set(re.findall(r" /\S*/lib([a-z0-9]+)\S*", link))
        self.assertEqual(linked, {"absl", "fmt", "re2", "yaml"})

    def test_a_system_without_the_libraries_is_told_of_all_at_once(self):
        nowhere = [f"-DCMAKE_FIND_ROOT_PATH={self.folder}/nowhere"] + [
            f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
        ]
        said = " ".join(self.configure_source("--preset=cli", *nowhere, expect=[1]).stderr.split())
        self.assertIn("missing: tl-expected, CLI11, RapidJSON, libyaml, fmt, Abseil, RE2.", said)

    def test_the_bill_of_materials_lists_what_each_file_holds(self):
        (path,) = self.release.glob("*.cdx.json")
        program, image = json.loads(path.read_text())["components"]
        for file, has, lacks in (program, "libjemalloc-dev", "libc6"), (image, "libc6", "cmake"):
            self.assertEqual(file["hashes"][0]["content"], checksum_of(self.release / file["name"]))
            versions = {each["name"]: each["version"] for each in file["components"]}
            self.assertEqual(versions[has], run("dpkg-query", "-Wf${Version}", has).stdout)
            self.assertIn("libre2-dev", versions)
            self.assertNotIn(lacks, versions)

    def test_the_deb_installs_runs_and_leaves_nothing(self):
        (self.folder / "var/lib/dpkg/updates").mkdir(parents=True)
        dpkg = ["dpkg", f"--root={self.folder}", "--log=/dev/null", "--force-not-root,bad-path"]
        self.assertEqual(run(*dpkg, "--install", self.deb).stderr, "")
        self.assertEqual(run(*dpkg, "--verify", "tranche").stdout, "")
        programs, share = self.folder / "usr/bin", self.folder / "usr/share"
        self.check_examples(programs / "tranche", share / "doc/tranche")
        self.assertIn("kubectl tranche", run(programs / "kubectl-tranche", "--help").stdout)
        self.assertRegex(run(programs / "kubectl_complete-tranche", "pl").stdout, r"^plan\t")
        for shell, path in {
            "bash": "bash-completion/completions/tranche",
            "zsh": "zsh/vendor-completions/_tranche",
            "fish": "fish/vendor_completions.d/tranche.fish",
        }.items():
            self.assertEqual((share / path).read_text(), cli.tranche("completion", shell).stdout)
        self.check_notices((share / "doc/tranche/copyright").read_text())
        run(*dpkg, "--remove", "tranche")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["var"])

    def test_the_image_has_the_programs_of_this_version(self):
        (image,) = self.release.glob(f"tranche-image-{VERSION}-linux-*.tar")
        run("tar", "-xf", image, cwd=self.folder)
        (manifest,) = json.loads((self.folder / "manifest.json").read_text())
        self.assertEqual(manifest["RepoTags"], [f"localhost/tranche:{VERSION}"])
        run("tar", "-xf", *manifest["Layers"], cwd=self.folder)
        for name in ("tranche-node", "tranche-controller"):
            self.assertIn(VERSION, run(self.folder / "opt/tranche/bin" / name, "--version").stdout)
        notices = [path for path in self.folder.glob("usr/share/**/*") if path.is_file()]
        self.check_notices("".join(path.read_text() for path in notices))

    def test_helm_renders_the_chart_with_that_image(self):
        helm = shutil.which("helm", path=os.environ.get("K8S_BIN"))
        if not helm:
            self.skipTest("no helm")
        template = [helm, "template", "tranche", "--kube-version=1.34.0"]
        rendered = run(*template, self.chart).stdout
        pushed = f"--set=image.repository={IMAGE}"
        self.assertEqual(rendered, run(*template, ROOT / "deploy/chart", pushed).stdout)
        images = set(re.findall(r' image: "(.*)"', rendered))
        self.assertEqual(images, {f"{IMAGE}:{VERSION}"})

    def test_another_checkout_gives_the_same_bytes(self):
        again = self.folder / "again"
        package(again, self.copy_checkout(), {"TZ": "Asia/Tokyo"}, umask=0o077)
        self.assertEqual(*((f / "SHA256SUMS").read_text() for f in (again, self.release)))

    def test_programs_of_another_version_are_refused(self):
        checkout = self.copy_checkout()
        chart = checkout / "deploy/chart/Chart.yaml"
        chart.write_text(chart.read_text().replace(VERSION, "99.0.0"))
        refused = package(self.folder / "out", checkout, expect=[2])
        self.assertIn(f"has tranche {VERSION}, not 99.0.0", refused.stderr)
        self.assertFalse((self.folder / "out").exists())

    def test_values_that_would_break_a_manifest_are_refused(self):
        for name, value in [
            ("TRANCHE_DOWNLOAD_URL", "downloads.example"),
            ("TRANCHE_DOWNLOAD_URL", 'https://downloads.example/"'),
            ("TRANCHE_DOWNLOAD_URL", "https://downloads.example/#{ruby}"),
            ("TRANCHE_IMAGE", f"{IMAGE}:latest"),
            ("TRANCHE_IMAGE", "/tranche"),
            ("TRANCHE_MAINTAINER", "two\nlines"),
        ]:
            self.assertIn(name, package(self.folder, variables={name: value}, expect=[2]).stderr)


if __name__ == "__main__":
    unittest.main()
