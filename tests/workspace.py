"""Run campaigns as a user does: through the `snakemake` and `pesweep` commands."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml
from filelock import FileLock

ROOT = Path(__file__).parents[1]
DRIVER = Path(os.environ.get("PESWEEP_DRIVER", ROOT / ".driver/bin"))
H2PLUS = {
    "lambdas": [0, 1],
    "cutoffs": [1.5],
    "seeds": [11],
    "steps": 100,
    "controls": {"cutoffs": []},
    "audit": {"lambdas": [1]},
}
SURFACES = {
    "systems": ["h3", "clh2"],
    "activation": ["swish"],
    "blocks": [2],
    "rho": [0.1],
    "partitions": 1,
    "steps": 400,
    "check": False,
}


class Workspace:
    """A campaign named `test` in `folder`, run from the checkout at `source`.

    Without `conda`, its jobs run in the tests' own environment, which is quicker.
    """

    def __init__(self, folder, source=ROOT, profile="local", conda=False):
        self.folder, self.source, self.results = folder, source, folder / "results/test"
        self.environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
        folder.mkdir(parents=True, exist_ok=True)
        self.options = ["--profile", f"profiles/{profile}"]
        if profile == "local":
            self.options.append("-j2")
        if conda:
            self.environment["PATH"] = f"{DRIVER}:{os.environ['PATH']}"
            self.environment["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache")
        else:
            settings = yaml.safe_load((source / f"profiles/{profile}/config.yaml").read_text())
            self.environment["PESWEEP_PYTHON"] = sys.executable
            del settings["software-deployment-method"]
            (folder / "profile").mkdir(exist_ok=True)
            (folder / "profile/config.yaml").write_text(yaml.safe_dump(settings))
            self.options[1] = str(folder / "profile")
        if folder != source:
            self.options += ["--directory", str(folder)]
        self.config_file = folder / "campaign.yaml"

    def configure(self, h2plus=None, surfaces=None, **settings):
        """Each study is off, or its small grid with these changes."""
        studies = {
            "h2plus": None if h2plus is None else H2PLUS | h2plus,
            "surfaces": None if surfaces is None else SURFACES | surfaces,
        }
        config = {"name": "test", "torch_checks": False} | studies | settings
        self.config_file.write_text(yaml.safe_dump(config))
        return self

    def start(self, *arguments):
        command = [
            DRIVER / "snakemake",
            *arguments,
            *self.options,
            "--configfile",
            self.config_file,
        ]
        with (self.folder / "driver.log").open("w") as log:
            return subprocess.Popen(
                command,
                cwd=self.source,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def finish(self, driver, succeeds=True):
        """Wait for as long as the driver has news, since a busy machine is no fault."""
        log = self.folder / "driver.log"
        try:
            while driver.poll() is None:
                size = log.stat().st_size
                wait_for(lambda: driver.poll() is not None or log.stat().st_size > size)  # noqa: B023
        finally:
            driver.kill()
        printed = log.read_text()
        assert (driver.returncode == 0) == succeeds, printed[-6000:]
        return printed

    def run(self, *arguments, succeeds=True):
        return self.finish(self.start(*arguments), succeeds)

    def build_environments(self):
        with FileLock(ROOT / ".pytest_cache/conda.lock"):  # two at once would spoil each other's
            self.run("--conda-create-envs-only")

    def has_nothing_to_do(self):
        return "Nothing to be done" in self.run("--dry-run")

    def pesweep(self, *arguments):
        command = [DRIVER / "pesweep", *arguments, "--directory", self.folder]
        return subprocess.check_output(command, text=True, cwd=self.source, env=self.environment)

    def shell(self, line):
        environment = self.environment | {"PATH": f"{self.environment['PATH']}:{DRIVER}"}
        subprocess.run(line, shell=True, check=True, cwd=self.source, env=environment)

    def answer(self, choice):
        """Run the command that the driver offers, when it stops because the code has changed."""
        self.shell(re.search(rf"^  (.*pesweep {choice} .*)$", self.run(succeeds=False), re.M)[1])

    def _attempts(self):
        folder = self.results / "attempts"
        paths = [*folder.glob("h2plus/cells/**/*.json"), *folder.glob("surfaces/*/fits/**/*.json")]
        return {(str(path.relative_to(folder))[:-5], path.stat().st_mtime_ns) for path in paths}

    def trained_by(self, action):
        """The cells and fits that `action` trains, by their paths within the campaign."""
        before = self._attempts()
        action()
        return {name for name, _ in self._attempts() - before}

    def files(self, pattern):
        return {
            str(p.relative_to(self.results)): p.read_bytes() for p in self.results.glob(pattern)
        }

    def trainer(self):
        """The process that is training a fit here, or None."""
        for process in psutil.process_iter(["cmdline", "cwd"]):
            words = process.info["cmdline"] or []
            if words[1:4] == ["-m", "pesweep.pipeline", "train_fit"] and (
                process.info["cwd"] == str(self.folder)
            ):
                return process
        return None

    def checkpoint_step(self):
        paths = self.results.glob("surfaces/*/fits/**/checkpoints/[!.]*.npz")
        return max((int(path.stem.split("-")[1]) for path in paths), default=0)

    def next_checkpoint(self):
        step = self.checkpoint_step()
        wait_for(lambda: self.checkpoint_step() > step)


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def copy_checkout(folder):
    for name in ("workflow", "resources", "envs", "config", "profiles"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def long_fit(engine, **changes):
    """One fit that lasts a few seconds, so that there is time to interrupt it."""
    steps, every = {"numba": (400_000, 1000), "schnetpack": (800, 50)}[engine]
    settings = {"systems": ["h3"], "engine": engine, "steps": steps, "checkpoint_seconds": 0.2}
    return settings | {"protocol": {"validate_every": every}} | changes


FIT = "surfaces/h3/fits/activation=swish/blocks=2/rho=0.1/partition=0/model.npz"
TABLES = "*/tables/*"
