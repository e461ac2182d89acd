"""`pesweep export`"""

from os import PathLike
from pathlib import Path

from pesweep.errors import PesweepError
from pesweep.potentials.fitted import FittedPotential


def export(
    model: str | PathLike[str], to: str, out: str | PathLike[str], name: str = "pes"
) -> list[Path]:
    """Write a model into the folder `out`, for "c" or for "schnetpack", and list the files."""
    potential = FittedPotential.load(Path(model))
    if to == "c":
        from pesweep.exporting.c_code import export_c

        return export_c(potential, Path(out), name)
    if to != "schnetpack":
        raise PesweepError(f"cannot export to {to!r}, only to c or schnetpack")
    if (kind := potential.members[0].kind) != "schnet" or len(potential.members) > 1:
        raise PesweepError(
            f"SchNetPack takes a single SchNet fit, and {model} is the mean of "
            f"{len(potential.members)} {kind} fit(s). The ASE calculator and C take every model."
        )
    try:
        from pesweep.exporting.schnetpack_model import export_schnetpack
    except ImportError as error:
        raise PesweepError(
            f"{error}. This export needs Python 3.12 or later, and pesweep's `schnetpack` extra."
        ) from None
    export_schnetpack(potential, path := Path(out, f"{name}.pt"))
    return [path]
