"""Exact ray and point queries on sphere sets, NumPy in and out.

    import raysphere

    client = raysphere.local()  # Or raysphere.Client(url), for a daemon.
    client.put("pair", [[3, 0, 0, 1], [6, 0, 0, 1]])  # Rows of x, y, z and radius.
    hits = client.rays("pair", [0, 0, 0], [1, 0, 0])

`read_spheres` reads a file for `Client.put`. `Client.rays` and `Client.points` ask about arrays of probes, a `Grid` or
`Surfaces`, and answer with `Hits` or `Values`. `raysphere.dask` does the same on many GPUs.
"""

from raysphere._client import Client
from raysphere._errors import ApiError, Error, FileFormatError, TransportError
from raysphere._local import local
from raysphere._paths import Pairs, Paths, Tally
from raysphere._probes import Grid, Surfaces
from raysphere._readers import read_spheres
from raysphere._results import HitList, Hits, Probes, Transfer, Values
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
    "Pairs",
    "Paths",
    "Probes",
    "SetInfo",
    "SphereSet",
    "Surfaces",
    "Tally",
    "Transfer",
    "TransportError",
    "Values",
    "__version__",
    "local",
    "read_spheres",
]
