"""Four molecules of revised MD17 (Christensen and von Lilienfeld, 2020), on its first split."""

from pathlib import Path
from typing import ClassVar

from typing_extensions import override

from pesweep.campaign.surfaces.systems import Download, Downloaded, Url
from pesweep.data.elements import symbols
from pesweep.data.reading.options import Reading
from pesweep.settings import Size, Text

FOLDER = (
    "https://raw.githubusercontent.com/andersx/rmd17-npz/"
    "4f6bb0a186822c90d47cd98b7a27991fe0b3173b/rmd17-npz"
)


class RevisedMd17(Downloaded):
    """1,000 frames to fit, and 1,000 to test on. `url` and `local_copy` are the files' folder."""

    has_forces = True
    points = 2000
    hashes: ClassVar[dict[str, str]]  # of the "train" and the "test" file

    like: Text = None
    train: Size = 950
    validation: Size = 50
    url: Url = FOLDER

    @override
    def downloads(self) -> dict[str, Download]:
        downloads = {}
        for part, sha256 in self.hashes.items():
            file = f"rmd17_{self.title}_{part}_01.npz"
            copy = f"{self.local_copy}/{file}" if self.local_copy else None
            downloads[f"{part}.npz"] = Download(f"{self.url}/{file}", sha256, copy)
        return downloads

    @override
    def reading(self) -> Reading:
        return Reading(atoms=symbols(self.numbers))

    @override
    def test_paths_in(self, folder: Path) -> list[Path]:
        return [folder / "test.npz"]


class Ethanol(RevisedMd17):
    """C₂H₅OH."""

    title = "ethanol"
    numbers = (6, 6, 8, *(1,) * 6)
    hashes: ClassVar = {
        "train": "096946747b8d9dcfa042b44f8debbd3da387dfe1586b659e3be789cc4927316a",
        "test": "c3594a0f93d5992e02f9eb671392fb2e5021b3fa4f902417886966d1e4f64e1e",
    }


class Malonaldehyde(RevisedMd17):
    """C₃H₄O₂, as the dialdehyde."""

    title = "malonaldehyde"
    numbers = (6, 6, 6, 8, 8, *(1,) * 4)
    hashes: ClassVar = {
        "train": "95723385cdfd7f8446a84cdff607f14901e4c2b3949db7a965147dc5098d8ee1",
        "test": "147404574d4fe3204dea7eb3799426d264e36b7900012f27fd2d26a26832fdaf",
    }


class Toluene(RevisedMd17):
    """C₇H₈."""

    title = "toluene"
    numbers = (*(6,) * 7, *(1,) * 8)
    hashes: ClassVar = {
        "train": "24d0642f897a1da1fdc4dbdd0a9c2a7f6082dd88e02954b12896a45a7a5fbac7",
        "test": "8a658b9bf1b7a5c1abaa03846ee6302725e02bdcd2ab720ef94da0be55625faa",
    }


class Aspirin(RevisedMd17):
    """C₉H₈O₄."""

    title = "aspirin"
    numbers = (*(6,) * 7, 8, 8, 8, 6, 6, 8, *(1,) * 8)
    hashes: ClassVar = {
        "train": "d460f0e43a1a9411b55cdcd9cdbeb9466ae62851ac91392516ab88e4ebc68143",
        "test": "a3c3b61e782d01e6dd649a126004903f7873e8e7ee5034135abfdb8873be711d",
    }


RMD17 = {f"rmd17_{kind.title}": kind for kind in (Ethanol, Malonaldehyde, Toluene, Aspirin)}
