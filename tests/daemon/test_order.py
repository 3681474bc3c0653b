"""A set keeps the order that it was given in, whatever its ids."""

import numpy as np
import pytest

from support.client import assert_same_tensors
from support.database import ask
from support.scenes import X_RAY
from support.set_model import differing, model_bytes, patched, random_columns, random_patch, served_bytes

SET = "/v1/sets/ordered"


def test_a_patch_overwrites_in_place_appends_in_its_own_order_and_closes_up(api):
    api.put("ordered", [[x, 0, 0, 0.25] for x in range(4)], ids=[7, 2, 9, 4])
    api.call("PATCH", SET, {"spheres": [[x, 0, 0, 0.25] for x in (10, 11, 12)], "ids": [8, 9, 1], "delete": [2]})
    api.call("PATCH", SET, {"weights": [1, 2, 3, 4, 5]})
    stored = api.call("GET", f"{SET}/spheres")
    assert stored["ids"] == [7, 9, 4, 8, 1]
    assert [sphere[0] for sphere in stored["spheres"]] == [0, 11, 3, 10, 12]
    assert api.call("GET", f"{SET}/spheres?offset=1&limit=2")["ids"] == [9, 4]
    [found] = api.query("ordered", "rays", [{"origin": [-1, 0, 0], "direction": [1, 0, 0]}], fields=["id", "row"])
    assert [(hit["id"], hit["row"]) for hit in found["hits"]] == [(7, 0), (4, 2), (8, 3), (9, 1), (1, 4)]
    sums = api.query("ordered", "points", [sphere[:3] for sphere in stored["spheres"]], mode="sum")
    assert [result["sum"] for result in sums] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("limit", [{}, {"limit": 1}, {"limit": 2}])
def test_ties_go_by_id(api, limit):
    api.put("ordered", [[3, 0, 0, 1]] * 3, ids=[8, 2, 5])
    expected = [{"row": row} for row in (1, 2, 0)][: limit.get("limit")]
    assert api.query("ordered", "rays", [X_RAY], fields=["row"], **limit)[0]["hits"] == expected
    assert api.query("ordered", "points", [[3, 0, 0]], fields=["row"], **limit)[0]["hits"] == expected
    nearest = api.query("ordered", "points", [[9, 0, 0]], mode="nearest", fields=["row"], limit=len(expected))
    assert nearest[0]["hits"] == expected


def test_the_order_changes_rows_and_surfaces_and_no_other_bit(api, rng):
    columns = random_columns(rng, 2000, np.arange(2000) * 3)
    columns["spheres"][:, 3] *= 8
    shuffle = rng.permutation(2000)
    api.binary("PUT", "/v1/sets/rising?durable=false", **columns)
    api.binary("PUT", f"{SET}?durable=false", **{name: values[shuffle] for name, values in columns.items()})

    rays = {"origins": rng.random((300, 3)), "directions": rng.normal(size=(300, 3))}
    rising, shuffled = (
        api.binary("POST", f"/v1/sets/{name}/rays?fields=id,row,distance,sphere&layers=5", **rays)
        for name in ("rising", "ordered")
    )
    assert len(rising["id"]) > 300
    np.testing.assert_array_equal(rising["row"] * 3, rising["id"])
    assert_same_tensors(shuffled | {"row": shuffle[shuffled["row"]]}, rising)

    for kind in ("rays", "points"):
        body = {"surfaces": {"samples": 4}, "mode": "count", "group": 4}
        counts = [api.call("POST", f"/v1/sets/{name}/{kind}", body)["results"] for name in ("rising", "ordered")]
        assert counts[1] == [counts[0][row] for row in shuffle] != counts[0]


def test_only_a_set_whose_ids_do_not_rise_pays_for_its_order(api, rng):
    columns = random_columns(rng, 5000, np.arange(5000) + 1, ())
    rising = api.binary("PUT", f"{SET}?durable=false", **columns)["device_bytes"]
    assert api.binary("PATCH", SET, **random_columns(rng, 1, [0], ()))["device_bytes"] >= rising + 8 * 5000
    assert api.call("PATCH", SET, {"delete": [0]})["device_bytes"] == rising


def test_a_large_shuffled_set_and_its_patches_keep_their_order_through_a_restart(start_daemon, rng, tmp_path):
    count, db = 140_000, tmp_path / "order.db"  # More spheres than are permuted at once.
    with start_daemon(db=db) as first:
        columns = random_columns(rng, count, rng.choice(2**40, count, replace=False))
        first.api.binary("PUT", SET, **columns)
        columns["weights"] = rng.random(count)
        first.api.binary("PATCH", SET, weights=columns["weights"])
        model = patched({}, columns)
        returning = columns["ids"][:9]
        for patch in (
            random_columns(rng, 9, columns["ids"][-9:]) | {"delete": returning},
            random_patch(rng, 50, 40),
            random_columns(rng, 9, returning[::-1]),
        ):
            first.api.binary("PATCH", SET, **patch)
            model = patched(model, patch)
        expected = model_bytes(model)
        assert not differing(served_bytes(first.api, "ordered"), expected)
    assert ask(db, "SELECT count(*) FROM writes WHERE set_name = 'ordered'") == 5
    assert not differing(served_bytes(start_daemon(db=db).api, "ordered"), expected)
