"""Compile kernels, and keep each variant on disk for every later job on the same kind of CPU."""

import logging
import time
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import llvmlite.binding
import numba

from pesweep.fingerprint import cache_folder, code_fingerprint, fingerprint
from pesweep.kernels.tiles import cpu_features
from pesweep.locks import locked_if_possible

log = logging.getLogger(__name__)

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Decorate a compiled function that only other kernels call."""
    return numba.njit(function, no_cpython_wrapper=True, **OPTIONS)


def entry_point(function: Callable[..., Any]) -> Any:
    """Decorate a kernel that Python calls, with positional arguments only.

    Each combination of argument types is a variant, which is compiled at its first call.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = tuple(map(_type_of, arguments))
        return _variant(function, kinds)(*arguments)

    return call


def _type_of(argument: Any) -> Any:
    # `typeof` would find a `Memory`'s type too, but takes longer than a small kernel does.
    if hasattr(argument, "_numba_type_"):
        return argument._numba_type_
    return numba.typeof(argument)


@cache
def _variant(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    # Numba's own cache overlooks changes in called modules, and two jobs that save different
    # variants at once can cross their index entries. A folder for each variant rules out both.
    cpu = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    key = fingerprint(
        code_fingerprint(function.__module__), numba.__version__, cpu_features(), str(signature)
    )
    folder = cache_folder() / cpu / f"{function.__name__}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(function, cache=True, **OPTIONS)
    finally:
        numba.config.CACHE_DIR = usual_folder
    # The second job waits, then loads the first one's work. Without locks, both compile.
    with locked_if_possible(folder / "lock"):
        begin = time.perf_counter()
        compiled = dispatcher.compile(signature)
    if not dispatcher.stats.cache_hits:
        log.info("compiled %s for %s in %.1f s", folder.name, cpu, time.perf_counter() - begin)
    return compiled
