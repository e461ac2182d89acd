"""The one rule for every file that a command writes: nothing that cannot be made again is lost.

A file is replaced only if pesweep wrote it and it has not changed since, or with `--force`. To know
that, a hidden folder beside each output keeps its hash. A model has its own test: see `Output`.
"""

import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import SoftFileLock, Timeout

from pesweep.errors import PesweepError
from pesweep.files import write_text
from pesweep.fingerprint import file_sha256
from pesweep.locks import locked_if_possible

HASHES = ".pesweep"


def _hash_path(path: Path) -> Path:
    return path.parent / HASHES / f"{path.name}.sha256"


def note_as_written(path: Path) -> None:
    """Record that pesweep wrote this file as it now is."""
    write_text(_hash_path(path), file_sha256(path), durable=False)


def foreign_or_edited(path: Path) -> str | None:
    """Why a file that is there must stay; or None, if it is just as pesweep wrote it."""
    if not _hash_path(path).is_file():
        return "is there already, and pesweep has no record of writing it"
    if _hash_path(path).read_bytes() != file_sha256(path).encode():
        return "has been changed since pesweep wrote it"
    return None


def set_aside_if_edited(path: Path) -> Path | None:
    """For a job, which has nobody to ask: rename a file that must stay, and give its new name."""
    if not path.exists() or foreign_or_edited(path) is None:
        return None
    names = (path.with_stem(f"{path.stem}_kept_{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


@dataclass(frozen=True)
class Output:
    """A file that a command will write.

    Attributes:
        path: Where.
        objection: Says why a file that is there must stay, or gives None if it may be replaced.
        hashed: Whether to keep its hash. A model says for itself which data it is of.
    """

    path: Path
    objection: Callable[[Path], str | None] = foreign_or_edited
    hashed: bool = True


@dataclass(frozen=True)
class Claim:
    """Outputs that no other command can write for now."""

    outputs: Sequence[Output]
    inputs: Sequence[Path]
    force: bool

    def check(self) -> None:
        """Raise one error that names every file in the way."""
        there = [output for output in self.outputs if output.path.exists()]
        for output in there:
            if output.path.is_dir():
                raise PesweepError(f"{output.path} is a folder; name a file to write")
            if any(path.exists() and output.path.samefile(path) for path in self.inputs):
                raise PesweepError(f"{output.path} is one of the inputs; write to another file")
        if self.force:
            return
        objections = [(output.path, _objection(output)) for output in there]
        lines = [f"{path} {objection}." for path, objection in objections if objection]
        if lines:
            advice = "Nothing was replaced. Choose another --out, or give --force to replace it."
            raise PesweepError("\n".join([*lines, advice]))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write the outputs within this block. It looks again first, since time has passed."""
        self.check()
        yield
        for output in self.outputs:
            if output.hashed and output.path.exists():
                note_as_written(output.path)


def _objection(output: Output) -> str | None:
    if not output.path.stat().st_mode & stat.S_IWUSR:
        return "is read-only"
    return output.objection(output.path)


@contextmanager
def claim(
    outputs: Iterable[Output | Path], force: bool, inputs: Iterable[Path] = ()
) -> Iterator[Claim]:
    """Take these outputs for one command, before it does any work.

    Args:
        outputs: The files that it will write.
        force: Whether to replace files that would otherwise stay.
        inputs: The files that it reads, which are never replaced.
    """
    listed = [each if isinstance(each, Output) else Output(each) for each in outputs]
    claimed = Claim(listed, list(inputs), force)
    claimed.check()
    with ExitStack() as locks:
        for output in listed:
            locks.enter_context(_locked(output.path))
        yield claimed


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    is_new_folder = not path.parent.exists()
    lock_path = path.with_name(f".{path.name}.lock")
    with ExitStack() as stack:
        if is_new_folder:
            stack.callback(_remove_if_empty, path.parent)
        try:
            if not stack.enter_context(locked_if_possible(lock_path, blocking=False)):
                # A lock that is only a file's presence works everywhere.
                stack.enter_context(SoftFileLock(f"{lock_path}.soft", blocking=False))
        except Timeout:
            raise PesweepError(f"another command is writing {path}; choose another --out") from None
        except OSError as error:
            raise PesweepError(f"{path} cannot be written: {error.strerror}") from None
        # It is removed while it is held, so that nobody takes a dead lock.
        stack.callback(lock_path.unlink, missing_ok=True)
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
