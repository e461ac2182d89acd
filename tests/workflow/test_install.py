"""pesweep as pip installs it, outside the checkout, on the oldest Python that it supports."""

import os
import shutil
import subprocess

import pytest

from molecules import extended_xyz, water
from workspace import DRIVER, ROOT

pytestmark = pytest.mark.xdist_group("install")


def run(folder, *command):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PESWEEP_P"))}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A Python 3.11 in `python/`, and in `source/` a repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("install")
    conda = [DRIVER / "conda", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    run(folder, *conda, "--prefix", folder / "python", "python=3.11", "pip")
    listed = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--message=test"]):
        run(folder, *git, *words)
    (folder / "water.xyz").write_text(extended_xyz(water(80)))
    return folder


def test_from_git_to_a_fit_and_a_campaign_without_conda_or_torch(home):
    scripts = home / "python/bin"
    run(home, scripts / "pip", "install", "--no-compile", f"git+file://{home}/source")
    assert "torch" not in run(home, scripts / "pip", "list")
    pesweep = scripts / "pesweep"
    assert "test " in run(home, pesweep, "fit", "water.xyz", "--out=water.npz", "--iterations=20")
    assert "pes_module.f90" in run(home, pesweep, "export", "water.npz", "--to=c", "--out=c")

    run(home, pesweep, "init", "my study", "--data=water.xyz", "--no-conda")
    short = "surfaces={iterations: 3, partitions: 1}"
    run(
        home / "my study",
        scripts / "snakemake",
        "--profile=profiles/local",
        "-j2",
        "--config",
        short,
    )
    assert "H2O, PIP-NN (LM): test RMSE" in run(home / "my study", pesweep, "summary")


def test_the_wheel_carries_the_whole_workflow(home):
    scripts = home / "python/bin"
    run(home, scripts / "pip", "wheel", "--no-deps", "--wheel-dir=dist", "./source")
    run(home, scripts / "pip", "uninstall", "--yes", "pesweep")
    run(home, scripts / "pip", "install", "--no-compile", *home.glob("dist/*.whl"))
    run(home, scripts / "pesweep", "init", "published", "--conda")

    def contents(root):
        paths = [
            path
            for part in ("workflow", "config", "envs", "profiles", "resources")
            for path in root.glob(f"{part}/**/*")
        ]
        return {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}

    assert contents(home / "published") == contents(home / "source")
    driver = ["env", f"PATH={DRIVER}:{os.environ['PATH']}", scripts / "snakemake"]  # for its conda
    planned = run(home / "published", *driver, "--profile=profiles/local", "-j2", "-n")
    assert "train_fit" in planned and "train_bundle" in planned
