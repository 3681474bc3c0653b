"""From rows to verdicts, the page and the chart, with made-up figures."""

import json

import pytest

from loadtest import bench, chart, publish
from loadtest.report import Report
from loadtest.results import read_results
from support.daemon import ROOT


def new_report(path, device="gpu", name="a device", **more):
    described = {"type": device, "name": name, "platform": "a platform", "driver": "1"}
    return Report(path, device, {"device": described, "cores": 2, "size": {}}, **more)


def saved(report, key):
    return [row.get(key) for row in json.loads(report.path.read_text())["rows"]]


def test_rows_are_judged_by_their_median(tmp_path, capsys):
    report = new_report(tmp_path / "gpu.json")
    report.add("all hits", "uniform", [1, 2, 1e6], "ms")
    report.add("one ray: rate", "256 connections", [1, 2, 1e6], "req/s")
    report.add("rate / Embree's", "uniform", [1], "x")  # Its target is for CPUs.
    assert saved(report, "met") == [True, False, None]
    assert capsys.readouterr().out.count("MISSED") == 1


def test_rows_over_a_tenth_worse_than_the_baseline_are_flagged(tmp_path):
    baseline = new_report(tmp_path / "baseline.json")
    report = new_report(tmp_path / "gpu.json", baseline=baseline)
    changes = [("count", 109), ("count", 111), ("count", 50), ("one ray: rate", 200), ("one ray: rate", 90)]
    for case, (name, now) in enumerate(changes):
        baseline.add(name, str(case), [100], "")
        report.add(name, str(case), [now], "")
    report.add("sum", "new", [1], "ms")
    assert saved(report, "worse") == [False, True, False, False, True, None]
    assert "worse than the baseline: 2 of 5 rows" in report.summary()


def test_turns_are_pooled_on_both_sides(tmp_path):
    baseline = new_report(tmp_path / "baseline.json")
    report = new_report(tmp_path / "gpu.json", baseline=baseline)
    for before, now in (([100], [200]), ([90, 80], [120, 110])):
        baseline.add("count", "uniform", before, "")
        report.add("count", "uniform", now, "")
    assert [saved(report, key) for key in ("runs", "median", "baseline", "worse")] == [[3], [120], [90], [True]]


def test_sections_bring_those_that_they_are_compared_with():
    assert bench.choose(["outlier", "sky"], [], on_gpu=True) == ["ceiling", "map", "sky", "outlier"]
    assert {"freesasa", "dense"} & set(bench.choose(None, ["dense"], on_gpu=False)) == {"freesasa"}
    assert "freesasa" not in bench.choose(None, [], on_gpu=True)


def test_the_page_and_the_chart_show_the_latest_rows_and_every_miss(tmp_path):
    first, again, cpu = (tmp_path / f"{name}.json" for name in ("first", "again", "cpu"))
    report = new_report(first)
    report.add("sum", "map", [98765], "ms", kernel_ms={"walk": 1})
    report.add("largest set answered", "generated", [7], "spheres")
    new_report(again).add("sum", "map", [54321], "ms", kernel_ms={"walk": 1})
    new_report(cpu, "cpu").add("peer", "accessible area", [43210], "ms")
    page = tmp_path / "performance.md"
    page.write_text((ROOT / "docs/performance.md").read_text())
    publish.main([*map(str, (first, again, cpu)), "--page", str(page)])

    text = page.read_text()
    assert "98,765" not in text
    for line in ("| **ms** | **54,321** | not run |", "| Target | 50, **missed** |", "| cuBQL | 235 |", "| 43,210 |"):
        assert line in text
    assert "| largest set answered, generated | 7 spheres | ≥ 100,000,000, **missed** |" in text
    assert "54,321 ms" in page.with_suffix(".svg").read_text()
    gpu_panel, _ = chart.draw(read_results([again, cpu])).axes
    assert [bar.get_width() for bar in gpu_panel.patches] == [54321, 235]
    assert publish.fill(text, read_results([cpu])) == text

    new_report(again, name="another device").add("sum", "map", [1], "ms")
    with pytest.raises(SystemExit, match="another device"):
        read_results([first, again])
