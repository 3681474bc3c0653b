"""What a column's heading usually stands for, in a file or in a table in memory."""

import re
from collections.abc import Sequence
from enum import IntEnum


class Match(IntEnum):
    """How well a heading fits a role. Of several that fit, the best has it."""

    HALO = 1
    LOOSE = 2
    EXACT = 3


ROLE_NAMES = {
    **{role: role for role in ("x", "y", "z", "radius", "diameter", "id", "layers", "weight")},
    "r": "radius",
}
_LOOSE_NAMES = {"radii": "radius", "diam": "diameter", "diameters": "diameter", "ids": "id", "weights": "weight"}
_HALO_NAMES = {"xc": "x", "yc": "y", "zc": "z", "rvir": "radius"}  # As AHF names them.
USUAL_NAMES = {
    name: (role, match)
    for names, match in ((ROLE_NAMES, Match.EXACT), (_LOOSE_NAMES, Match.LOOSE), (_HALO_NAMES, Match.HALO))
    for name, role in names.items()
}
_ANNOTATED_NAME = re.compile(r"([^(\[]*)[(\[](.*)[)\]]", re.DOTALL)  # Such as "x [mm]" or "Xc(6)".


def name_and_unit(heading: str) -> tuple[str, str]:
    """In lower case. What is in brackets is the unit, unless it numbers the column."""
    heading = heading.strip().lstrip("# ").lower()
    if match := _ANNOTATED_NAME.fullmatch(heading):
        return match[1].strip(), "" if match[2].isdigit() else match[2].strip()
    return heading, ""


def usual_roles(headings: Sequence[str]) -> dict[int, tuple[str, Match]]:
    """For each column whose name is known, its role and how well it fits."""
    names, found = [name_and_unit(heading)[0] for heading in headings], {}
    for index, name in enumerate(names):
        # Other halo finders than AHF give Rvir another unit than the centre.
        if name in USUAL_NAMES and (name != "rvir" or "xc" in names):
            role, match = USUAL_NAMES[name]
            found[index] = role, match if headings[index].strip().lower() == name else min(match, Match.LOOSE)
    return found


def sized(role: str) -> str:
    """Diameters stand in for radii."""
    return "radius" if role == "diameter" else role


def roles_of(headings: Sequence[str]) -> list[str | None]:
    """Each column's role, unless another column fits that role better."""
    usual = usual_roles(headings)
    roles: list[str | None] = [None] * len(headings)
    for index, (role, match) in usual.items():
        if not any(sized(other) == sized(role) and better > match for other, better in usual.values()):
            roles[index] = role
    return roles
