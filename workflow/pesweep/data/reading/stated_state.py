"""The charge and spin that a file states, against those that the user gives."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pesweep.data.dataset import ElectronicState, Floats
from pesweep.data.reading import keys
from pesweep.data.reading.claims import (
    Claim,
    claims_under,
    described,
    differ,
    frames_by_value,
    silent_frames,
)
from pesweep.data.reading.comments import MULTIPLICITIES
from pesweep.data.reading.frames import Frames, frame_ranges
from pesweep.data.reading.options import Reading
from pesweep.data.reading.values import number

MAX_ROUNDING = 0.02  # how far a charge or a spin may be from a whole number
CHARGES = {"neutral": 0, "cation": 1, "anion": -1, "dication": 2, "dianion": -2}
ONE_SURFACE = "Each is a surface of its own, so put each in a file of its own."


def settle_state(frames: Frames, reading: Reading, problems: list[str]) -> ElectronicState:
    """The frames' charge and multiplicity. Whatever stands in the way goes to `problems`."""
    claims = _charge_claims(frames, reading)
    charge = _settled(frames, "charge", claims, reading.charge, 0, problems)
    # A file that gives a spin and no charge is taken to be of a neutral molecule.
    electrons = int(frames.numbers[0].sum()) - (charge or 0)
    claims = _spin_claims(frames, reading, electrons)
    lowest = lowest_multiplicity(electrons)
    multiplicity = _settled(frames, "multiplicity", claims, reading.multiplicity, lowest, problems)

    if charge is None or multiplicity is None or not frames.numbers.all():
        return ElectronicState(charge, multiplicity)
    if multiplicity % 2 != lowest % 2 or multiplicity > electrons + 1:
        problems.append(
            f"with a charge of {charge} it has {electrons} electrons, which cannot have a "
            f"multiplicity of {multiplicity}."
        )
    return ElectronicState(charge, multiplicity)


def lowest_multiplicity(electrons: int) -> int:
    """That of a singlet or of a doublet."""
    return 1 + electrons % 2


def _settled(
    frames: Frames,
    setting: str,
    claims: Sequence[Claim],
    given: int | None,
    usual: int,
    problems: list[str],
) -> int | None:
    """One value for all frames. Frames that say nothing agree only with the `usual` one."""
    if not claims:
        return given
    claim = claims[0]
    silent = silent_frames(frames, claims)
    if differ(claims):
        problems.append(f"its frames differ in {setting}: {described(claims)}. {ONE_SURFACE}")
    elif claim.value is None and given is None:
        problems.append(f"cannot tell the {setting} from {claim.text}. Give --{setting}.")
    elif None not in (claim.value, given) and claim.value != given:
        problems.append(
            f"it states a {setting} of {claim.value} ({claim.text}), but --{setting} is {given}. "
            "Leave the option out, or correct the file."
        )
    elif len(silent) and given is None and claim.value != usual:
        problems.append(
            f"it has {described(claims)}, but no {setting} in {frame_ranges(silent)}. "
            f"{ONE_SURFACE} If all are alike, give --{setting} {claim.value}."
        )
    else:
        return claim.value if given is None else given
    return None


def _whole(value: Any) -> int | None:
    found = number(value)
    if np.isfinite(found) and abs(found - round(found)) <= MAX_ROUNDING:
        return round(found)
    return None


def _charge(value: Any) -> int | None:
    text = str(value).lower()
    return CHARGES.get(text, _whole(re.sub(r"^(\d+)([-+])$", r"\2\1", text)))


def _charge_claims(frames: Frames, reading: Reading) -> list[Claim]:
    claims = claims_under(frames, partial(keys.matches, keys.CHARGE), _charge)
    # Q is a charge in PhysNet's files, and elsewhere it may be a coordinate.
    under_q = claims_under(frames, lambda key: key.lower() == "q", _whole)
    if all(claim.value is not None for claim in under_q):
        claims += under_q
    if claims or reading.charge is not None:
        return claims
    # Several of ASE's calculators take the total charge from the atoms' initial ones.
    if claims := _sums(frames, "initial_charges"):
        return claims
    # Partial charges may be counted from any zero, so only a change in their sum says anything.
    claims = _sums(frames, "charges")
    return claims if differ(claims) else []


def _sums(frames: Frames, name: str) -> list[Claim]:
    """Each frame's sum of a per-atom column, if these are all whole numbers."""
    if name not in frames.per_atom:
        return []
    return _whole_claims(frames, f"the sum of {name}", frames.per_atom[name].sum(1))


def _whole_claims(frames: Frames, source: str, values: Floats) -> list[Claim]:
    if np.isinf(values).any() or (abs(values - values.round()) > MAX_ROUNDING).any():
        return []
    column = [None if np.isnan(value) else int(value) for value in values.round()]
    by_value = frames_by_value(frames, column)
    return [Claim(value, f"{source}={value}", where) for value, where in by_value.items()]


def _multiplicity(value: Any) -> int | None:
    found = MULTIPLICITIES.get(str(value).lower(), _whole(value))
    return found if found is not None and found > 0 else None


def _from_unpaired(value: Any) -> int | None:
    unpaired = _whole(value)
    return None if unpaired is None else abs(unpaired) + 1


def _from_spin(value: Any, electrons: int) -> int | None:
    """`spin` is 2S + 1 to MACE and OMol, and 2S to PySCF. Only one suits the electrons' parity."""
    if str(value).lower() in MULTIPLICITIES:
        return _multiplicity(value)
    spin = _whole(value)
    if spin is None:
        return _from_unpaired(2 * number(value))  # a half is S itself
    if spin <= 0 or spin % 2 == electrons % 2:
        return _from_unpaired(spin)
    return spin


def _spin_claims(frames: Frames, reading: Reading, electrons: int) -> list[Claim]:
    is_spin = partial(keys.matches, keys.SPIN)
    claims = claims_under(frames, is_spin, partial(_from_spin, electrons=electrons))
    # 0 and 1 could each mean a singlet, but not in one file.
    as_written = claims_under(frames, is_spin, _whole)
    if not differ(claims) and {0, 1} <= {claim.value for claim in as_written}:
        return as_written
    claims += claims_under(frames, partial(keys.matches, keys.MULTIPLICITY), _multiplicity)
    claims += claims_under(frames, partial(keys.matches, keys.UNPAIRED), _from_unpaired)
    if claims or reading.multiplicity is not None:
        return claims

    moments = _sums(frames, "initial_magmoms")
    if "magmom" in frames.scalars:
        computed = np.array([number(value) for value in frames.scalars["magmom"]])
        moments = _whole_claims(frames, "magmom", computed) or moments
    claims = [claim._replace(value=_from_unpaired(claim.value)) for claim in moments]
    # Moments that the electrons cannot have, or none at all, are only a guess to start from.
    possible = all(claim.value % 2 != electrons % 2 for claim in claims)
    if differ(claims) or (possible and any(claim.value > 1 for claim in claims)):
        return claims
    return []
