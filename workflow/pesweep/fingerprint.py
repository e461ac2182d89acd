"""Short hashes that say whether a stored result still follows from today's settings and code."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pesweep.files import PACKAGE

# These carry values, bytes or messages, but compute no result: editing them retrains nothing.
NOT_NUMERICAL = (
    "pesweep.settings",
    "pesweep.errors",
    "pesweep.files",
    "pesweep.fingerprint",
    "pesweep.kernels.compiler",
    "pesweep.models.registry",  # a fit names its own kind of model, and rests on no other
    "pesweep.training.checkpoints",
    "pesweep.training.progress",
)
DIGITS = 16


def fingerprint(*values: Any) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:DIGITS]


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_fingerprint(*modules: str) -> str:
    """A hash of `modules` and of all that they import from this package, without running them.

    It reads syntax trees, so comments, docstrings, annotations and formatting do not count.
    """
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in hashes:
            hashes[module], imports = _read(module)
            waiting += imports
    return fingerprint(sorted(hashes.values()))


def _source(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _read(module: str) -> tuple[str, list[str]]:
    if not _source(module).is_file():  # a kind of model that is defined outside this package
        return module, []
    tree = ast.parse(_source(module).read_bytes())
    imports = [
        name
        for name in _imported_names(tree)
        if name.startswith("pesweep.")
        and not name.startswith(NOT_NUMERICAL)
        and _source(name).is_file()
    ]
    return fingerprint(_meaning(tree)), imports


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if _never_runs(node):
            continue
        yield from _imported_names(node)
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _meaning(node: Any) -> Any:
    """The tree as plain lists. Empty fields are left out, as Python versions differ in them."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _never_runs(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [
        (name, _meaning(value))
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and name not in ("annotation", "returns")
    ]
    return [type(node).__name__, fields]


def _never_runs(node: Any) -> bool:
    """Whether `node` is a docstring, or a block of imports for the type checker."""
    if isinstance(node, ast.If):
        return isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
