"""Probes that are neighbours, and the check that holds a shared walk against lone probes by the flat method."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from support.client import SAFETENSORS, Client, Document, as_parameters
from support.oracle import Array
from support.reference import KERNEL_ERROR, peak_terms

SET = "/v1/sets/scene"
SIDE = 72  # Enough probes for every device to try bundles, and no whole number of them.


def sheet(width: float = 0.125, corner: float = 0.4375, side: int = SIDE) -> Array:
    """A square lattice in the plane z = 0, row by row."""
    x, y = corner + width * np.indices((side, side)).reshape(2, -1) / 64
    return np.column_stack([x, y, 0 * x])


def pencil(name: str, rng: Generator) -> dict[str, Array]:
    """Rays through the middle of the unit cube, in any order."""
    lattice, eye = rng.permutation(sheet()), np.array([0.5, 0.45, -1.5])
    ahead = lattice + np.array([0, 0, 0.5]) - eye
    up = np.array([0, 0, 1.0])
    pencils: dict[str, tuple[ArrayLike, ArrayLike]] = {
        "map": (lattice - up, up),
        "slanted": (lattice, [0.1, -0.05, 1]),
        "stars": (lattice + up * rng.uniform(0, 1, (len(lattice), 1)), -2 * up),
        "camera": (eye, ahead),
        "near plane": ((eye + 0.75 * ahead).astype(np.float32), ahead.astype(np.float32)),
        "sky": ([0.5, 0.5, 0.5], rng.normal(size=lattice.shape)),
        "to an observer": (eye + ahead, eye),
    }
    origins, vectors = (np.array(part, float) for part in np.broadcast_arrays(*pencils[name]))
    return {"origins": origins, "ends" if name == "to an observer" else "directions": vectors}


def _reply(api: Client, kind: str, probes: Document, options: Document) -> Document:
    if probes.keys() & {"grid", "surfaces"}:
        return api.call("POST", f"{SET}/{kind}", {**probes, **options}, {"Accept": SAFETENSORS})
    return api.binary("POST", f"{SET}/{kind}?{as_parameters(options)}", **probes)


def ask(api: Client, kind: str, probes: Document, **options: Any) -> Array:
    """`probes` are tensors, or a grid or surfaces under that key."""
    values: Array = _reply(api, kind, probes, options)[options["mode"]]
    return values


def _through_the_centres(api: Client, kind: str, probes: Document, options: Document) -> Array:
    """For each sum, what its spheres would add to probes through their centres, by their magnitudes."""
    stored = api.binary("GET", f"{SET}/spheres")
    filters = {key: options[key] for key in options.keys() - {"mode", "profile", "channels", "bins", "edges"}}
    hits = _reply(api, kind, probes, {**filters, "fields": ["row"]})
    peaks = peak_terms(kind, options.get("profile", "uniform"), stored["spheres"][:, 3] + options.get("radius", 0))
    owners = np.repeat(np.arange(len(hits["offsets"]) - 1), np.diff(hits["offsets"]))
    columns = [stored.get(f"channels.{name}", stored["weights"]) for name in options.get("channels", ["weight"])]
    sums = np.column_stack(
        [np.bincount(owners, abs(column * peaks)[hits["row"]], len(hits["offsets"]) - 1) for column in columns]
    )
    if options.keys() & {"bins", "edges"}:
        sums = sums[:, None]
    return sums if "channels" in options else sums[..., 0]


def share_in_bundles(api: Client, kind: str, probes: Document, **options: Any) -> float:
    """Checks the tree's answers, and returns the share of them that came from bundles."""
    before = api.metrics()["raysphere_bundled_probes_total"]
    shared = ask(api, kind, probes, method="tree", **options)
    bundled = api.metrics()["raysphere_bundled_probes_total"] - before
    alone = ask(api, kind, probes, method="flat", **options)
    assert alone.any(), "the probes meet nothing"
    if options["mode"] == "sum":
        largest = abs(alone).max(axis=0)
        bound = largest if options.get("sampling") == "area" else _through_the_centres(api, kind, probes, options)
        wrong = abs(shared - alone) > KERNEL_ERROR * bound
        assert not wrong.any(), f"{shared[wrong][:3]} in bundles, {alone[wrong][:3]} alone, with {options}"
    else:
        np.testing.assert_array_equal(shared, alone, str(options))
    return bundled / len(shared) / int(options.get("group", 1))
