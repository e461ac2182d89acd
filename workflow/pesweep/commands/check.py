"""`pesweep check`"""

from os import PathLike
from pathlib import Path

from pesweep.checks.report import Check
from pesweep.potentials.fitted import FittedPotential


def check(
    model: str | PathLike[str], out: str | PathLike[str] | None = None, seed: int = 0
) -> Check:
    """Check a model for dynamics. The folder `out` gets `check.json` and `doubtful.extxyz`."""
    result = Check.of(FittedPotential.load(Path(model)), seed)
    if out is not None:
        result.write(Path(out))
    return result
