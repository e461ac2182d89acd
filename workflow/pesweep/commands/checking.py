"""`pesweep check`"""

from os import PathLike
from pathlib import Path

from pesweep.deploy.check.report import Check
from pesweep.models.potential import Potential


def check(
    model: str | PathLike[str], out: str | PathLike[str] | None = None, seed: int = 0
) -> Check:
    """Check a model for dynamics. The folder `out` gets `check.json` and `doubtful.extxyz`."""
    result = Check.of(Potential.load(Path(model)), seed)
    if out is not None:
        result.write(Path(out))
    return result
