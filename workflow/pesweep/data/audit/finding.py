"""One thing that the audit found."""

from dataclasses import dataclass, field

MAX_SHOWN = 8


@dataclass(frozen=True)
class Finding:
    """A doubt about the data.

    Attributes:
        kind: A word for it, which is also what `--despite` takes.
        message: Full sentences, with the advice.
        stops: It would make the whole fit wrong.
        frames: Each entry is one frame, or several that belong together, as `--drop` counts them.
        places: With several files, the same frames by their file and their number in it.
    """

    kind: str
    message: str
    stops: bool = False
    frames: list[list[int]] = field(default_factory=list)
    places: list[list[str]] = field(default_factory=list)

    def __str__(self) -> str:
        entries = self.places or self.frames
        if not entries:
            return self.message
        shown = ["=".join(map(str, entry[:MAX_SHOWN])) for entry in entries[:MAX_SHOWN]]
        if len(entries) > MAX_SHOWN:
            shown.append(f"and {len(entries) - MAX_SHOWN:,} more")
        return f"{self.message} Frames: {', '.join(shown)}."
