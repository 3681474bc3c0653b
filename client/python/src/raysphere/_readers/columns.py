"""Which column means what, by its heading and by the request. The daemon's text_table/columns.c has the same rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from raysphere._errors import FileFormatError
from raysphere._headings import Match, name_and_unit, sized, usual_roles
from raysphere._readers.request import CHANNEL, Request

LENGTHS = ("x", "y", "z", "radius")
TYPE_NAMES = ("element", "species", "type")
POSITIONS_HINT = "name all the columns with columns='id,x,y,z,r' or the like, where _ skips one"

_GREEN_AND_BLUE = ({"g", "green"}, {"b", "blue"})


@dataclass
class Pick:
    index: int
    match: Match
    diameter: bool
    rivals: list[int] = field(default_factory=list)
    """Later columns that fit as well."""


class Columns:
    """A row of headings, and the column that each role gets."""

    def __init__(self, headings: Sequence[str], request: Request) -> None:
        self.headings = [heading.strip() for heading in headings]
        self.names = [name_and_unit(heading)[0] for heading in headings]
        # A row's cells. The two differ when a header ends in unnamed columns.
        self.least = max((index + 1 for index, heading in enumerate(self.headings) if heading), default=0)
        self.most = len(headings)
        self.picks: dict[str, Pick] = {}
        usual = usual_roles(headings)
        for index, heading in enumerate(self.headings):
            wished = self._offer_to_wishes(index, request) if heading else []
            if index in usual and all(role.startswith(CHANNEL) for role in wished):
                role, match = usual[index]
                if sized(role) not in request.headings and sized(role) not in request.unwanted:
                    self._offer(sized(role), Pick(index, match, role == "diameter"))

    def _offer_to_wishes(self, index: int, request: Request) -> list[str]:
        """Returns the roles for which the request names this column."""
        heading = self.headings[index].lower()
        wished = [role for role, wish in request.headings.items() if wish.lower() in (heading, self.names[index])]
        for role in wished:
            match = Match.EXACT if request.headings[role].lower() == heading else Match.LOOSE
            self._offer(role, Pick(index, match, role == "radius" and request.diameter))
        return wished

    def _offer(self, role: str, pick: Pick) -> None:
        if role not in self.picks or pick.match > self.picks[role].match:
            self.picks[role] = pick
        elif pick.match == self.picks[role].match:
            self.picks[role].rivals.append(pick.index)

    def name_of(self, role: str) -> str | None:
        return self.names[self.picks[role].index] if role in self.picks else None

    def heading_of(self, role: str) -> str:
        return self.headings[self.picks[role].index]

    def last_is_read(self, request: Request) -> bool:
        by_type = isinstance(request.radius, Mapping) and self.names[-1] in TYPE_NAMES
        return by_type or any(pick.index == self.most - 1 for pick in self.picks.values())

    def fit(self, cells: Sequence[str]) -> bool:
        return len(cells) >= self.least and not "".join(cells[self.most :]).strip()

    def missing(self, request: Request) -> str | None:
        """The first role that is needed and has no column."""
        needed = [*(role for role in LENGTHS if role not in request.unwanted), *request.headings]
        return next((role for role in needed if role not in self.picks), None)

    def describe_missing(self, role: str, request: Request) -> str:
        """Completes a sentence about a header."""
        listed = ", ".join(self.headings)
        if role in request.headings:
            return f"has no column {request.headings[role]} among ({listed})"
        if role == "radius":
            return (
                f"has no column radius among ({listed}); pass radius= as a number, a column's name, or a number for"
                " each element or type, or pick diameters as in columns='diameter:size'"
            )
        return f"has no column {role} among ({listed}); pick them by name, as in columns='x:Xc,y:Yc,z:Zc,r:Rvir'"

    def check(self, request: Request, place: str) -> None:
        """Refuses columns that lack a role, compete for one, or differ in their units. `place` has the headings."""
        if role := self.missing(request):
            remedy = "" if role == "radius" or role in request.headings else f", or {POSITIONS_HINT}"
            raise FileFormatError(f"{place} {self.describe_missing(role, request)}{remedy}")
        for role, pick in self.picks.items():
            if pick.rivals:
                choice = "choose one with radius='NAME', or " if role == "radius" else ""
                raise FileFormatError(
                    f"{place}: the column {self.headings[pick.rivals[0]]} repeats an earlier one;"
                    f" {choice}{POSITIONS_HINT}"
                )
        named = request.positions or "radius" in request.headings
        if not named and self.name_of("radius") == "r" and all(colour & set(self.names) for colour in _GREEN_AND_BLUE):
            raise FileFormatError(
                f"{place} has an r that may be the radius or, beside g and b, a colour;"
                " pass radius='r', or radius= as another column's name or a number"
            )
        units: dict[str, None] = {}
        for role in LENGTHS if request.radius_factor is None else "xyz":
            if role in self.picks and (unit := name_and_unit(self.heading_of(role))[1]):
                units[unit] = None
            if len(units) > 1:
                remedy = "convert the radii with radius_factor=" if role == "radius" else "convert them to one"
                raise FileFormatError(f"{place}: the lengths have different units ({', '.join(units)}); {remedy}")


def find_columns(own: Sequence[str], request: Request, place: str) -> Columns:
    """By the request's positions if it has any, and otherwise by the file's own headings, which `place` has."""
    columns = Columns(request.positions or own, request)
    if request.positions and len(own) == columns.most:
        add_channels(columns, Columns(own, request))
    columns.check(request, "columns=" if request.positions else place)
    return columns


def add_channels(columns: Columns, header: Columns) -> None:
    """Those that the header has and the columns lack."""
    for role, pick in header.picks.items():
        if role.startswith(CHANNEL) and role not in columns.picks:
            columns.picks[role] = pick
