"""The options that say how to read a data file."""

from argparse import ArgumentTypeError, BooleanOptionalAction
from typing import Any

from pesweep.units import ENERGY_UNITS, LENGTH_UNITS

FORMATS = (
    "extended or plain XYZ, ASE's .traj and .db, .npz of sGDML, MD17, PhysNet or pesweep, or a "
    "CSV of distances; perhaps compressed"
)


def whole_numbers(text: str) -> list[int]:
    """An argument such as "3,17" as a list."""
    if not all(word.strip().isdecimal() for word in text.split(",")):
        raise ArgumentTypeError(f"{text!r} should be whole numbers with commas between")
    return [int(word) for word in text.split(",")]


def add_geometry_options(command: Any) -> Any:
    """Add the options for frames without labels. Returns the function that adds more to them."""
    add = command.add_argument_group("reading the file").add_argument
    add("--length-unit", metavar="UNIT", help=", ".join(LENGTH_UNITS))
    add("--atoms", metavar="SYMBOLS", help="a CSV's atoms, in order: OHH")
    add("--charge", type=int, metavar="Q", help="the total charge, if the file does not say")
    add("--multiplicity", type=int, metavar="M", help="the spin multiplicity 2S + 1, likewise")
    return add


def add_reading_options(command: Any, ceiling: bool = True) -> None:
    """Add an option to a command's parser for each field of `Reading`, perhaps but `ceiling`."""
    add = add_geometry_options(command)
    add("--energy-unit", metavar="UNIT", help=", ".join(ENERGY_UNITS))
    add("--force-unit", metavar="UNIT", help="if not the energy's over the length's: hartree/bohr")
    add("--energy-key", metavar="KEY", help="where the energies are, if that is not plain")
    add("--forces-key", metavar="KEY", help="likewise for the forces")
    add("--forces", action=BooleanOptionalAction, help="insist on forces, or ignore them")
    add("--gradients", action="store_true", help="the force columns hold gradients")
    if ceiling:
        add(
            "--ceiling",
            dest="ceiling_ev",
            type=float,
            metavar="EV",
            help="drop frames that lie more than this many eV above the lowest",
        )
    add(
        "--drop",
        type=whole_numbers,
        metavar="I,J",
        help="drop these frames, counted from 0 through all the files",
    )
    add("--group-by", metavar="KEY", help="keep frames that share this key in one part")
    add(
        "--despite",
        action="append",
        choices=["lengths", "energies", "forces", "outliers", "level", "zeros"],
        help="overrule this check; outliers keeps what look like failed calculations",
    )
