"""Paths through the client: their three results, and the same bits however a job is cut."""

import numpy as np
import pytest

import raysphere
from raysphere.__main__ import main
from support.client import assert_same_tensors
from support.paths import separate_spheres, tallies_of
from support.scenes import unit_vectors

GREY = {"mode": "paths", "absorptivity": 0.4, "specular": 0.5, "seed": 3}
BEAM = raysphere.Grid.image(centre=0.5, direction=[0, 0, -1], up=[0, 1, 0], width=1, depth=1.1, shape=(20, 30))


@pytest.fixture
def whole(daemon, rng):
    with raysphere.Client(daemon.url) as client:
        client.put("bed", separate_spheres(rng, 3), period=[1, 1, 0], durable=False)
        yield client


@pytest.mark.parametrize("per", ["ray", "sphere"])
def test_parts_give_the_bits_of_one_request(daemon, whole, rng, per):
    sent = rng.uniform(0, 1, (500, 3)), unit_vectors(rng, 500)
    with raysphere.Client(daemon.url, batch_size=130) as cutting:
        for probes, options in ((sent, {}), (sent, {"first": 77}), ((BEAM,), {})):
            got, want = (client.rays("bed", *probes, per=per, **GREY, **options) for client in (cutting, whole))
            assert len(got.query_ids) > len(want.query_ids) == 1
            assert_same_tensors(got, want)


def test_a_grid_gives_its_shape_to_paths_and_its_depth_does_not_end_them(whole):
    paths, tally = whole.rays("bed", BEAM, **GREY), whole.rays("bed", BEAM, per="sphere", **GREY)
    assert (paths.fate.shape, paths.position.shape) == ((20, 30), (20, 30, 3))
    assert set(paths.fate.flat) == {paths.ABSORBED, paths.ESCAPED}
    assert paths.distance.max() > 1.1
    assert_same_tensors(tally, tallies_of(paths, np.arange(27)))


def test_pairs_are_a_sparse_array_even_beyond_the_limit_of_one_reply(start_daemon, whole):
    whole.patch("bed", [[0.5, 0.5, 0.5, 0.2], [0.5, 0.5, 0.5, 0.01]], ids=[27, 28])
    surfaces = raysphere.Surfaces(200, first=1000)
    pairs = whole.rays("bed", surfaces, per="pair", **GREY)
    assert_same_tensors(pairs, tallies_of(whole.rays("bed", surfaces, **GREY), np.arange(29), 200))
    counts, factors = pairs.to_scipy().toarray(), pairs.view_factors().toarray()
    assert counts.shape == (24, 29)
    assert (counts.sum(axis=1) + pairs.escaped + pairs.buried == 200).all()
    assert pairs.buried[-1] == 200 > pairs.buried[-2] > 0
    np.testing.assert_allclose(factors * (200 - pairs.buried)[:, None], counts)

    with raysphere.Client(start_daemon("--max-hits", 100).url) as limited:
        limited.put("bed", whole.spheres("bed"), durable=False)
        in_parts = limited.rays("bed", surfaces, per="pair", **GREY)
        assert len(in_parts.query_ids) > 2
        assert_same_tensors(in_parts, pairs)
    with pytest.raises(raysphere.ApiError, match="per=pair needs whole spheres"):
        whole.rays("bed", raysphere.Surfaces(200, count=300), per="pair", **GREY)


def test_the_command_prints_paths_and_tallies(daemon, whole, capsys):
    whole.put("two", [[3, 0, 0, 1], [-3, 0, 0, 1]], channels={"dark": [0, 1]}, durable=False)

    def lines(words):
        main(["rays", "two", "--url", daemon.url, "--mode", "paths", *words.split()])
        return capsys.readouterr().out.splitlines()

    ray = "--origin 0,0,0 --direction 1,0,0 --absorptivity dark --specular 1 --seed 4"
    assert lines(f"{ray} --fields id,position") == ["query,id,position_x,position_y,position_z", "0,1,-2.0,0.0,0.0"]
    assert lines(f"{ray} --per sphere")[:4] == [
        "fate,row,count",
        "absorbed,0,0",
        "absorbed,1,1",
        "escaped_x_negative,-1,0",
    ]
    pairs = whole.rays("two", raysphere.Surfaces(5000, seed=4), mode="paths", absorptivity=0.5, per="pair", seed=4)
    printed = lines("--surfaces 5000 --seed 4 --absorptivity 0.5 --per pair")
    assert printed[:2] == ["source,fate,row,count", f"0,absorbed,{pairs.row[0]},{pairs.count[0]}"]
    assert f"1,escaped,-1,{pairs.escaped[1]}" in printed
