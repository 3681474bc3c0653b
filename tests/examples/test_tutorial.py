"""The tutorial's snippets print what it shows, and their results are right."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from support.daemon import ROOT, environment

GAS, SOLIDS = (ROOT / "docs/tutorial.md").read_text().split("## 6. Solid spheres")


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Runs a part of the page on its own, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    for name, value in environment({"MPLBACKEND": "agg"}).items():
        monkeypatch.setenv(name, value)

    def run_part(text):
        script = "".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
        exec(script, variables := {})
        variables["client"].close()
        assert capsys.readouterr().out.splitlines() == re.findall(r"# prints (.*)", script)
        assert {path.name for path in tmp_path.glob("*.png")} == set(re.findall(r"\(tutorial/(.*)\)", text))
        return SimpleNamespace(**variables)

    return run_part


def test_a_map_a_spectrum_and_a_picture_of_gas(follow):
    page = follow(GAS)
    np.testing.assert_allclose(page.cube.sum(axis=2), page.column, atol=1e-3 * page.column.max())
    assert page.mean_velocity[80, 192] == pytest.approx(200 * np.sin(page.tilt), rel=0.03)
    assert page.mean_velocity[80, 64] == pytest.approx(-200 * np.sin(page.tilt), rel=0.03)
    # Light and dust are mixed alike everywhere, so each pixel is a uniform slab.
    slab = -np.expm1(-page.opacity * page.column) / page.opacity
    np.testing.assert_allclose(page.seen.intensity[..., 1], slab, atol=0.02 * slab.max())


def test_the_pores_the_areas_and_a_picture_of_solids(follow):
    page = follow(SOLIDS)
    neighbours = ((page.sites > 1).astype(int) + (page.sites < 9)).sum(axis=1)
    cap = (1 - 1 / (1 + page.probe)) / 2
    np.testing.assert_allclose(page.exposed, 1 - neighbours * cap, atol=0.02)
    assert page.hits.counts[128, 128] == 1
    assert page.hits.counts[[0, -1]].sum() == page.hits.counts[:, [0, -1]].sum() == 0, "the packing is cut off"
