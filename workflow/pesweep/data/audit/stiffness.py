"""Whether bonds are as stiff as bonds can be.

Energies on a relative scale have no total to show their unit, but a wrong one scales every force
constant by a factor of 23 or more. Stiffness here is k r² / 2, the energy over the square of the
strain: about 20 eV for a bond to hydrogen, and 86 eV for N2.
"""

import numpy as np

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.elements import bond_lengths
from pesweep.data.neighbours import sample
from pesweep.data.pairs import pair_atoms

STIFF_ELEMENTS = 1, 6, 7, 8, 9, 16, 17  # their bonds cost much to compress
MIN_STIFFNESS_EV, MAX_STIFFNESS_EV = 1.2, 150.0
MIN_COMPRESSION_EV = 3.0  # times the square of the share by which a bond is compressed
MAX_BENDING_EV = 1.0  # what a bend from a line or a plane may cost, before any distance shows it
MAX_FRAMES = 2000


def odd_stiffness(data: Dataset, distances: Floats, compression: float) -> str | None:
    """What is impossible about the bonds' stiffness, in words, or None.

    Args:
        data: The frames.
        distances: Their pair distances (frames, pairs), in bohr.
        compression: The share by which the tightest frames' bonds are shorter than at rest.
    """
    above = data.energies - data.energies.min()
    all_stiff = set(data.numbers) <= set(STIFF_ELEMENTS)
    if all_stiff and above.max() < MIN_COMPRESSION_EV * compression**2:
        return (
            f"a bond is compressed by {compression:.0%}, and yet all energies are within "
            f"{above.max():.2g} eV"
        )
    frames = sample(np.arange(len(data)), MAX_FRAMES)
    strain = distances[above.argmin()] / distances[frames] - 1
    most = MAX_BENDING_EV + MAX_STIFFNESS_EV * (strain**2).sum(1)
    if np.mean(above[frames] > most) > 0.5:
        return "most frames lie higher above the lowest than the stiffest bonds could put them"
    stiffness = _from_forces(data[frames], distances[frames])
    if stiffness and (stiffness > MAX_STIFFNESS_EV or (all_stiff and stiffness < MIN_STIFFNESS_EV)):
        return f"its bonds are {stiffness / 20:.2g} times as stiff as a usual one"
    return None


def _from_forces(data: Dataset, distances: Floats) -> float | None:
    """The median stiffness in eV of the bonds that vibrate about their rest, if any do."""
    if data.forces is None:
        return None
    first, second = pair_atoms(len(data.numbers))
    rest = np.median(distances, axis=0)
    strain = distances / rest - 1
    amplitude = strain.std(0)
    bonded = abs(rest / bond_lengths(data.numbers) - 0.95) < 0.2
    found = []
    for pair in np.flatnonzero(bonded & (amplitude > 0.003) & (amplitude < 0.1)):
        bond = data.positions[:, first[pair]] - data.positions[:, second[pair]]
        pull = (data.forces[:, second[pair]] - data.forces[:, first[pair]]) / 2
        tension = (pull * bond).sum(1) / distances[:, pair]
        slope = np.polyfit(strain[:, pair], tension, 1)[0]
        if slope * amplitude[pair] > 0.5 * tension.std():
            found.append(slope * rest[pair] / 2)
    return float(np.median(found)) if found else None
