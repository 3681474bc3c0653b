"""The options of `rays` and `points`, declared once for type checkers, for `help()` and for the check of each call."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypedDict, TypeVar

from numpy.typing import ArrayLike

from raysphere._arrays import Rows

Call = TypeVar("Call", bound=Callable[..., Any])

Profile = Literal[
    "uniform",
    "top_hat",
    "cubic_spline",
    "quartic_spline",
    "quintic_spline",
    "wendland_c2",
    "wendland_c4",
    "wendland_c6",
]
Sampling = Literal["centre", "area"]
Per = Literal["ray", "sphere", "pair"]


class PointOptions(TypedDict, total=False):
    max_distance: ArrayLike | None
    radius: ArrayLike | None
    layers: int | None
    exclude: ArrayLike | None
    limit: int | None
    fields: str | Sequence[str] | None
    profile: Profile | None
    channels: str | Sequence[str] | None
    sampling: Sampling | None
    group: int | None
    dtype: Literal["f32", "f64"] | None
    method: Literal["auto", "flat", "tree"] | None
    if_match: int | None


class RayOptions(PointOptions, total=False):
    ends: Rows | None
    min_distance: ArrayLike | None
    inside: Literal["hit", "skip"] | None
    bins: int | None
    edges: ArrayLike | None
    absorption: str | Sequence[str] | None
    emission: str | Sequence[str] | None
    tau: float | None
    span: ArrayLike | None
    velocity: str | Sequence[str] | None
    width: float | str | None
    hubble: float | None
    wrap: bool | None
    absorptivity: float | str | None
    specular: float | str | None
    bounces: int | None
    seed: int | None
    first: int | None


class AllRayOptions(RayOptions, total=False):
    """With the one that, like `mode`, decides the type of the result."""

    per: Per | None


def spelling_out(options: type) -> Callable[[Call], Call]:
    """Gives a call a signature with a keyword for each option, where `help()` and notebooks would see `**options`."""

    def decorate(call: Call) -> Call:
        signature = inspect.signature(call)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options.__annotations__
        ]
        vars(call)["__signature__"] = signature.replace(parameters=named)
        return call

    return decorate


def require_known(call: str, given: Mapping[str, object], options: type) -> None:
    known = options.__annotations__
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1, 0.8)
            advice = f"did you mean {close[0]}?" if close else f"it takes mode, {', '.join(known)}"
            raise TypeError(f"{call}() has no argument {name}; {advice}")
