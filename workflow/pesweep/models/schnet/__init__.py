"""SchNet: continuous-filter convolutions over the pair distances (Schütt and others, 2018)."""

from pesweep.models.schnet.settings import SchNetSettings

__all__ = ["SchNetSettings"]
