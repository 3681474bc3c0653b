"""Single paths: against a tracer in NumPy, against theory, and at the edges of their rules."""

import numpy as np
import pytest

from support.client import assert_same_tensors
from support.paths import ABSORBED, BURIED, ESCAPED, SET, UNFINISHED, closed_room, follow, separate_spheres
from support.scenes import X_RAY, as_rays, unit_vectors

MIRRORS = {"absorptivity": 0, "specular": 1}
FIELDS = ("fate", "id", "bounces", "distance", "position", "direction")


def one_path(api, origin, direction, **options):
    path = follow(api, rays=[{"origin": origin, "direction": direction}], **options)
    return [path[name][0].tolist() for name in FIELDS]


def between_mirrors(spheres, black, position, unit, most_bounces):
    """The fate, row, bounces, distance, position and direction of one path among separate spheres."""
    if (np.linalg.norm(spheres[:, :3] - position, axis=1) < spheres[:, 3]).any():
        return [BURIED, -1, 0, 0, *position, *unit]
    flown = 0
    for bounces in range(most_bounces + 1):
        offsets = spheres[:, :3] - position
        approach = offsets @ unit
        room = spheres[:, 3] ** 2 - (offsets**2).sum(axis=1) + approach**2
        entries = np.where((room > 0) & (approach > 0), approach - np.sqrt(abs(room)), np.inf)
        row = entries.argmin()
        if np.isinf(entries[row]):
            return [ESCAPED, -1, bounces, flown, *position, *unit]
        flown, position = flown + entries[row], position + entries[row] * unit
        if black[row]:
            return [ABSORBED, row, bounces, flown, *position, *unit]
        if bounces < most_bounces:
            normal = (position - spheres[row, :3]) / spheres[row, 3]
            unit = unit - 2 * (unit @ normal) * normal
    return [UNFINISHED, -1, most_bounces, flown, *position, *unit]


@pytest.mark.parametrize("period", [[0, 0, 0], [1, 1, 0]])
def test_mirrors_agree_with_a_tracer_in_numpy(api, rng, period):
    spheres, black = separate_spheres(rng, 4), rng.random(64) < 0.2
    hidden = [0.5, 0.5, 0.5, 0.3]
    columns = {"layers": [1] * 64 + [2], "channels": {"black": [*black.astype(float).tolist(), 1]}}
    api.put("paths", [*(spheres - [0, 0, 0, 0.01]), hidden], period=period, durable=False, **columns)
    origins, units = rng.uniform(0, 1, (150, 3)) + [7, -3, 0] * np.array(period), unit_vectors(rng, 150)
    options = {"absorptivity": "black", "specular": 1, "bounces": 2, "radius": 0.01, "layers": 1}
    got = follow(api, rays=as_rays(origins, 3 * units), **options)

    shifts = np.unique((np.indices((17, 17, 1)).reshape(3, -1).T - [1, 11, 0]) * period, axis=0)
    images = (spheres + np.pad(shifts, [(0, 0), (0, 1)])[:, None]).reshape(-1, 4)
    black = np.tile(black, len(shifts))
    want = np.array([between_mirrors(images, black, *ray, 2) for ray in zip(origins, units, strict=True)])
    want[:, 1] = np.fmod(want[:, 1], 64)
    assert set(want[:, 0]) == {ABSORBED, ESCAPED, UNFINISHED, BURIED}
    np.testing.assert_allclose(np.column_stack([got[name] for name in FIELDS]), want, atol=1e-7)


def test_the_chances_and_the_cosine_law_hold(api, rng):
    api.put("paths", [[0, 0, 0, 1]], weights=[0.3], channels={"shine": [0.25]}, durable=False)
    beam = {"origin": [-0.5, -0.5, -3], "steps": [[0.005, 0, 0], [0, 0.005, 0]], "shape": [200, 200]}
    ask = {"grid": beam | {"direction": [0, 0, 1]}, "seed": int(rng.integers(2**63))}
    got = follow(api, **ask, absorptivity=0.3, specular=0.25)
    assert_same_tensors(follow(api, **ask, absorptivity="weight", specular="shine"), got)

    left = got["fate"] == ESCAPED
    normals, ways = got["position"][left], got["direction"][left]
    mirrored = np.linalg.norm(ways - ([0, 0, 1] - 2 * normals[:, 2:] * normals), axis=1) < 1e-9
    assert (1 - left.mean(), mirrored.mean()) == pytest.approx((0.3, 0.25), abs=0.012)
    cosines = (normals * ways).sum(axis=1)[~mirrored]
    np.testing.assert_allclose(np.sort(cosines * abs(cosines)), np.linspace(0, 1, len(cosines)), atol=0.018)
    np.testing.assert_allclose((ways[~mirrored] - cosines[:, None] * normals[~mirrored]).mean(axis=0), 0, atol=0.018)


def test_the_mean_flight_is_four_volumes_over_the_surface(api, rng):
    spheres = separate_spheres(rng, 3)
    api.put("paths", spheres, period=[1, 1, 1], durable=False)
    source = {"samples": 3000, "seed": int(rng.integers(2**31))}
    areas = 4 * np.pi * spheres[:, 3] ** 2
    mean_chord = 4 * (1 - areas @ spheres[:, 3] / 3) / areas.sum()
    for bounces in (0, 3):  # Diffuse light stays as even as it began.
        paths = follow(api, surfaces=source, absorptivity=0, bounces=bounces, fields=["distance"])
        mean = np.average(paths["distance"].reshape(27, -1).mean(axis=1), weights=areas)
        assert mean == pytest.approx((bounces + 1) * mean_chord, rel=0.02)


@pytest.mark.parametrize(("scale", "centre"), [(1, 0), (1e-120, 0), (1e90, 0), (1e-9, 1), (1, 1e12)])
def test_no_path_leaks_from_a_closed_room_at_any_scale(api, rng, scale, centre):
    """Some head exactly for a crease or a corner of the wall."""
    walls = closed_room() * scale + [centre, centre, centre, 0]
    api.put("paths", walls, durable=False)
    aimed = np.delete(np.indices((5, 5, 5)).reshape(3, -1).T - 2, 62, axis=0)
    directions = np.vstack([aimed, unit_vectors(rng, 76)])
    for specular in (0, 1):
        rays = as_rays(np.full((200, 3), centre), directions)
        paths = follow(api, rays=rays, absorptivity=0, specular=specular, bounces=150)
        assert set(paths["fate"]) == {UNFINISHED}
        assert set(paths["bounces"]) == {150}
        gaps = np.linalg.norm((paths["position"][:, None] - walls[:, :3]) / scale, axis=2) - 0.75
        assert abs(gaps.min(axis=1)).max() < 1e-14 * (1 + centre / scale)
        assert np.median(paths["distance"]) > 50 * scale, "paths are stuck on the sphere that they have left"


def test_a_path_depends_only_on_the_seed_its_ray_and_its_index(api, rng):
    api.put("paths", separate_spheres(rng, 4), period=[1, 1, 0], durable=False)
    ask, source = {"absorptivity": 0.3, "specular": 0.5, "seed": 5}, {"samples": 100, "seed": 2}
    whole = follow(api, surfaces=source, **ask)
    stretch, want = source | {"first": 700, "count": 90}, {name: rows[700:790] for name, rows in whole.items()}
    probes = follow(api, surfaces=stretch, mode="probes")
    sent = {"rays": as_rays(probes["origins"], probes["directions"]), "exclude": probes["exclude"]}
    assert_same_tensors(follow(api, surfaces=stretch, **ask, method="flat"), want)
    assert_same_tensors(follow(api, **sent, first=700, **ask), want)
    for other in ({"first": 701}, {"first": 700 + 2**32}, {"first": 700, "seed": 5 + 2**32}):
        assert (follow(api, **sent, **ask | other)["bounces"] != want["bounces"]).any()


def test_where_a_range_runs_out(api):
    api.put("paths", [[3, 0, 0, 1], [-3, 0, 0, 1]], ids=[7, 5], durable=False)
    x, y, z = np.eye(3).tolist()
    assert one_path(api, [0, 0, 0], x, max_distance=2) == [ABSORBED, 7, 0, 2, [2, 0, 0], x]
    assert one_path(api, [0, 0, 0], x, max_distance=7, **MIRRORS) == [UNFINISHED, -1, 2, 7, [-1, 0, 0], x]
    assert one_path(api, [0, 0, 0], x, bounces=0, **MIRRORS) == [UNFINISHED, -1, 0, 2, [2, 0, 0], x]
    assert one_path(api, [0, 0, 0], y, max_distance=0.5) == [UNFINISHED, -1, 0, 0.5, [0, 0.5, 0], y]
    assert one_path(api, [0, 0, 0], y, max_distance=1.5) == [ESCAPED, -1, 0, 0, [0, 0, 0], y]
    assert one_path(api, [0, 0, -9], z, max_distance=1) == [UNFINISHED, -1, 0, 1, [0, 0, -8], z]
    assert one_path(api, [0, 5, -9], z, max_distance=1) == [ESCAPED, -1, 0, 0, [0, 5, -9], z]
    assert one_path(api, [0, 0, 0], x, **MIRRORS)[:4] == [UNFINISHED, -1, 10_000, 40_002]
    segment = follow(api, rays=[{"origin": [0, 0, 0], "end": [3, 0, 0]}], **MIRRORS)
    assert segment["position"].tolist() == [[1, 0, 0]]


def test_a_start_on_a_surface_is_not_buried(api):
    api.put("paths", [[0, 0, 0, 1]], durable=False)
    fates = follow(api, rays=as_rays(np.array([[1, 0, 0], [1, 0, 0], [0.9, 0, 0]]), np.outer([-1, 1, 1], [1, 0, 0])))
    assert fates["fate"].tolist() == [ABSORBED, ESCAPED, BURIED]


def test_the_excluded_sphere_counts_once_the_path_has_left_it(api):
    """Sphere 0 is black, and the others are mirrors."""
    ask = {"absorptivity": "weight", "specular": 1, "exclude": [0]}
    api.put("paths", [[0, 0, 0, 2], [5, 0, 0, 1]], weights=[1, 0], durable=False)
    assert one_path(api, [0, 0, 0], [1, 0, 0], **ask)[:4] == [ABSORBED, 0, 1, 6]
    assert one_path(api, [-3, 0, 0], [1, 0, 0], **ask)[:4] == [ABSORBED, 0, 1, 9]
    api.put("paths", [[0, 0, 0, 2], [2, 0, 0, 1], [-2, 0, 0, 1]], weights=[1, 0, 0], durable=False)
    assert one_path(api, [0, 0, 0], [1, 0, 0], bounces=5, **ask)[:4] == [UNFINISHED, -1, 5, 11]
    api.put("paths", [[0, 0, 0, 2], [2, 0, 0, 1], [-5, 0, 0, 1]], weights=[1, 0, 0], durable=False)
    assert one_path(api, [0, 0, 0], [1, 0, 0], **ask)[:4] == [ABSORBED, 0, 2, 8]


def test_flights_through_a_periodic_set_need_no_end(api):
    """The daemon's --max-wraps is 10,000."""
    api.put("paths", [[0, 0, 0, 1]], period=[10, 10, 0], durable=False)
    x, z = [1, 0, 0], [0, 0, 1]
    assert one_path(api, [25, 0, 0], x, bounces=3, **MIRRORS)[:5] == [UNFINISHED, -1, 3, 28, [21, 0, 0]]
    assert one_path(api, [0, 5, 0], x)[:5] == [UNFINISHED, -1, 0, pytest.approx(1e5), pytest.approx([1e5, 5, 0])]
    assert one_path(api, [0, 5, 2], x)[0] == one_path(api, [5, 5, -1e30], z)[0] == ESCAPED
    assert one_path(api, [0, 5, 0], [1, 0, 1e-4])[:5] == [ESCAPED, -1, 0, 0, [0, 5, 0]]

    fate, _, _, distance, position, _ = one_path(api, [0, 5, 0], [1, -1e-4, 0])
    assert (fate, position[1], distance) == (ABSORBED, pytest.approx(1, abs=2e-3), pytest.approx(4e4, abs=15))
    fate, _, _, distance, position, _ = one_path(api, [0, 0, 1e9 + 1], [1, 0, -1e-3])
    assert (fate, position[2], distance) == (ABSORBED, pytest.approx(1, abs=0.02), pytest.approx(1e12, rel=1e-6))

    api.put("paths", np.empty((0, 4)), period=[1, 1, 1], durable=False)
    assert one_path(api, [0, 0, 0], x)[0] == ESCAPED


def test_json_and_the_url_give_what_tensors_do(api):
    api.put("paths", [[3, 0, 0, 1]], channels={"dark": [0]}, durable=False)
    reply = api.call("GET", f"{SET}/rays?origin=0,0,0&direction=2,0,0&mode=paths&absorptivity=dark&specular=1&seed=3")
    path = {"fate": ESCAPED, "id": -1, "bounces": 1, "distance": 2, "position": [2, 0, 0], "direction": [-1, 0, 0]}
    assert reply["results"] == [path]
    logged = api.call("GET", f"/v1/queries/{reply['query_id']}")
    assert logged["options"] == {"mode": "paths", "absorptivity": "dark", "specular": 1, "seed": 3}
    assert logged["hit_count"] == 1
    some = follow(api, rays=[X_RAY], fields=["direction", "fate"], dtype="f32")
    assert {name: tensor.dtype.name for name, tensor in some.items()} == {"fate": "int64", "direction": "float32"}


@pytest.mark.parametrize(
    ("word", "body"),
    [
        ("absorptivity", {"absorptivity": 1.5}),
        ("absorptivity", {"absorptivity": "percent"}),
        ("absorptivity", {"absorptivity": "absent"}),
        ("absorptivity", {"absorptivity": 0.5, "mode": "hits"}),
        ("specular", {"specular": -0.1}),
        ("specular", {"specular": "below"}),
        ("specular", {"specular": "above"}),
        ("bounces", {"bounces": 2**31}),
        ("min_distance", {"min_distance": 1}),
        ("min_distance", {"rays": [X_RAY | {"min_distance": 1}]}),
        ("inside", {"inside": "skip"}),
        ("group", {"group": 1}),
        ("limit", {"limit": 1}),
        ("fields", {"fields": ["exit"]}),
        ("fields", {"fields": ["fate"], "mode": "hits"}),
        ("fields", {"fields": ["fate"], "per": "sphere"}),
        ("first", {"surfaces": {"samples": 2}, "first": 1}),
        ("per=pair", {"per": "pair"}),
        ("per=pair", {"surfaces": {"samples": 2, "first": 1}, "per": "pair"}),
        ("per=pair", {"surfaces": {"samples": 2, "count": 1}, "per": "pair"}),
    ],
)
def test_refusals_name_the_option(api, word, body):
    channels = {"percent": [30], "below": [-1e-300], "above": [1 + 2**-52]}
    api.put("paths", [[3, 0, 0, 1]], channels=channels, durable=False)
    source = {} if "surfaces" in body else {"rays": [X_RAY]}
    api.refuses(400, word, "POST", f"{SET}/rays", {"mode": "paths", **source, **body})


def test_points_have_no_paths(api):
    api.refuses(400, "mode", "POST", f"{SET}/points", {"points": [[0, 0, 0]], "mode": "paths"})
