"""Client for the raysphere daemon: exact ray and point queries on sphere sets, NumPy in and out."""

from raysphere._client import Client
from raysphere._errors import ApiError, Error, FileFormatError, TransportError
from raysphere._readers import read_spheres
from raysphere._results import HitList, Hits, Values
from raysphere._sets import SetInfo, SphereSet

__all__ = [
    "ApiError",
    "Client",
    "Error",
    "FileFormatError",
    "HitList",
    "Hits",
    "SetInfo",
    "SphereSet",
    "TransportError",
    "Values",
    "read_spheres",
]
