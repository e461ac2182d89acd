"""The manual's examples run as they are printed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pesweep.pipeline.config import parse_config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *ROOT.glob("docs/**/*.md")]


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.M | re.S)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


def test_python_examples_give_the_barrier_and_the_well(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for block in blocks("python"):
        exec(block, {})
    first, *_, last = capsys.readouterr().out.splitlines()
    assert first.startswith("[0.41") and first.endswith("[ True]")
    assert last.startswith("-0.002") and last.endswith("True")


def test_configs_are_valid():
    assert len([parse_config(yaml.safe_load(block)) for block in blocks("yaml")]) >= 4


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
def test_trajectories_on_the_fit_end_as_on_bkmp2(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "workflow"))
    command = [sys.executable, "docs/examples/h3_reaction.py", "resources/h3/potential.npz", "8"]
    rows = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()[1:]
    reacted, agreed = ([float(row.split()[column]) for row in rows] for column in (2, 3))
    assert reacted[0] < max(reacted)
    assert sum(agreed) >= len(rows) - 1 / 8
