"""Draw overview.png from the tables beside it: python docs/results/overview.py"""

from pathlib import Path

from pesweep.campaign.plots import BLUE, VERMILION, label_logarithmic, panels, shared_legend
from pesweep.campaign.surfaces.choice import picked
from pesweep.campaign.table import read_csv
from pesweep.files import RESOURCES
from pesweep.studies.schnet.systems import BUILT_IN

HERE = Path(__file__).parent
CAMPAIGNS = {
    "paper": ("SchNet, by the paper's protocol", BLUE, "s", -0.16),
    "accurate": ("the accurate recipe", VERMILION, "o", 0.16),
}

figure, (axes,) = panels(1, size=(7.0, 2.4))
published = read_csv(RESOURCES / "published/schnet.csv").query("quantity == 'test_rmse'")
for row, system in enumerate(BUILT_IN):
    best = published.loc[published["system"] == system, "published_mev"].min()
    axes.vlines(best, row - 0.36, row + 0.36, "black", linewidth=1.8, label="best published")
    axes.axhline(row + 0.5, color="0.9", linewidth=0.6)
    for name, (label, colour, marker, shift) in CAMPAIGNS.items():
        fits = read_csv(HERE / f"{name}.csv").query("system == @system")
        errors = fits.loc[fits["setting"] == picked(fits)["setting"], "test_rmse_mev"]
        style = {"color": colour, "markerfacecolor": "none", "label": label}
        axes.plot(errors, [row + shift] * len(errors), marker, **style)
axes.set_yticks(range(len(BUILT_IN)), [system.title for system in BUILT_IN.values()])
axes.set(xscale="log", ylim=(len(BUILT_IN) - 0.5, -0.5))
axes.set_xlabel("test RMSE (meV); each marker is one partition")
label_logarithmic(axes.xaxis)
shared_legend(figure)
figure.savefig(HERE / "overview.png", dpi=150)
