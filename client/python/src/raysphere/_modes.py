"""What the client knows of each mode.

A mode is a row here, with its class of result. For type checkers it is also named in an overload of `rays` or `points`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from raysphere._paths import Pairs, Paths, Tally
from raysphere._results import Arrays, Hits, Probes, Receipt, Result, Shape, Transfer, values_of
from raysphere._tensors import Tensors


@dataclass(frozen=True)
class Mode:
    result: Callable[[Tensors, Sequence[Receipt], Shape], Result]
    kinds: tuple[str, ...] = ("rays", "points")
    lists: bool = False
    """Whether a probe has any number of rows, which `offsets` finds."""
    bundled: bool = False
    """Whether neighbouring probes share a walk, and so are quickest in one request."""
    means: bool = False
    """Whether it takes `sampling=area`."""
    summed: bool = False
    """Whether the answers to the parts of a batch are added up, where others follow one another."""


MODES = {
    "hits": Mode(Hits, lists=True),
    "intervals": Mode(Hits, ("rays",), lists=True),
    "nearest": Mode(Hits, ("points",), lists=True),
    "count": Mode(values_of, bundled=True),
    "any": Mode(values_of, bundled=True),
    "sum": Mode(values_of, bundled=True, means=True),
    "covered": Mode(values_of, ("rays",)),
    "probes": Mode(Probes),
    "paths": Mode(Paths, ("rays",)),
    "transfer": Mode(Transfer, ("rays",), bundled=True, means=True),
    "spectrum": Mode(values_of, ("rays",), bundled=True, means=True),
}
TALLIES = {"sphere": Mode(Tally, summed=True), "pair": Mode(Pairs, lists=True)}  # Of "paths", by `per`.
UNKNOWN_MODE = Mode(Arrays)  # The engine says what is wrong with it.
