"""The level of theory that a file states."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from pesweep.data.reading import keys
from pesweep.data.reading.claims import Claim, claims_under, described, differ, silent_frames
from pesweep.data.reading.frames import Frames

DEFAULT_HEAD = "default"  # where MACE puts the frames that name none
ELECTRONIC_STATE = re.compile(r"[sdtq]?\d|ground|excited|singlet|doublet|triplet")
ADVICE = "Each is a surface of its own. If they are one all the same, give --despite level."


@dataclass(frozen=True)
class Level:
    """A level of theory, as the values of the keys that state it. It may have none."""

    values: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.values.items())

    def contradicts(self, other: "Level") -> bool:
        """Whether the two differ under one key, or name different methods under any."""
        for key in self.values.keys() & other.values.keys():
            if _spelling(self.values[key]) != _spelling(other.values[key]):
                return True
        if {*self._theory_keys()} & {*other._theory_keys()}:
            return False
        # One may give the method and the basis apart, and the other in one.
        ours, theirs = self._names(), other._names()
        return not (ours <= theirs or theirs <= ours)

    def _theory_keys(self) -> list[str]:
        return [key for key in self.values if keys.matches(keys.THEORY, key)]

    def _names(self) -> set[str]:
        text = " ".join(self.values[key] for key in self._theory_keys())
        return set(map(_spelling, re.findall(r"[^\s/]+", text)))


def _spelling(value: object) -> str:
    return re.sub(r"[\s_-]", "", str(value).lower())


def settle_level(frames: Frames, problems: list[str]) -> Level:
    """The frames' level of theory. If they differ in it, that goes to `problems`."""
    by_key = _claims_by_key(frames)
    conflicting = [claims for claims in by_key.values() if differ(claims)]
    levels = {key: claims[0].text.partition("=")[2] for key, claims in by_key.items()}
    # Joined files may each have had their own key for it.
    for first, second in combinations(by_key, 2):
        apart = not np.isin(by_key[first][0].frames, by_key[second][0].frames).any()
        if apart and not conflicting:
            ours, theirs = (_level_beside(by_key, levels, key) for key in (first, second))
            if ours.contradicts(theirs):
                conflicting.append(by_key[first] + by_key[second])
    if conflicting:
        found = "; ".join(map(described, conflicting))
        problems.append(f"its frames differ in their level of theory: {found}. {ADVICE}")
    return Level({key: x for key, x in levels.items() if _spelling(x) != DEFAULT_HEAD})


def _level_beside(by_key: Mapping[str, list[Claim]], values: Mapping[str, str], key: str) -> Level:
    """The whole level of the first frame that has `key`."""
    frame = by_key[key][0].frames[0]
    return Level({name: values[name] for name in by_key if frame in by_key[name][0].frames})


def _claims_by_key(frames: Frames) -> dict[str, list[Claim]]:
    by_key: dict[str, list[Claim]] = {}
    for key in dict.fromkeys([*frames.metadata, *frames.scalars]):
        is_state = key.lower() == "state"
        if not (is_state or keys.matches(keys.THEORY, key) or keys.matches(keys.SURFACE, key)):
            continue
        claims = claims_under(frames, key.__eq__, _spelling)
        # A `state` may as well be "reactant".
        if is_state and not all(ELECTRONIC_STATE.fullmatch(claim.value) for claim in claims):
            continue
        if claims:
            by_key.setdefault(keys.words(key.rpartition(".")[2]), []).extend(claims)
    if "head" in by_key and len(silent := silent_frames(frames, by_key["head"])):
        by_key["head"].append(Claim(DEFAULT_HEAD, "no head", silent))
    return by_key
