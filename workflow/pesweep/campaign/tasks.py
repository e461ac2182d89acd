"""Results that are costly to make: where each lies, and whether it is current."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pesweep.campaign.decisions import Decisions
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, read_json, read_record, write_json
from pesweep.fingerprint import code_fingerprint

# Stale is from other settings or data. Outdated is from other code, and awaits the user's decision.
State = Literal["done", "missing", "stale", "outdated", "damaged"]
FIRST_RELEASE = "0.1.0"  # its fingerprints have no part for the code


def job_code(name: str) -> str:
    """The function that a rule runs, as a root for `code_fingerprint`."""
    return f"pesweep.pipeline.jobs:{name}"


def parts_of(fingerprint: str) -> tuple[str, str]:
    """The hashes of a result's inputs and of its code."""
    inputs, _, code = fingerprint.partition("+")
    return inputs, code or FIRST_RELEASE


@dataclass(frozen=True)
class Task:
    """A result's file, and all that it must follow from.

    Attributes:
        path: The file.
        inputs: A hash of its settings and data.
        roots: The code that makes it, as `code_fingerprint` takes it.
        decisions: Those of its study.
    """

    path: Path
    inputs: str
    roots: tuple[str, ...] = ()
    decisions: Decisions = field(default_factory=Decisions, compare=False)

    @property
    def code(self) -> str:
        """The hash of today's code for it."""
        return code_fingerprint(*self.roots)

    @property
    def fingerprint(self) -> str:
        """What a result carries if it is made now."""
        return f"{self.inputs}+{self.code}"

    def stored_fingerprint(self) -> str:
        """What its file carries."""
        return read_record(self.path).get("fingerprint", "")

    def state_of(self, fingerprint: str) -> State:
        """How a result with this fingerprint stands."""
        inputs, code = parts_of(fingerprint)
        choice = "keep" if code == self.code else self.decisions.choice(code, self.code)
        if choice is None:
            return "outdated"
        if choice == "keep" and self.decisions.inputs.get(fingerprint, inputs) == self.inputs:
            return "done"
        return "stale"

    def state(self) -> State:
        """Whether the file is there, readable and current."""
        try:
            return self.state_of(self.stored_fingerprint())
        except FileNotFoundError:
            return "missing"
        except (DamagedFileError, OSError):
            return "damaged"

    def done(self) -> bool:
        """Whether nothing is left to do for it."""
        return self.state() == "done"

    def require(self) -> Path:
        """The path, if it is fit to go into a table."""
        state = self.state()
        if state == "done":
            return self.path
        if cause := self.divergence():
            raise PesweepError(f"{self.path} {cause}")
        raise PesweepError(f"{self.path} is {state}; run Snakemake again to make it")

    def note_divergence(self, cause: str) -> None:
        """Record that training diverged, so that the tables need not wait for this result."""
        record = {"fingerprint": self.fingerprint, "cause": cause}
        write_json(self.path.with_suffix(".diverged"), record)

    def divergence(self) -> str | None:
        """How it diverged, if it did so with today's inputs and code, and is still lacking."""
        with suppress(OSError, DamagedFileError):
            record = read_json(self.path.with_suffix(".diverged"))
            if record["fingerprint"] == self.fingerprint and not self.done():
                return record["cause"]
        return None
