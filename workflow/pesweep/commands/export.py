"""`pesweep export`"""

from pathlib import Path

from pesweep.commands.paths import Name
from pesweep.errors import PesweepError
from pesweep.files import write_text
from pesweep.outputs import claim
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential


def export(model: Name, to: str, out: Name, name: str = "pes", force: bool = False) -> list[Path]:
    """Write a model in a form that other programs can call.

    Args:
        model: The model file.
        to: "c", for C99 with a Fortran module; or "schnetpack", for a single SchNet fit.
        out: The folder to write into.
        name: It starts the name of each file, and of each C function.
        force: Replace files that pesweep did not write, or that were changed since.

    Returns:
        The files that were written.
    """
    if to not in ("c", "schnetpack"):
        raise PesweepError(f"cannot export to {to!r}, only to c or schnetpack")
    potential = FittedPotential.load(Path(model))
    if to == "c":
        return _to_c(potential, Path(model), Path(out), name, force)
    return _to_schnetpack(potential, Path(model), Path(out, f"{name}.pt"), force)


def _to_c(
    potential: FittedPotential, model: Path, folder: Path, name: str, force: bool
) -> list[Path]:
    from pesweep.exporting.c_code import c_sources

    texts = {folder / file: text for file, text in c_sources(potential, name).items()}
    with claim(texts, force, [model]) as claimed, claimed.writing():
        for path, text in texts.items():
            write_text(path, text)
    return list(texts)


def _to_schnetpack(potential: FittedPotential, model: Path, path: Path, force: bool) -> list[Path]:
    kind = potential.ensemble.architecture.settings().kind
    members = sum(len(term.members) for term in potential.terms if isinstance(term, Ensemble))
    if kind != "schnet" or members > 1:
        raise PesweepError(
            f"SchNetPack takes a single SchNet fit, and {model} is the mean of "
            f"{members} {kind} fit(s). The ASE calculator and C take every model."
        )
    try:
        from pesweep.exporting.schnetpack_model import export_schnetpack
    except ImportError as error:
        raise PesweepError(
            f"{error}. This export needs Python 3.12 or later, and pesweep's `schnetpack` extra."
        ) from None
    with claim([path], force, [model]) as claimed, claimed.writing():
        export_schnetpack(potential, path)
    return [path]
