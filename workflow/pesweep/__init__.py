"""Fit small-molecule potential energy surfaces, and say which differences are real."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pesweep.version import __version__

__all__ = [
    "FailedFitWarning",
    "OutsideRangeWarning",
    "PesweepError",
    "__version__",
    "check",
    "export",
    "fit",
    "init",
    "inspect",
    "learn",
    "load",
    "predict",
    "propose",
]

if TYPE_CHECKING:
    from pesweep.commands.check import check
    from pesweep.commands.export import export
    from pesweep.commands.fit import fit
    from pesweep.commands.fit_report import FailedFitWarning
    from pesweep.commands.init import init
    from pesweep.commands.inspect import inspect
    from pesweep.commands.learn import learn
    from pesweep.commands.predict import predict
    from pesweep.commands.propose import propose
    from pesweep.errors import PesweepError
    from pesweep.exporting.calculator import OutsideRangeWarning
    from pesweep.exporting.surface import load

# Each is imported when it is first used, so that a job, or `--help`, pays for none of the others.
_MODULES = {
    "FailedFitWarning": "commands.fit_report",
    "OutsideRangeWarning": "exporting.calculator",
    "PesweepError": "errors",
    "check": "commands.check",
    "export": "commands.export",
    "fit": "commands.fit",
    "init": "commands.init",
    "inspect": "commands.inspect",
    "learn": "commands.learn",
    "load": "exporting.surface",
    "predict": "commands.predict",
    "propose": "commands.propose",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pesweep' has no attribute '{name}'")
    return resolve_name(f"pesweep.{_MODULES[name]}:{name}")
