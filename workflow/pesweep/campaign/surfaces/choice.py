"""Which fit stands for a group, and what to call it. Only validation errors ever choose."""

from math import inf

import pandas as pd

ENERGY_ONLY = ", energy only"
WORDS = {
    "activation": "{}",
    "blocks": "{} blocks",
    "basis": "{} basis",
    "decay_bohr": "decay {} bohr",
    "subtract": "minus {}",
    "wall": "wall at {}",
    "train_size": "{} points",
    "members": "mean of {}",
    "least_gain": "more where they gain under {}",
    "huber": "Huber {}",
    "emphasis_ev": "emphasis {} eV",
    "rho": "ρ = {}",
}


def picked(fits: pd.DataFrame) -> pd.Series:
    """Losses at different ρ cannot be compared, so the validation energy RMSE decides."""
    return fits.iloc[int(fits["validation_rmse_mev"].argmin())]


def chosen_fits(fits: pd.DataFrame) -> dict[str, pd.Series]:
    """For one system: each method's best fit, and its best energy-only fit if it has others too."""
    chosen = {}
    for method, group in fits.groupby("method", sort=False):
        chosen[method] = picked(group)
        energy_only = group["rho"] == inf
        if energy_only.any() and not energy_only.all():
            chosen[method + ENERGY_ONLY] = picked(group[energy_only])
    return chosen


def axes_of(setting: str) -> dict[str, str]:
    """The axes that a setting names, with their values as text."""
    return dict(part.partition("=")[::2] for part in setting.split("/"))


def describe(setting: str, *unsaid: str) -> str:
    """A setting in words, without its method or the `unsaid` axes."""
    words = [
        WORDS.get(axis, axis + " {}").format(value.replace("inf", "∞")).replace("_", " ")
        for axis, value in axes_of(setting).items()
        if axis not in ("model", "optimizer", *unsaid)
    ]
    return ", ".join(words)
