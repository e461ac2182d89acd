"""The memory and time of the H2+ study's jobs. They rest on `docs/performance.md`."""

from pesweep.campaign.needs import BASE_MB, TORCH_MB, Need
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.plan import H2PlusPlan

CELL_SECONDS = 1.2e-9  # for each step, point and unit of a cell's two networks


def _cell_seconds(plan: H2PlusPlan, cell: Cell) -> float:
    protocol = plan.config.protocol
    adam_step = CELL_SECONDS * protocol.points_from(cell.cutoff) * protocol.units
    return cell.steps * (adam_step if cell.optimizer == "adam" else 1e-3 + 100 * adam_step)


def cells_need(plan: H2PlusPlan, name: str) -> Need:
    """That of the cell or bundle with this name."""
    return Need(sum(_cell_seconds(plan, cell) for cell in plan.cells_named(name)))


def judging_need(plan: H2PlusPlan) -> Need:
    """Four cells are trained again, and every cell is read twice."""
    cells = plan.main_cells()
    retraining = 4 * _cell_seconds(plan, cells[-1])
    return Need(10 + retraining + 1e-3 * len(cells), BASE_MB + len(cells) // 25)


def autograd_need(plan: H2PlusPlan) -> Need:
    """That of training a few cells again with PyTorch."""
    return Need(20 + 5e-4 * plan.config.steps, TORCH_MB)
