"""The smallest requests that between them need every program. Those for the walks follow from the API's modes."""

import json
from itertools import product

import numpy as np

from support.client import SAFETENSORS, Client, Document
from support.daemon import ROOT
from support.scenes import crowded
from support.tour import SET, Replies

SPACES = ["", "period=1,1,0", "cell=1,0,0,0.5,0.9,0.1,0,0,0"]
# What a mode cannot do without. The set has the channel `heat`.
REQUIRED: dict[str, Document] = {"transfer": {"absorption": ["heat"]}}
REQUIRED["spectrum"] = {"bins": 3, "span": [0, 3], "velocity": ["heat"], "width": 0.02, "hubble": 3, "wrap": True}
# Options that may choose another program. Each is tried with every mode, kind and source, and kept where it is allowed.
CHOICES: list[Document] = [{}, {"limit": 1}, {"limit": 2}, {"bins": 2}, {"sampling": "area"}]
CHOICES += [{"bins": 2, "sampling": "area"}]
CHOICES += [{"channels": ["heat", "weight"], "sampling": sampling} for sampling in ("centre", "area")]
CHOICES += [choice | {"profile": "cubic_spline"} for choice in CHOICES if not choice.keys() & {"bins", "limit"}]
CHOICES += [{"hubble": 0, "sampling": sampling} for sampling in ("centre", "area")]
CHOICES += [{"per": "sphere", "absorptivity": "heat", "specular": 0.5}]

# Only a query of more than 1,024 probes is bundled on a GPU. Most of these miss the spheres, which keeps them cheap.
_STEPS = (np.eye(3) / 64).tolist()
_IMAGE = {"origin": [0.3, 0.3, 0], "steps": _STEPS[:2], "shape": [33, 32], "direction": [0, 0, 1]}
_BOX = {"origin": [0.4, 0.4, 0.4], "steps": _STEPS, "shape": [9, 8, 16]}
GRIDS: dict[str, Document] = {"rays": _IMAGE, "points": _BOX}


def api_modes() -> list[str]:
    schemas = json.loads((ROOT / "schema/openapi.json").read_text())["components"]["schemas"]
    modes = {mode for name, schema in schemas.items() if name.endswith("Mode") for mode in schema.get("enum", [])}
    assert "hits" in modes
    return sorted(modes)


def every_walk(api: Client) -> Replies:
    spheres = np.array([[0.45, 0.45, 0.45, 0.06], [0.42, 0.43, 0.44, 0.05], [0.5, 0.5, 0.5, 0.004]])
    columns = {"layers": np.array([1, 2, 3]), "channels.heat": np.array([0.5, 0.25, 1])}
    unanswered = set(api_modes())
    for space in SPACES:
        api.binary("PUT", f"{SET}?{space}", spheres=spheres, **columns)
        for (kind, grid), mode, choice in product(GRIDS.items(), api_modes(), CHOICES):
            options = {"mode": mode, "method": "tree", **REQUIRED.get(mode, {}), **choice}
            if kind == "rays":
                options["max_distance"] = 1
            for stretch in ({"first": 300, "count": 2}, {}):
                body = {"grid": grid | stretch, **options}
                reply = api.send("POST", f"{SET}/{kind}", body, {"Accept": SAFETENSORS})
                if reply.status == 400:
                    break
                assert reply.status == 200, reply.body
                unanswered.discard(mode)
                yield f"{space}, {kind}, {stretch}, {options}", (tensors := reply.decode())
                if "offsets" in tensors:
                    break  # Lists have no bundles.
    assert not unanswered, f"say in REQUIRED what these modes need: {unanswered}"


def every_write(api: Client) -> Replies:
    """Each is followed by a query, or by reading the set back."""
    rng = np.random.default_rng(0)
    rays = {"origins": rng.uniform(0, 1, (2, 3)), "ends": rng.uniform(-1, 2, (2, 3))}
    api.call("PUT", f"{SET}?durable=false", {"generate": {"count": 40, "seed": 3, "radius": [0.5, 2]}})
    for method in ("tree", "flat"):
        yield f"generated, {method}", api.binary("POST", f"{SET}/rays?method={method}&limit=3", **rays)
    outliers = np.array([[1e100, 0, 0, 1], [0, -1e9, 0, 2e9], [3, 3, 3, 0.5]])
    api.binary("PATCH", SET, spheres=outliers, ids=np.array([2**40, 1, 99]), delete=np.array([0, 2, 2**41]))
    yield "patched", {"spheres": api.binary("GET", f"{SET}/spheres")["spheres"]}
    yield "patched", api.binary("POST", f"{SET}/rays?method=tree", **rays)

    for space in SPACES:
        api.binary("PUT", f"{SET}?neighbours=5&{space}", spheres=rng.uniform(0, 1, (12, 3)))
        yield f"{space}, neighbours", {"spheres": api.binary("GET", f"{SET}/spheres")["spheres"]}

    spheres = crowded(rng)
    api.binary("PUT", SET, spheres=spheres, layers=rng.integers(4, size=len(spheres)))
    body = {"surfaces": {"samples": 4}, "mode": "sum", "group": 4 * len(spheres), "layers": 2, "method": "tree"}
    yield "crowded", api.call("POST", f"{SET}/rays", body, {"Accept": SAFETENSORS})

    api.binary("PUT", SET, spheres=np.vstack([spheres[:6], spheres[:2]]), ids=np.arange(8)[::-1].copy())
    body = {"surfaces": {"samples": 9}, "mode": "paths", "absorptivity": 0.5, "per": "pair"}
    yield "twins", api.call("POST", f"{SET}/rays", body, {"Accept": SAFETENSORS})
