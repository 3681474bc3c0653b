"""What the caller asks of a reader, checked and in one form."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from raysphere._errors import FileFormatError
from raysphere._headings import ROLE_NAMES, USUAL_NAMES, sized

Radius = float | str | Mapping[Any, float] | None
"""One radius for all, the name of a column, or a radius for each element or type."""
Names = str | Sequence[str] | Mapping[str, str] | None
"""Such as "a,b:c", ["a", "b:c"] or {"b": "c"}."""

CHANNEL = "channels."
"""Starts the role of a column that is read as a channel."""
OPTIONAL_ROLES = ("id", "layers", "weight")

_MOST_CHANNELS = 64
_CHANNEL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,31}")


@dataclass
class Request:
    positions: Sequence[str] | None = None
    """A name for every column, instead of the file's own."""
    headings: dict[str, str] = field(default_factory=dict)
    """The heading that is wished for a role. Other roles go by their usual names."""
    diameter: bool = False
    """The heading for the radius is that of diameters."""
    unwanted: set[str] = field(default_factory=set)
    """Roles that no column is to have."""
    radius: float | Mapping[Any, float] | None = None
    radius_factor: float | None = None
    frame: int = -1
    smoothing_factor: float | None = None
    volume_factor: float | None = None
    particle_type: int = 0
    period: tuple[float, ...] | None = None
    """Instead of the file's, which is then not looked at."""
    format: str | None = None
    """If the caller has named it."""

    def choose_period(self, period: ArrayLike | None) -> None:
        if period is not None:
            if np.shape(period) != (3,):
                raise FileFormatError(f"period= must be three lengths, not {period!r}")
            self.period = tuple(as_length("period", length) for length in np.asarray(period).tolist())

    def choose_radius(self, radius: Radius) -> None:
        if isinstance(radius, str):
            self.headings["radius"] = radius
        elif radius is not None:
            self.radius = (
                {label: as_length("radius", value) for label, value in radius.items()}
                if isinstance(radius, Mapping)
                else as_length("radius", radius)
            )
            self.unwanted.add("radius")

    def choose_columns(self, columns: Names) -> None:
        items = _items(columns)
        if not any(":" in item for item in items):
            self.positions = columns.replace(",", " ").split() if isinstance(columns, str) else items or None
            return
        for item in items:
            key, _, heading = (part.strip() for part in item.partition(":"))
            if key.lower() not in USUAL_NAMES or not heading:
                raise FileFormatError(
                    f"columns= has {item!r}, but with colons each item is a role and a header's name, as in r:Rvir;"
                    f" the roles are {', '.join(ROLE_NAMES)}"
                )
            usual, _ = USUAL_NAMES[key.lower()]
            if (role := sized(usual)) in self.headings or role in self.unwanted:
                raise FileFormatError(f"columns= has {item!r}, but the call already says where that comes from")
            self.diameter |= usual == "diameter"
            if heading == "_" and role in OPTIONAL_ROLES:
                self.unwanted.add(role)
            else:
                self.headings[role] = heading

    def choose_channels(self, channels: Names) -> None:
        for item in _items(channels):
            name, colon, heading = (part.strip() for part in item.partition(":"))
            self.add_channel(name if colon else re.sub(r"[^A-Za-z0-9_]+", "_", name).rstrip("_"), heading or name)

    def add_channel(self, name: str, heading: str) -> None:
        if name == "weight" or not _CHANNEL_NAME.fullmatch(name) or CHANNEL + name in self.headings:
            raise FileFormatError(
                f"{name!r} cannot name a channel: that takes a letter and then at most 31 letters, digits and"
                " underscores, not `weight` and not twice; give it another name, as in channels='name:heading'"
            )
        if len(self.channels) == _MOST_CHANNELS:
            raise FileFormatError(f"the channel {name} is one too many; a set has at most {_MOST_CHANNELS}")
        self.headings[CHANNEL + name] = heading

    @property
    def channels(self) -> dict[str, str]:
        """Each one's heading."""
        return {role.removeprefix(CHANNEL): name for role, name in self.headings.items() if role.startswith(CHANNEL)}

    def split_channel(self, name: str, width: int) -> list[str]:
        """Replaces a channel by one for each part of a vector, and returns their roles."""
        heading = self.headings.pop(CHANNEL + name)
        for ending in part_endings(width):
            self.add_channel(name + ending, heading + ending)
        return [CHANNEL + name + ending for ending in part_endings(width)]


def part_endings(width: int) -> list[str]:
    return [f"_{part}" for part in ("xyz" if width == 3 else range(width))]


def as_length(argument: str, value: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1e100:
            return float(value)
    raise FileFormatError(f"{argument}= must be a number from 0 to 1e100, not {value!r}")


def _items(names: Names) -> list[str]:
    if isinstance(names, Mapping):
        return [f"{key}:{heading}" for key, heading in names.items()]
    if isinstance(names, str):
        return names.split(",") if names else []
    return [] if names is None else list(names)
