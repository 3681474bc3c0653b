"""The daemon on Mesa's rusticl. `make test-rusticl` runs this, with that driver alone."""

import pytest

from support.daemon import Daemon, StartError


def test_it_is_the_driver_under_test(api):
    assert [device["platform"] for device in api.call("GET", "/v1/devices")["devices"]] == ["rusticl"]


def test_a_ray_wraps_around_a_period(api):
    """The largest kind of walk that is tried here, and so the slowest for llvmpipe to compile."""
    api.put("wrapped", [[0.5, 0.5, 0.5, 0.25]], period=[1, 1, 0])
    (result,) = api.query("wrapped", "rays", [{"origin": [0, 0.5, 0.5], "direction": [1, 0, 0], "max_distance": 2}])
    assert [hit["distance"] for hit in result["hits"]] == [0.25, 1.25]


@pytest.mark.parametrize(
    ("variable", "advice"),
    [
        ("RUSTICL_ENABLE", "offers no device: set RUSTICL_ENABLE"),
        ("RUSTICL_FEATURES", "only with RUSTICL_FEATURES=fp64"),
    ],
)
def test_a_missing_variable_is_named(variable, advice):
    with pytest.raises(StartError, match=advice):
        Daemon(env={variable: None})
