"""Which fit stands for a group. Only validation errors ever choose."""

from math import inf

import pandas as pd

SETTINGS = ["activation", "blocks", "width", "rho"]


def picked(fits: pd.DataFrame) -> pd.Series:
    """Losses at different ρ cannot be compared, so the validation energy RMSE decides."""
    return fits.iloc[int(fits["validation_rmse_mev"].argmin())]


def chosen_fits(fits: pd.DataFrame) -> dict[str, pd.Series]:
    """One system's best fit, and its best energy-only fit where it has others too."""
    energy_only = fits[fits["rho"] == inf]
    chosen = {"best": picked(fits)}
    return (
        chosen | {"energy only": picked(energy_only)}
        if 0 < len(energy_only) < len(fits)
        else chosen
    )


def describe(fit: pd.Series) -> str:
    rho = "∞" if fit["rho"] == inf else f"{fit['rho']:g}"
    width = "" if fit["width"] == 8 else f", width {fit['width']}"
    return f"{fit['activation'].replace('_', ' ')}, {fit['blocks']} blocks{width}, ρ = {rho}"
