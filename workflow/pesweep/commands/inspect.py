"""`pesweep inspect`"""

from os import PathLike
from pathlib import Path
from typing import Any

from pesweep.data.audit.report import Audit, audit
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import reading_from


def inspect(file: str | PathLike[str], **reading: Any) -> Audit:
    """Read a data file and audit it. `reading` takes the command's options, with underscores."""
    return audit(read_labelled(Path(file), reading_from(reading)))
