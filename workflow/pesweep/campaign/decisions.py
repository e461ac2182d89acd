"""What a user has decided about results that other code made: to keep them, or to replace them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from pesweep.files import read_json, write_json

Choice = Literal["keep", "replace"]
FILE = "decisions.json"


@dataclass
class Decisions:
    """Those of one study. The results themselves stay as they were written.

    Attributes:
        choices: By the hash of today's code, and then that of the earlier code.
        inputs: For the fingerprint of a kept result of 0.1.0, today's hash of its inputs.
    """

    choices: dict[str, dict[str, Choice]] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, study: Path) -> Self:
        """Those in a study's folder, or none."""
        if not (study / FILE).is_file():
            return cls()
        record = read_json(study / FILE)
        return cls(record["choices"], record["inputs"])

    def save(self, study: Path) -> None:
        """Write them into a study's folder."""
        write_json(study / FILE, asdict(self))

    def choice(self, earlier_code: str, code: str) -> Choice | None:
        """What is to become of the results of `earlier_code`, or None if that is still open."""
        return self.choices.get(code, {}).get(earlier_code)

    def choose(self, earlier_code: str, code: str, choice: Choice) -> None:
        """Settle that, for as long as the code stays as it is."""
        self.choices.setdefault(code, {})[earlier_code] = choice

    def kept(self, code: str) -> list[str]:
        """The hashes of the earlier code whose results pass for those of `code`."""
        return sorted(old for old, choice in self.choices.get(code, {}).items() if choice == "keep")
