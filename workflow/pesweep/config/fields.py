"""The kinds of value that a config holds."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Strict(BaseModel):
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
Values = Annotated[tuple[T, ...], BeforeValidator(listed), AfterValidator(_distinct)]
Axis = Annotated[Values[T], AfterValidator(_filled)]


class Adam(Strict):
    beta1: Fraction = 0.9
    beta2: Fraction = 0.999
    epsilon: Positive = 1e-8
