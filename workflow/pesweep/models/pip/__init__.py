"""A network, or a linear fit, on permutationally invariant polynomials (PIPs)."""

from pesweep.models.pip.settings import LinearPipSettings, PipNetworkSettings

__all__ = ["LinearPipSettings", "PipNetworkSettings"]
