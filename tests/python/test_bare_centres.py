"""`put` with `radius=`, `neighbours=` and `cell=`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from raysphere import ApiError, SphereSet

CENTRES = np.array([[0, 0, 0], [0, 3, 0], [0, 3, 4]], np.float32)
TILTED = [[9, 0, 0], [4, 9, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "centres",
    [
        CENTRES,
        CENTRES.tolist(),
        np.column_stack([CENTRES, [7, 7, 7]]),
        pd.DataFrame({"z": CENTRES[:, 2], "y": CENTRES[:, 1], "x": CENTRES[:, 0], "mass": 1}),
        SphereSet(np.column_stack([CENTRES, [0, 0, 0]]), np.arange(3)),
    ],
    ids=["array", "list", "with radii", "table", "SphereSet"],
)
def test_centres_get_their_radii(client, centres):
    for options, radii in (
        ({"radius": 0.1}, [0.1] * 3),
        ({"radius": [1, 2, 3]}, [1, 2, 3]),
        ({"neighbours": 1}, [3, 3, 4]),
    ):
        client.put("py-centres", centres, durable=False, **options)
        np.testing.assert_array_equal(client.spheres("py-centres").spheres, np.column_stack([CENTRES, radii]))


def test_what_is_missing_or_at_odds_is_named(client):
    for options, words in (
        ({}, "radius= or neighbours="),
        ({"radius": 1, "neighbours": 1}, "does not go with radius"),
        ({"radius": [1, 2]}, "each of the 3 centres"),
        ({"radius": 1, "cell": [9, 9, 9]}, "3 by 3"),
    ):
        with pytest.raises(ValueError, match=words):
            client.put("py-centres", CENTRES, **options)
    with pytest.raises(ApiError, match="does not go with period"):
        client.put("py-centres", CENTRES, radius=1, cell=TILTED, period=[9, 9, 9])


def test_a_sphere_set_keeps_its_period_or_cell_unless_that_is_replaced(client):
    client.put("py-centres", CENTRES, radius=1, period=[9, 8, 0], durable=False)
    boxed = client.spheres("py-centres")
    assert (boxed.period, boxed.cell) == ((9, 8, 0), ((9, 0, 0), (0, 8, 0), (0, 0, 0)))
    for spheres, options, cell in (
        (boxed, {}, np.diag([9, 8, 0]).tolist()),
        (boxed, {"cell": TILTED}, TILTED),
        (replace(boxed, period=(1, 1, 1)), {}, np.eye(3).tolist()),
        (replace(boxed, period=None), {}, None),
        (replace(boxed, period=None, cell=np.array(TILTED)), {}, TILTED),
    ):
        assert client.put("py-centres", spheres, durable=False, **options)["cell"] == cell
        assert ("cell" in repr(spheres)) == (spheres.period is None and cell is not None)
