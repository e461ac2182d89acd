"""Short hashes that say whether a stored result still follows from today's settings and code."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from pesweep.files import PACKAGE, DamagedFileError, json_text, read_json, write_text

# No result passes through these, so they are neither hashed nor followed.
NOT_NUMERICAL = (
    "pesweep",
    "pesweep.errors",
    "pesweep.version",
    "pesweep.fingerprint",
    "pesweep.locks",
    "pesweep.models.registry",  # a fit names its own kind of model, and rests on no other
    "pesweep.training.progress",
)
DIGITS = 16
OWN_SOURCE = Path(__file__).read_bytes()


def cache_folder() -> Path:
    """Where compiled kernels and parsed code are kept."""
    return Path(os.environ.get("PESWEEP_CACHE") or user_cache_path("pesweep"))


def fingerprint(*values: Any) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:DIGITS]


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_fingerprint(*roots: str) -> str:
    """One hash of all the code that `module_hashes` finds."""
    return fingerprint(sorted(module_hashes(*roots).values()))


def module_hashes(*roots: str) -> dict[str, str]:
    """A hash of each root, and of each module of this package that they import, however deeply.

    Nothing is run. Syntax trees are read, so comments, docstrings, annotations, formatting and the
    wording of errors and logs do not count.

    Args:
        *roots: Each is a module; or `module:function` for one function and the imports within it.
    """
    hashes: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        if name not in hashes:
            hashes[name], imports = _read(name)
            waiting += imports
    return hashes


def _source(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    if (path / "__init__.py").is_file():
        return path / "__init__.py"
    return path.with_suffix(".py")


@cache
def _is_hashed(module: str) -> bool:
    is_ours = module.startswith("pesweep.") and module not in NOT_NUMERICAL
    # Where file names ignore case, the class `Model` would pass for model.py.
    return is_ours and module.islower() and _source(module).is_file()


@cache
def _read(name: str) -> tuple[str, list[str]]:
    """The hash of a module or a function, and the modules that it needs."""
    module, _, function = name.partition(":")
    if not _is_hashed(module):  # a kind of model that is defined outside this package
        return module, []
    digest, imported = _parsed_once(_source(module).read_bytes(), function)
    package = module.rpartition(".")[0]  # Python runs its __init__.py first
    return digest, [other for other in (package, *imported) if _is_hashed(other)]


def _parsed_once(source: bytes, function: str) -> tuple[str, list[str]]:
    """`_parsed`, kept on disk by the text itself. Parsing afresh would add a second to each job."""
    key = hashlib.sha256(OWN_SOURCE + source + function.encode()).hexdigest()
    path = cache_folder() / "code" / f"{key}.json"
    with suppress(OSError, DamagedFileError):
        record = read_json(path)
        return record["hash"], record["imports"]
    digest, imported = _parsed(source, function)
    with suppress(OSError):  # a cache that cannot be written only costs time
        write_text(path, json_text({"hash": digest, "imports": imported}), durable=False)
    return digest, imported


def _parsed(source: bytes, function: str) -> tuple[str, list[str]]:
    """The hash of a module, or else of its `function`, and all the names that it imports."""
    tree: ast.AST = ast.parse(source)
    if function:
        # One that an upgrade has removed leaves the whole module, whose hash differs too.
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        tree = next((node for node in functions if node.name == function), tree)
    return fingerprint(_meaning(tree)), sorted(set(_imported_names(tree)))


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """Those under TYPE_CHECKING too, since an argument's methods run wherever it is passed."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _meaning(node: Any) -> Any:
    """The tree as plain lists. Empty fields are left out, as Python versions differ in them."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _only_informs(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ["Raise", _meaning(node.exc.func)]  # its kind, without its message
    fields = [
        (name, _meaning(value))
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and not _is_annotation(node, name)
    ]
    return [type(node).__name__, fields]


def _is_annotation(node: ast.AST, field: str) -> bool:
    """A function's annotations do nothing. Those of a class's fields convert and check settings."""
    return field == "returns" or (field == "annotation" and isinstance(node, ast.arg))


def _only_informs(node: Any) -> bool:
    """Whether `node` is a docstring, or a line for the log."""
    if not isinstance(node, ast.Expr):
        return False
    if isinstance(node.value, ast.Call):
        return ast.unparse(node.value.func).startswith("log.")
    return isinstance(node.value, ast.Constant)
