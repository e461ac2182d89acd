"""Whether several files have their energies on one zero."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pesweep.data.audit.finding import Finding
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.failed import highest_plausible
from pesweep.data.neighbours import nearest, pair_distances, sample
from pesweep.data.symmetry import ranked_distances

MAX_PROBES = 300
MAX_OTHERS = 5000
MIN_PAIRS = 5
MIN_OFFSET_EV = 0.05


def check_zeros(files: Sequence[tuple[Path, Dataset]]) -> Iterator[Finding]:
    """A finding for each file that lies plainly above or below the largest."""
    largest, reference = max(files, key=lambda file: len(file[1]))
    reference = reference[sample(np.arange(len(reference)), MAX_OTHERS)]
    for path, data in files:
        if path == largest:
            continue
        probes = data[sample(np.arange(len(data)), MAX_PROBES)]
        offset = _offset_where_they_meet(probes, reference) or _gap(probes, reference)
        if offset:
            message = (
                f"{path} lies {abs(offset):,.4g} eV {'above' if offset > 0 else 'below'} "
                f"{largest}. Are they on different energy zeros, at different levels of theory, "
                "or in different units?"
            )
            yield Finding("zeros", message, stops=True)


def _offset_where_they_meet(probes: Dataset, reference: Dataset) -> float:
    """How far the probes lie above frames of like shape, or 0 if that is not plain."""
    if min(len(probes), len(reference)) < MIN_PAIRS:
        return 0.0
    ours, theirs = _shapes(probes), _shapes(reference)
    partners, gaps = (found[:, 0] for found in nearest(ours, theirs, 1))
    # Each frame's nearest in its own set is itself, and the next shows how dense the set is.
    their_neighbours, their_spacing = (x[:, 1] for x in nearest(theirs[partners], theirs, 2))
    our_spacing = nearest(ours, ours, 2)[1][:, 1]
    # Elsewhere the files cover different regions, such as two temperatures.
    meeting = gaps <= 1.3 * np.minimum(our_spacing, their_spacing) + 1e-6
    if meeting.sum() < max(MIN_PAIRS, len(probes) / 20):
        return 0.0
    offsets = (probes.energies - reference.energies[partners])[meeting]
    usual_steps = (reference.energies[their_neighbours] - reference.energies[partners])[meeting]
    offset = float(np.median(offsets))
    noise = max(np.median(abs(offsets - offset)), np.median(abs(usual_steps)))
    return offset if abs(offset) > MIN_OFFSET_EV + 4 * noise else 0.0


def _gap(probes: Dataset, reference: Dataset) -> float:
    """Their difference in eV, if no wall or broken bond explains the higher one, or else 0."""
    offset = float(np.median(probes.energies) - np.median(reference.energies))
    high, low = (probes, reference) if offset > 0 else (reference, probes)
    unexplained = high.energies > highest_plausible(low, high.positions)
    return offset if unexplained.mean() > 0.5 else 0.0


def _shapes(data: Dataset) -> Floats:
    return 1 / ranked_distances(data.numbers, pair_distances(data.positions))
