"""`pesweep inspect`"""

from dataclasses import replace
from typing import Any

from pesweep.commands.paths import Names, paths_of
from pesweep.data.audit.report import Audit, audit
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import reading_from
from pesweep.data.trajectories import trajectory_blocks


def inspect(file: Names, **reading: Any) -> Audit:
    """Read data as a fit would, and audit it.

    Args:
        file: A data file, or several of one surface.
        reading: How to read it: `energy_unit`, `length_unit`, `force_unit`, `energy_key`,
            `forces_key`, `forces`, `gradients`, `atoms`, `charge`, `multiplicity`, `group_by`,
            `ceiling_ev`, `drop` and `despite`, as the manual's page on data explains them.

    Returns:
        What was read (`facts`), what is doubtful (`findings`), and whether it `passed`.
    """
    read = read_labelled(paths_of(file), reading_from(reading))
    report = audit(read)
    blocks = trajectory_blocks(read.data) if read.data.groups is None else None
    return replace(report, facts=report.facts | {"split": str(blocks) if blocks else None})
