"""The user's files as one dataset, with a record of how they were read and what was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pesweep.data.dataset import Bools, Dataset, Ints
from pesweep.data.failed import failed_calculations
from pesweep.data.reading.frames import Frames, check_frame_count
from pesweep.data.reading.geometries import raise_problems
from pesweep.data.reading.joining import joined, readings_for
from pesweep.data.reading.opening import naming, read_frames
from pesweep.data.reading.options import Reading, atomic_numbers
from pesweep.data.reading.source import Interpreted, Opened, Source, interpret
from pesweep.errors import PesweepError


@dataclass(frozen=True)
class Labelled:
    """A dataset, and where it came from.

    Frames are numbered from 0 through all the files in their order, as `--drop` counts them.

    Attributes:
        path: The first file, or the name of data that came from no file.
        format: The first file's kind, in words.
        data: The frames that are kept.
        frames: The number of each of them.
        dropped: How many frames were left out for each cause.
        used: The options, with every choice that the first file made filled in.
        sources: How each file was read.
        failed: The numbers of the failed calculations. They are left out, unless `used.despite`
            has "outliers".
    """

    path: Path
    format: str
    data: Dataset
    frames: Ints
    dropped: dict[str, int]
    used: Reading
    sources: tuple[Source, ...] = ()
    failed: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def paths(self) -> tuple[Path, ...]:
        """Every file, in order."""
        return tuple(source.path for source in self.sources) or (self.path,)

    def place(self, frame: int) -> str:
        """A frame's number, or with several files its file and its number there: "b.xyz:12"."""
        if len(self.sources) < 2:
            return str(frame)
        source = next(source for source in self.sources if frame in source.numbering)
        return f"{source.path}:{frame - source.numbering.start}"


def read_labelled(paths: Path | Sequence[Path], reading: Reading) -> Labelled:
    """Read one file, or several of one surface, in any of the formats.

    The atoms take the order of `reading.atoms`, or else that of the first frame.

    Raises:
        PesweepError: With a line for each thing that is wrong or left open.
    """
    files, dropped = _open([paths] if isinstance(paths, Path) else paths, reading)
    parts = _interpret(files, reading)
    data = joined(parts, reading)
    frames = np.concatenate([part.frames for part in parts])

    # File by file, so that one on another energy zero is not taken for a batch of failures.
    failed = np.concatenate([failed_calculations(part.data) for part in parts])
    kept = np.ones(len(data), bool) if "outliers" in reading.despite else ~failed
    dropped["failed_calculation"] = int((~kept).sum())
    if reading.ceiling_ev is not None:
        too_high = data.energies - data.energies[~failed].min() > reading.ceiling_ev
        dropped["energy"] = int((kept & too_high).sum())
        kept &= ~too_high
        _check_each_file_is_left(parts, kept)

    first = parts[0].source
    state = {"charge": data.state.charge, "multiplicity": data.state.multiplicity}
    return Labelled(
        path=first.path,
        format=first.format,
        data=data if kept.all() else data[kept],
        frames=frames[kept],
        dropped={cause: count for cause, count in dropped.items() if count},
        used=first.used.model_copy(update=state),
        sources=tuple(part.source for part in parts),
        failed=frames[failed],
    )


def _open(paths: Sequence[Path], reading: Reading) -> tuple[list[Opened], Counter[str]]:
    """Each file's frames less those that are not wanted, and how many those are by their cause."""
    if not paths:
        raise PesweepError("no data file is given")
    files = []
    dropped: Counter[str] = Counter(by_request=len(reading.drop))
    total = 0
    for path in paths:
        with naming(path):
            frames = read_frames(path, reading.atoms)
            numbering = range(total, total + len(frames) + len(frames.isolated_atoms))
            total = numbering.stop
            check_frame_count(total)
            wanted = ~np.isin(frames.indices + numbering.start, reading.drop)
            dropped["isolated_atom"] += sum(
                atom.frame + numbering.start not in reading.drop for atom in frames.isolated_atoms
            )
            if frames.nan_is_unlabelled:
                labelled = _is_labelled(frames)
                dropped["unlabelled"] += int((wanted & ~labelled).sum())
                wanted &= labelled
        if wanted.any():
            files.append(Opened(path, frames.where(wanted), numbering))
    names = ", ".join(map(str, paths))
    if (beyond := max(reading.drop, default=0)) >= total:
        raise PesweepError(f"{names}: cannot drop frame {beyond}: there are {total}, from 0")
    if not files:
        raise PesweepError(f"{names}: every frame is dropped, or has no labels")
    return files, dropped


def _is_labelled(frames: Frames) -> Bools:
    labelled = np.isfinite(frames.scalars.get("energy", np.zeros(len(frames))))
    for values in frames.vectors.values():
        labelled &= np.isfinite(values).all((1, 2))
    return labelled


def _interpret(files: Sequence[Opened], reading: Reading) -> list[Interpreted]:
    if reading.atoms:
        numbers = atomic_numbers(reading.atoms)
    else:
        numbers = tuple(files[0].frames.numbers[0].tolist())
    readings = readings_for([file.frames for file in files], reading)
    parts, by_file = [], []
    for file, own in zip(files, readings, strict=True):
        problems: list[str] = []
        parts.append(interpret(file, own, numbers, problems))
        by_file.append((file.path, problems))
    raise_problems(by_file)
    return [part for part in parts if part is not None]


def _check_each_file_is_left(parts: Sequence[Interpreted], kept: Bools) -> None:
    """A ceiling would otherwise hide that a file is on a higher energy zero."""
    ends = np.cumsum([len(part.data) for part in parts])
    for part, its_own in zip(parts, np.split(kept, ends[:-1]), strict=True):
        if not its_own.any() and "zeros" not in part.source.used.despite:
            raise PesweepError(
                f"{part.source.path}: every frame lies above --ceiling. Is it on another energy "
                "zero? If it is not, leave it out or give --despite zeros."
            )
