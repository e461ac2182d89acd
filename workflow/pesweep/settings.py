"""The kinds of value that settings hold, and their errors in plain words."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
)

from pesweep.errors import PesweepError

T = TypeVar("T")
Place = tuple[int | str, ...]  # the keys and indices that lead to a value


class Strict(BaseModel):
    """Settings that cannot change, and that refuse a key which they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    # PyYAML reads 1e-3 as text, and `--config` reads every nested value as text.
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            return float(value.replace(".inf", "inf"))
    return value


def _null(value: Any) -> Any:
    return None if value in ("null", "None", "~") else value


def listed(value: Any) -> Any:
    """A lone value as a list of one. Anything else is left as it is."""
    return [value] if isinstance(value, str | int | float | None) else value


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    repeated = [value for value, count in Counter(values).items() if count > 1]
    if repeated:
        raise ValueError(f"lists {repeated[0]} more than once")
    return values


def _filled(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("should have at least one value")
    return values


def _count_or_share(size: float) -> Any:
    if size < 1:
        return size
    if size != int(size):
        raise ValueError("should be a number of points, or a share below 1")
    return int(size)


Numeric = BeforeValidator(_number)
Nullable = BeforeValidator(_null)
Ascending = AfterValidator(lambda values: tuple(sorted(values)))

Real = Annotated[float, Field(allow_inf_nan=False), Numeric]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), Numeric]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), Numeric]
Fraction = Annotated[float, Field(ge=0, lt=1), Numeric]
Count = Annotated[int, Field(ge=1), Numeric]
Several = Annotated[int, Field(ge=2), Numeric]
Index = Annotated[int, Field(ge=0), Numeric]
Size = Annotated[Positive, AfterValidator(_count_or_share), PlainSerializer(_count_or_share)]
Text = Annotated[str | None, Nullable]
Values = Annotated[tuple[T, ...], BeforeValidator(listed), AfterValidator(_distinct)]
Axis = Annotated[Values[T], AfterValidator(_filled)]


class Adam(Strict):
    """Adam's constants: the decay of its two moments, and the ε under its square root."""

    beta1: Fraction = 0.9
    beta2: Fraction = 0.999
    epsilon: Positive = 1e-8


def unknown_key(key: str, known: Sequence[str]) -> str:
    """What to tell a user who gave `key`, where only `known` are allowed."""
    if close := get_close_matches(key, known, n=1):
        return f"unknown key; did you mean {close[0]}?"
    return f"unknown key; the keys here are {', '.join(known)}"


@contextmanager
def plain_errors(
    origin: str, keys_at: Callable[[Place], Sequence[str]] | None = None
) -> Iterator[None]:
    """Turn pydantic's errors into one message, with a line for each problem.

    Args:
        origin: What is being read, such as a file's name.
        keys_at: Gives the keys that are allowed at a place, so that one can be suggested.
    """
    try:
        yield
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem, keys_at)}" for problem in error.errors())
        raise PesweepError(f"Cannot use {origin}:{problems}") from None


def _describe(problem: Any, keys_at: Callable[[Place], Sequence[str]] | None) -> str:
    place = ""
    for step in problem["loc"]:
        if isinstance(step, int):
            place += f"[{step}]"
        elif not step.startswith("<"):  # the tag of a union's member, which is no key
            place += f".{step}"
    place = place.removeprefix(".") or "top level"
    if problem["type"] == "extra_forbidden":
        if keys_at is None:
            return f"{place}: unknown key"
        *parents, key = problem["loc"]
        return f"{place}: {unknown_key(str(key), keys_at(tuple(parents)))}"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    message = message.replace("a valid tuple", "a list").split(" or instance of")[0]
    if isinstance(problem["input"], dict):
        return f"{place}: {message}"
    return f"{place}: {message} (got {problem['input']!r})"
