"""Label sampled points with an ASE calculator, a batch at a time, and gather the batches."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from subprocess import CalledProcessError
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import CalculationFailed, ReadError

from pesweep.data.dataset import Dataset, ElectronicState, concatenate, named_targets
from pesweep.data.failed import failed_calculations
from pesweep.data.geometry import cartesian
from pesweep.errors import PesweepError
from pesweep.learning.sampling import draw, thinned, too_close
from pesweep.learning.settings import Sampling
from pesweep.units import ANGSTROM_PER_BOHR

log = logging.getLogger(__name__)


def unlabelled(system: Sampling, batch: int) -> Dataset:
    """The points of one batch, counted from 0, with NaN for their labels."""
    size = system.points_per_job
    coordinates = draw(system.regions)[1][batch * size : (batch + 1) * size]
    positions = cartesian(coordinates, system.bonded_to)
    forces = np.full_like(positions, np.nan) if system.forces else None
    return Dataset(
        system.numbers, positions, named_targets(np.full(len(positions), np.nan), forces)
    )


def calculator_of(system: Sampling) -> Any:
    """A new ASE calculator, made with the given arguments."""
    try:
        return resolve_name(system.calculator)(**system.arguments)
    except (ImportError, AttributeError, TypeError) as error:
        raise PesweepError(
            f"Cannot make the calculator {system.calculator}: {error}. If it needs a package, "
            "name an `environment` that has it."
        ) from error


def label(system: Sampling, calculator: Any, points: Dataset, first: int) -> Iterator[int]:
    """Fill in the labels from point `first` on, and say after each how many are done.

    A point whose calculation fails keeps its NaN, so that one of them cannot hold up the rest.
    """
    short = too_close(points.positions, system.bonded_to, system.shortest_bohr)
    done = first
    for index in np.flatnonzero(~short[first:]) + first:
        atoms = Atoms(points.numbers, points.positions[index] * ANGSTROM_PER_BOHR)
        atoms.calc = calculator
        try:
            if points.forces is not None:
                points.forces[index] = atoms.get_forces() * ANGSTROM_PER_BOHR
            points.energies[index] = atoms.get_potential_energy()
            # A failure may be the job's end, so it is tried again on resuming.
            done = int(index) + 1
        except (CalculationFailed, ReadError, CalledProcessError) as error:
            log.warning("point %d of this batch failed: %r", index, error)
        except NotImplementedError as error:
            raise PesweepError(
                f"{system.calculator} cannot label these points: {error!r}. If it lacks only "
                "forces, set `forces: false`."
            ) from error
        yield done
    if (~short).sum() > 3 and np.isnan(points.energies).all():
        raise PesweepError(f"{system.calculator} failed on every point of this batch")


def _stated_by(system: Sampling) -> ElectronicState:
    """The charge and multiplicity among the calculator's arguments, under ASE's usual names."""
    whole = {key: int(x) for key, x in system.arguments.items() if isinstance(x, int)}
    return ElectronicState(whole.get("charge"), whole.get("multiplicity", whole.get("mult")))


def gather(system: Sampling, batches: Sequence[Dataset]) -> tuple[Dataset, dict[str, int]]:
    """The points that pass the filters, and how many each filter dropped in turn."""
    drawn = replace(concatenate(batches), state=_stated_by(system))
    positions, energies = drawn.positions, drawn.energies
    labelled = ~failed_calculations(drawn)
    filters = {
        "short_distance": too_close(positions, system.bonded_to, system.shortest_bohr),
        "failed_calculation": ~labelled,
        "energy": energies > energies[labelled].min(initial=np.inf) + (system.ceiling_ev or np.inf),
    }
    return thinned(drawn, system.regions, draw(system.regions)[0], filters)
