"""Label sampled points with an ASE calculator, a batch at a time, and gather the batches."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pesweep.data.dataset import Dataset, ElectronicState, concatenate, named_targets
from pesweep.data.failed import failed_calculations
from pesweep.data.geometry import cartesian
from pesweep.errors import PesweepError
from pesweep.learning.calculators import FailedCalculationError, Labeller
from pesweep.learning.sampling import draw, thinned, too_close
from pesweep.learning.settings import Sampling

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


def labeller_of(system: Sampling) -> Labeller:
    """A new ASE calculator, made with the given arguments alone."""
    return Labeller(system, system.numbers, ElectronicState())


def label(system: Sampling, labeller: Labeller, points: Dataset, first: int) -> Iterator[int]:
    """Fill in the labels from point `first` on, and say after each how many are done.

    A point whose calculation fails keeps its NaN, so that one of them cannot hold up the rest.
    """
    short = too_close(points.positions, system.bonded_to, system.shortest_bohr)
    done, first_cause = first, ""
    for index in np.flatnonzero(~short[first:]) + first:
        try:
            points.energies[index], forces = labeller(points.positions[index])
        except FailedCalculationError as error:
            log.warning("point %d of this batch failed: %s", index, error)
            first_cause = first_cause or str(error)
        else:
            if points.forces is not None:
                points.forces[index] = forces
            # A failure may be the job's end, so it is tried again on resuming.
            done = int(index) + 1
        yield done
    if (~short).sum() > 3 and np.isnan(points.energies).all():
        raise PesweepError(
            f"{system.calculator} failed on every point of this batch: {first_cause}"
        )


def gather(system: Sampling, batches: Sequence[Dataset]) -> tuple[Dataset, dict[str, int]]:
    """The points that pass the filters, and how many each filter dropped in turn."""
    drawn = replace(concatenate(batches), state=system.stated())
    positions, energies = drawn.positions, drawn.energies
    labelled = ~failed_calculations(drawn)
    filters = {
        "short_distance": too_close(positions, system.bonded_to, system.shortest_bohr),
        "failed_calculation": ~labelled,
        "energy": energies > energies[labelled].min(initial=np.inf) + (system.ceiling_ev or np.inf),
    }
    return thinned(drawn, system.regions, draw(system.regions)[0], filters)
