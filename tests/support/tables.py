"""Reads a text table with either reader, the daemon's or read_spheres, and gives the outcome in one form."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from raysphere import FileFormatError
from support.client import Client

SET = "/v1/sets/either-reader"
SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
HALVES = [[1.5, 2, 3, 0.5], [-4, 0.5, 6, 0.5]]
ROWS = "1.5,2,3,0.25\n-4,0.5,6,1\n"
BLANK_ROWS = ROWS.replace(",", " ")
DIAMETERS = "1.5,2,3,0.5\n-4,0.5,6,2\n"
BLANK_DIAMETERS = DIAMETERS.replace(",", " ")


@dataclass
class Outcome:
    """Rows are in the order of the file."""

    refusal: str | None = None
    spheres: Any = None
    more: dict[str, Any] = field(default_factory=dict)


def load_by_daemon(api: Client, text: str | bytes, **options: object) -> Outcome:
    url = f"{SET}?{urlencode({'durable': 'false', **options})}"
    reply = api.send("PUT", url, text if isinstance(text, bytes) else text.encode(), {"Content-Type": "text/csv"})
    if reply.status == 400:
        return Outcome(reply.decode()["detail"])
    made, stored = reply.decode(), api.call("GET", f"{SET}/spheres")
    more = {name: stored[name] for name in ("ids", "layers", "weights")}
    more |= {"channels": stored.get("channels", {}), "period": made["period"]}
    return Outcome(None, stored["spheres"], more)


def load_by_python(read: Callable[..., Any], text: str | bytes, **options: object) -> Outcome:
    try:
        found = read(text, "bed.csv", **options)
    except FileFormatError as error:
        return Outcome(str(error).partition("bed.csv: ")[2])

    def listed(values: Any) -> Any:
        return [1] * len(found) if values is None else values.tolist()

    more = {name: listed(getattr(found, name)) for name in ("ids", "layers", "weights")}
    more["channels"] = {name: listed(values) for name, values in found.channels.items()}
    more["period"] = found.period and list(found.period)
    return Outcome(None, listed(found.spheres), more)


def short(value: object) -> str:
    return ascii(value)[:50]


def assert_quiet(outcome: Outcome, spheres: object = SPHERES) -> None:
    assert (outcome.refusal, outcome.spheres) == (None, spheres)


def names_line(message: str, line: int) -> bool:
    return re.match(rf"line {line}\b", message) is not None
