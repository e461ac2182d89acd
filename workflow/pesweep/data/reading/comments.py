"""Comments in free text: those of plain XYZ, and the lines above a table."""

import re
from functools import lru_cache
from typing import Any

from pesweep.data.reading import keys
from pesweep.data.reading.cells import CELL_KEYS, Box, box_of
from pesweep.data.reading.values import NUMBER, number, quantity
from pesweep.units import is_unit

# Quoted text, a colon or an equals sign, or a word. A word has commas as in 1,5 or (d,p) only.
TOKEN = re.compile(r'"[^"]*"|[:=]|(?:\(\w+,\w+\)|[^\s:=;,"]|(?<=\d),(?=\d))+')
ASSIGNING = ":", "="
IS_NUMBER = re.compile(NUMBER, re.I)
CELL = re.compile(
    rf"\b(?:cell|box|lattice)(?:\(\w*\))?[\s:=\"]+((?:{NUMBER}(?:[\s,]+|\b)){{3,9}})\"?", re.I
)
LONE_NUMBER = re.compile(r"(?<![^\s:=])([-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![^\s,;]|,\d)")
STAND_IN = "987654321"  # with its index and ".0", it takes the place of a number
MENTIONS_BOX = re.compile("|".join(["pbc", *CELL_KEYS]))
PBC = re.compile(r'\bpbc\s*[:=]\s*"?((?:(?:true|false|[tf01])\b[\s,]*){1,3})"?', re.I)
METHOD_AND_BASIS = re.compile(
    r"[a-zω][^/]*/(aug-|cc-p|def2|ma-|[36]-\d\d|sto-|pc|a?v[dtq5]z|cbs).*", re.I
)
MULTIPLICITIES = {"singlet": 1, "doublet": 2, "triplet": 3, "quartet": 4, "quintet": 5, "sextet": 6}
# These spell units, but standing alone they are more likely to be something else.
ORDINARY_WORDS = "a", "aa", "au", "atomic", "cm", "pm", "nm", "ha", "eh", "ry"


def read_comment(comment: str) -> tuple[dict[str, Any], Box | None]:
    """A plain XYZ comment's values, and its box if it gives a periodic one.

    Each number is under the word before it, as text if a unit follows it. One without such a word
    is `energy`, or `energy_2` if it is the second of several numbers.

    Raises:
        ValueError: Its cell is malformed.
    """
    if IS_NUMBER.fullmatch(comment.strip()):
        return {"energy": number(comment)}, None
    box = None
    if MENTIONS_BOX.search(comment.lower()):
        comment, box = _without_box(comment)
    values = _values_by_form(comment)
    if not values and len(comment.split()) == 1:
        values = {"energy": comment.strip()}  # so that the message can show it
    return values, box


def _without_box(comment: str) -> tuple[str, Box | None]:
    cell = pbc = None
    if found := CELL.search(comment):
        cell = [number(word) for word in IS_NUMBER.findall(found[1])]
        comment = comment.replace(found[0], " ")
    if found := PBC.search(comment):
        pbc = [word[0] in "tT1" for word in re.findall(r"\w+", found[1])]
        comment = comment.replace(found[0], " ")
    return comment, box_of(cell, pbc)


def statements(remark: str) -> dict[str, Any]:
    """The units, charge, spin and level of theory that a title or a `#` line states."""
    return keys.statements_in(_values(remark))


def _values_by_form(comment: str) -> dict[str, Any]:
    """A file's comments differ in little but their numbers, so their words are read only once."""
    pieces = LONE_NUMBER.split(comment)
    numbers = pieces[1::2]
    return {key: form.format(*numbers) for key, form in _forms(tuple(pieces[::2])).items()}


@lru_cache(maxsize=256)
def _forms(between_numbers: tuple[str, ...]) -> dict[str, str]:
    """Each key's value, with a field of `str.format` in the place of a number."""
    first, *rest = between_numbers
    text = first + "".join(f"{STAND_IN}{index}.0{words}" for index, words in enumerate(rest))
    forms = {}
    for key, value in _values(text).items():
        escaped = value.replace("{", "{{").replace("}", "}}")
        forms[key] = re.sub(rf"{STAND_IN}(\d+)\.0", r"{\1}", escaped)
    return forms


def _values(text: str) -> dict[str, Any]:
    tokens = TOKEN.findall(text)
    values: dict[str, Any] = {}
    unnamed = []
    count = 0
    name = ""  # the word that the next value belongs to
    latest = ""  # the key of the number just read, which a unit may follow
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in ASSIGNING or token in ("in", "#"):
            continue
        assigned = bool(name) and before in ASSIGNING
        word = token.strip('"')
        preceding, latest = latest, ""
        if _is_quantity(word):
            count += 1
            latest = name or f"energy_{count}"
            values[latest] = word
            if not name:
                unnamed.append(latest)
        elif preceding and after not in ASSIGNING and _is_unit(word):
            values[preceding] += f" {word}"
        elif name and not assigned and word.startswith(("(", "[")) and keys.is_energy(name):
            name += f" {word}"
            continue
        elif _is_unit(word) and (assigned or before == "in" or not _is_ordinary(word)):
            _add_unit(values, name, word)
            if not assigned:
                continue  # the name still waits for its number: "energy in eV: -6.1"
        elif assigned:
            values[name] = word
        elif word.lower() in MULTIPLICITIES:
            values["multiplicity"] = word
        elif METHOD_AND_BASIS.fullmatch(word):
            values["level"] = word
        else:
            name = word.lstrip("#") if word.lstrip("#")[:1].isalpha() else ""
            continue
        name = ""
    if count == 1 and unnamed:
        values["energy"] = values.pop(unnamed[0])
    return values


@lru_cache(maxsize=1024)
def _is_unit(word: str) -> bool:
    return is_unit(word)


def _is_ordinary(word: str) -> bool:
    return word.lower().rstrip(".") in ORDINARY_WORDS


def _is_quantity(word: str) -> bool:
    if IS_NUMBER.fullmatch(word):
        return True
    unit = quantity(word)[1]
    # Without a decimal point or a known unit it is a name, such as 3A2.
    return unit is not None and ("." in word or _is_unit(unit))


def _add_unit(values: dict[str, Any], name: str, unit: str) -> None:
    if name.lower() not in ("unit", "units") and keys.unit_subject(name):
        values[name] = unit
    elif any(keys.matches(subject, name) for subject in keys.UNIT_SUBJECTS.values()):
        values[f"{name}_unit"] = unit
    else:
        values["units"] = f"{values.get('units', '')} {unit}".strip()
