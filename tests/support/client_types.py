"""What a type checker sees of the Python client. `make lint` checks this, and fails on an ignore that is not needed."""

from typing_extensions import assert_type

from raysphere import Client, Grid, HitList, Hits, Pairs, Paths, Probes, Surfaces, Tally, Transfer, Values


def results_follow_the_mode(client: Client, grid: Grid) -> None:
    assert_type(client.rays("set", [0, 0, 0], [1, 0, 0], limit=1), Hits)
    assert_type(client.rays("set", [0, 0, 0], ends=[1, 0, 0], mode="intervals")[0], HitList)
    assert_type(client.rays("set", grid, mode="sum", profile="top_hat", channels=["mass"]), Values)
    assert_type(client.rays("set", grid, mode="spectrum", bins=8, span=(-1, 1), width="b", wrap=True), Values)
    assert_type(client.rays("set", grid, mode="probes"), Probes)
    assert_type(client.rays("set", grid, mode="transfer", absorption="dust", emission=["red"], tau=1), Transfer)
    assert_type(client.rays("set", grid, mode="paths", absorptivity="dark", specular=0.5), Paths)
    assert_type(client.rays("set", grid, mode="paths", per="sphere"), Tally)
    assert_type(client.rays("set", Surfaces(9), mode="paths", per="pair"), Pairs)
    assert_type(client.points("set", grid, mode="nearest"), Hits)
    assert_type(client.points("set", grid, mode="any", group=8), Values)


def mistakes_are_caught(client: Client, grid: Grid) -> object:
    client.rays("set", grid, limt=1)  # type: ignore[call-overload]
    client.rays("set", grid, mode="nearest")  # type: ignore[call-overload]
    client.points("set", grid, mode="sum", profile="gaussian")  # type: ignore[call-overload]
    return client.rays("set", grid).ids  # type: ignore[attr-defined]
