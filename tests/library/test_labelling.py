"""A batch of labels is dear, so none is lost or made twice."""

import os
import signal

import pytest
from ase.calculators.morse import MorsePotential

from pesweep.campaign.surfaces.label_job import label_batch
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.data.dataset import Dataset
from pesweep.learning import calculators
from pesweep.studies.schnet.config import SurfacesConfig
from pesweep.training.checkpoints import Checkpoints, StoppedError

POINTS = 20
REGION = {"first_bohr": [2, 3], "second_bohr": [2, 3], "angle_degrees": [60, 180], "points": POINTS}
CONFIG = SurfacesConfig(systems={"mine": {"atoms": "H3", "calculator": "a:b", "regions": [REGION]}})


class StoppedOnce(MorsePotential):
    calls = 0

    def calculate(self, *arguments):
        super().calculate(*arguments)
        self.calls += 1
        if self.calls == 7:
            os.kill(os.getpid(), signal.SIGTERM)


def labelled(folder):
    plan = SurfacesPlan(CONFIG, folder)
    (task,) = plan.batches["mine"]
    checkpoints = Checkpoints(folder / "checkpoints", task.fingerprint, 600)
    label_batch(plan.systems["mine"], 0, task.path, checkpoints)
    return Dataset.load(task.require())


def test_a_stopped_batch_goes_on_with_the_next_point(tmp_path, monkeypatch):
    calculator = StoppedOnce()
    monkeypatch.setattr(calculators, "resolve_name", lambda _: lambda **_: calculator)
    with pytest.raises(StoppedError):
        labelled(tmp_path / "stopped")
    resumed = labelled(tmp_path / "stopped")
    assert calculator.calls == POINTS
    assert resumed.digest() == labelled(tmp_path / "whole").digest()
