"""Whether lengths and energies are of a size that a molecule can have."""

from collections.abc import Iterator

import numpy as np

from pesweep.data.audit.finding import Finding
from pesweep.data.audit.stiffness import odd_stiffness
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.elements import bond_lengths
from pesweep.data.reading.options import Reading, option
from pesweep.units import EV_PER_HARTREE

MIN_FRAMES = 20  # fewer need not include a bond near its rest
# The tightest bond of low-lying frames, over its usual length, is between these. Bohr taken for
# ångström multiplies it by 1.89.
MIN_BOND, MAX_BOND = 0.58, 1.45
MAX_EV_PER_ATOM = 3.0  # the median energy above the lowest


def check_units(data: Dataset, distances: Floats, used: Reading) -> Iterator[Finding]:
    """Findings on the units in `used`. `distances` are (frames, pairs), in bohr."""
    if len(data) < MIN_FRAMES:
        return
    above = data.energies - data.energies.min()
    low = above <= np.quantile(above, 0.02)
    tight = (distances / bond_lengths(data.numbers)).min(1)
    loose = (distances / bond_lengths(data.numbers, loose=True)).min(1)
    resting = float(np.median(tight[low]))
    # A scan that never reaches the well still has its closest frames to show the scale.
    too_long = min(np.median(loose[low]), np.quantile(loose, 0.001) / 0.75) > MAX_BOND
    if resting < MIN_BOND or too_long:
        other = "bohr" if too_long else "angstrom"
        advice = "Check it"
        if other != used.length_unit:
            advice = f"Give {option('length_unit')} {other}"
        yield Finding(
            "lengths",
            f"Read in {used.length_unit}, the shortest bond of the lowest frames is {resting:.2f} "
            f"times its usual length, so that unit looks wrong. {advice}.",
            stops=True,
        )
        return
    compression = 1 - np.quantile(tight, 0.01) / resting
    if cause := _odd_size(data) or odd_stiffness(data, distances, compression):
        message = f"Read in {used.energy_unit}, {cause}. Give the right {option('energy_unit')}."
        yield Finding("energies", message, stops=True)


def _odd_size(data: Dataset) -> str | None:
    total = -0.5 * np.power(data.numbers, 2.4).sum()  # hartree, within a few percent for any atom
    typical = np.median(data.energies)
    lowest = np.quantile(data.energies, 0.01)
    if max(data.numbers) > 2 and 0.97 < typical / total < 1.06 and lowest / total < 1.06:
        return f"its energies are near {typical:.5g} eV, which is this molecule's total in hartree"
    if typical < 2 * total * EV_PER_HARTREE:
        return (
            f"its energies are near {typical:.5g} eV, far below the "
            f"{total * EV_PER_HARTREE:.3g} eV of all the molecule's electrons"
        )
    if (middle := typical - lowest) > MAX_EV_PER_ATOM * max(3, len(data.numbers)):
        return f"half its frames are more than {middle:.3g} eV above the lowest"
    return None
