"""The units that a file states, wherever it puts them, against those that the user gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from pesweep.data.reading import keys
from pesweep.data.reading.claims import (
    Claim,
    claims_under,
    described,
    differ,
    frames_by_value,
    silent_frames,
)
from pesweep.data.reading.frames import Frames, frame_ranges
from pesweep.data.reading.options import option
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, energy_unit, force_unit, is_unit, length_unit

# For each option: what it is the unit of, what reads a spelling, and what it may be.
MATTERS = {"energy_unit": "energies", "length_unit": "lengths", "force_unit": "forces"}
PARSERS = {"energy_unit": energy_unit, "length_unit": length_unit, "force_unit": force_unit}
CHOICES = {
    "energy_unit": ", ".join(ENERGY_UNITS),
    "length_unit": ", ".join(LENGTH_UNITS),
    "force_unit": "an energy over a length, such as hartree/bohr",
}
UNIT_SYSTEMS = {"metal": "eV/angstrom angstrom", "real": "kcal/mol/angstrom angstrom", "ase": "eV"}
# Where one of these ends a key, it is a unit, though not one that can be converted.
OTHER_UNITS = re.compile(r".*_(k|kelvin|a?j|joules?|j_mol|cal|cal_mol|kev|[mgt]?hz|n|[np]n)")


@dataclass(frozen=True)
class StatedUnit:
    """All that a file says about one unit.

    Attributes:
        setting: The option that gives it: "energy_unit", "length_unit" or "force_unit".
        claims: The file's statements.
        usual: The unit that holds where neither the file nor the user gives one, if any does.
    """

    setting: str
    claims: Sequence[Claim]
    usual: str | None

    def is_open(self, frames: Frames) -> bool:
        """Whether the file needs the option."""
        problems: list[str] = []
        self.settle(frames, None, problems)
        return bool(problems)

    def settle(self, frames: Frames, given: str | None, problems: list[str]) -> str | None:
        """The unit, with the option as `given`. Whatever stands in the way goes to `problems`."""
        matter, name = MATTERS[self.setting], option(self.setting)
        if not self.claims:
            if not given and not self.usual:
                problems.append(
                    f"this {frames.format} does not say what unit its {matter} are in. "
                    f"Give {name}: {CHOICES[self.setting]}."
                )
            return given or self.usual
        claim = self.claims[0]
        silent = silent_frames(frames, self.claims)
        if differ(self.claims):
            problems.append(
                f"its {matter} are in different units: {described(self.claims)}. Put the frames "
                "of each unit in a file of their own, and give all the files."
            )
        elif claim.value is None and not given:
            problems.append(
                f"the unit of its {matter} ({claim.text}) is not one that pesweep knows. If it "
                f"is another name for one, give {name}: {CHOICES[self.setting]}."
            )
        elif claim.value and given and given != claim.value:
            problems.append(
                f"it states that its {matter} are in {claim.value} ({claim.text}), but {name} is "
                f"{given}. Leave the option out, or correct the file."
            )
        elif len(silent) and not given and claim.value != self.usual:
            problems.append(
                f"it has {described(self.claims)}, but no unit in {frame_ranges(silent)}. If all "
                f"its {matter} are in {claim.value}, say so with {name}."
            )
        return given or claim.value


def stated_length_unit(frames: Frames) -> StatedUnit:
    """What a file says about the unit of its positions."""
    claims = _for_subject(frames, "length_unit")
    general = _general(frames, "length_unit")
    # Files "in atomic units" often keep their positions in Å, so the option may overrule that.
    if not claims and general and all(_is_atomic(claim) for claim in general):
        return StatedUnit("length_unit", [], "bohr")
    return StatedUnit("length_unit", claims or general, frames.usual_length_unit)


def stated_energy_unit(frames: Frames, key: str, in_values: Sequence[str | None]) -> StatedUnit:
    """What a file says about the unit of `key`. `in_values` are the units after its numbers."""
    own = _own(frames, key, "energy_unit")
    for text, where in frames_by_value(frames, in_values).items():
        own.append(Claim(energy_unit(text), f"{key} in {text}", where))
    claims = own or _for_subject(frames, "energy_unit") or _general(frames, "energy_unit")
    claims = claims or _unknown_in_name(frames, key)
    return StatedUnit("energy_unit", claims, frames.usual_energy_unit)


def stated_force_unit(frames: Frames, key: str, energy: str, length: str) -> StatedUnit:
    """What a file says about the unit of `key`, beside energies and lengths in those units."""
    claims = _own(frames, key, "force_unit") or _for_subject(frames, "force_unit")
    claims = claims or _general(frames, "force_unit") or _unknown_in_name(frames, key)
    # A name such as forces_kcal_mol gives half of the unit.
    energy = _unit_in_name(key, energy_unit) or energy
    return StatedUnit("force_unit", claims, f"{energy}/{length}")


def unit_in_name(key: str) -> str | None:
    """The unit of energy that a key's name holds, as `energy_kcal_mol` does."""
    return _unit_in_name(key, energy_unit)


def _unit_in_name(key: str, parse: Callable[[str], str | None]) -> str | None:
    words = re.sub("energy|energies|forces?|gradients?", "_", keys.words(key)).split("_")
    longest_first = sorted(combinations(range(len(words) + 1), 2), key=lambda x: x[0] - x[1])
    units = (parse("".join(words[start:end])) for start, end in longest_first)
    return next(filter(None, units), None)


def _unknown_in_name(frames: Frames, key: str) -> list[Claim]:
    if OTHER_UNITS.fullmatch(keys.words(key)):
        return [Claim(None, f"the key {key}", frames.indices)]
    return []


def _parsed(setting: str) -> Callable[[Any], str | None]:
    def parse(value: Any) -> str | None:
        # SchNetPack takes a number as a multiple of ASE's unit.
        if value == 1:
            value = {"energy_unit": "eV", "length_unit": "Å", "force_unit": "eV/Å"}[setting]
        return PARSERS[setting](str(value))

    return parse


def _own(frames: Frames, key: str, setting: str) -> list[Claim]:
    """The claims about this very key: in its name, or under one such as `<key>_unit`."""
    subject = keys.words(key)
    claims = claims_under(frames, lambda x: keys.unit_subject(x) == subject, _parsed(setting))
    if unit := _unit_in_name(key, PARSERS[setting]):
        claims.append(Claim(unit, f"the key {key}", frames.indices))
    return claims


def _for_subject(frames: Frames, setting: str) -> list[Claim]:
    """The claims under keys such as `energy_unit`, `r_unit` and `units.forces`."""

    def is_key(key: str) -> bool:
        return bool(keys.UNIT_SUBJECTS[setting].fullmatch(keys.unit_subject(key) or ""))

    return claims_under(frames, is_key, _parsed(setting))


def _general(frames: Frames, setting: str) -> list[Claim]:
    """The claims under `units`, which may list units of any kind."""
    claims = []
    for claim in claims_under(frames, lambda key: keys.unit_subject(key) == "", str):
        spellings = list(_listed_units(claim.value))
        if not spellings and setting == "energy_unit":
            claims.append(claim._replace(value=None))
        units = [PARSERS[setting](text) for text in spellings]
        if setting == "energy_unit" and not any(units):
            units = [(force_unit(text) or "").rpartition("/")[0] for text in spellings]
        claims += [claim._replace(value=unit) for unit in dict.fromkeys(units) if unit]
    return claims


def _listed_units(text: str) -> Iterator[str]:
    text = UNIT_SYSTEMS.get(text.lower(), text)
    words = [word for word in re.split(r"""[\s,;:={}"']+""", text) if word]
    # "kcal mol-1 A-1" is one unit, but "eV A" is two.
    if is_unit(text) and (len(words) == 1 or text.endswith("1")):
        yield text
    else:
        yield from filter(is_unit, words)


def _is_atomic(claim: Claim) -> bool:
    spellings = _listed_units(claim.text.partition("=")[2])
    return all(energy_unit(text) for text in spellings if length_unit(text))
