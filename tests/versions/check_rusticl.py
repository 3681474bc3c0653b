"""What the daemon says of Mesa's rusticl. `make test-rusticl` runs this, with that driver alone."""

import pytest

from support.daemon import Daemon, StartError


def test_it_is_the_driver_under_test(api):
    assert [device["platform"] for device in api.call("GET", "/v1/devices")["devices"]] == ["rusticl"]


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
