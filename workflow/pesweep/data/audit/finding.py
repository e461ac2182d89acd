"""One thing that the audit found."""

from dataclasses import dataclass, field

SHOWN = 8


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    stops: bool = False  # it would make the whole fit wrong
    frames: list[list[int]] = field(default_factory=list)  # each entry is one or more that belong

    def __str__(self) -> str:
        entries = ["=".join(map(str, entry[:SHOWN])) for entry in self.frames[:SHOWN]]
        more = f", and {len(self.frames) - SHOWN:,} more" * (len(self.frames) > SHOWN)
        return self.message + f" Frames: {', '.join(entries)}{more}." * bool(entries)
