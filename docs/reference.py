"""Writes the Python client's reference from its docstrings: reference.py FOLDER"""

import sys
import warnings
from pathlib import Path

import numpy.typing
import pdoc

MODULES = ("raysphere", "raysphere.dask")
MADE_BY_QUERIES = ("Hits", "HitList", "Probes", "Values")


def members_shown(cls: pdoc.doc.Class) -> list[pdoc.doc.Doc[object]]:
    """pdoc would leave out what a class has from a private base, such as `Client.rays`."""
    return [
        member
        for member in cls.members.values()
        if member.taken_from[0].startswith("raysphere")
        and (cls.name not in MADE_BY_QUERIES if member.name == "__init__" else member.docstring)
    ]


warnings.filterwarnings("error", module="pdoc")  # Such as an annotation that does not resolve.
warnings.filterwarnings("ignore", "Cannot determine where raysphere.SetInfo")  # A TypedDict forgets its bases.
vars(numpy.typing)["ArrayLike"] = type("ArrayLike", (), {"__module__": "builtins"})  # Spelt out, it fills five lines.
pdoc.doc.Class.own_members = property(members_shown)
pdoc.render.configure(docformat="google", show_source=False)
pdoc.pdoc(*MODULES, output_directory=Path(sys.argv[1]))
