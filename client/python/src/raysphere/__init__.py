"""Exact ray and point queries on sphere sets, NumPy in and out."""

from raysphere._client import Client
from raysphere._errors import ApiError, Error, FileFormatError, TransportError
from raysphere._local import local
from raysphere._probes import Grid, Surfaces
from raysphere._readers import read_spheres
from raysphere._results import HitList, Hits, Probes, Values
from raysphere._sets import SetInfo, SphereSet
from raysphere._version import __version__

__all__ = [
    "ApiError",
    "Client",
    "Error",
    "FileFormatError",
    "Grid",
    "HitList",
    "Hits",
    "Probes",
    "SetInfo",
    "SphereSet",
    "Surfaces",
    "TransportError",
    "Values",
    "__version__",
    "local",
    "read_spheres",
]
