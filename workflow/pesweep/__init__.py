"""Fit small-molecule potential energy surfaces, and say which differences are real."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["PesweepError", "check", "export", "fit", "init", "inspect", "load", "predict"]

if TYPE_CHECKING:
    from pesweep.commands.checking import check
    from pesweep.commands.exporting import export
    from pesweep.commands.fitting import fit
    from pesweep.commands.inspecting import inspect
    from pesweep.commands.predicting import predict
    from pesweep.commands.starting import init
    from pesweep.deploy.surface import load
    from pesweep.errors import PesweepError

# Each is imported when it is first used, so that a job, or `--help`, pays for none of the others.
_MODULES = {
    "PesweepError": "errors",
    "check": "commands.checking",
    "export": "commands.exporting",
    "fit": "commands.fitting",
    "init": "commands.starting",
    "inspect": "commands.inspecting",
    "load": "deploy.surface",
    "predict": "commands.predicting",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pesweep' has no attribute '{name}'")
    return resolve_name(f"pesweep.{_MODULES[name]}:{name}")
