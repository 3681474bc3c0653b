"""From rows to verdicts, the page and the chart, with made-up figures."""

import json

import pytest

from loadtest import bench, publish
from loadtest.report import Report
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
    assert bench.choose(["outlier", "sky"], [], on_gpu=True) == ["map", "sky", "outlier"]
    assert {"freesasa", "dense"} & set(bench.choose(None, ["dense"], on_gpu=False)) == {"freesasa"}
    assert "freesasa" not in bench.choose(None, [], on_gpu=True)
    assert {"maps", "dense", "freesasa"} & set(bench.choose(["page"], ["dense"], on_gpu=True)) == {"maps"}
    assert bench.SECTIONS.keys() >= bench.GPU_PAGE | bench.CPU_PAGE


def test_the_page_and_the_chart_show_the_latest_rows_beside_their_peers(tmp_path):
    first, again, cpu = (tmp_path / f"{name}.json" for name in ("first", "again", "cpu"))
    report = new_report(first)
    report.add("sum", "map", [98765], "ms")
    report.add("in process", "map", [20], "ms")
    report.add("in process: float64", "map", [0.5], "ms")
    report.add("tiles", "map", [18], "ms", note="Tiles")
    new_report(again).add("sum", "map", [0.1], "ms")
    new_report(cpu, "cpu").add("raysphere", "accessible area", [43210], "ms")
    page = tmp_path / "performance.md"
    page.write_text((ROOT / "docs/performance.md").read_text())
    publish.main([*map(str, (first, again, cpu)), "--page", str(page)])

    text = page.read_text()
    assert "98,765" not in text
    assert "| **20 ms** | Tiles | 18 ms | 0.5 ms |" in text
    assert "| **0.1 ms** | cuBQL, measured separately | 235 ms |" in text
    assert "| **43,210 ms** |" in text
    assert ">2,350<" in page.with_suffix(".svg").read_text()
    publish.main([str(cpu), "--page", str(page)])
    assert page.read_text() == text

    new_report(again, name="another device").add("sum", "map", [1], "ms")
    with pytest.raises(SystemExit, match="another device"):
        publish.read_results([first, again])


def test_a_wrong_answer_fails_its_section_and_stays_off_the_page(tmp_path):
    report = new_report(tmp_path / "gpu.json")
    report.section = "maps"
    with report.checking("in process", "map"):
        raise AssertionError("too dark")
    report.add("in process", "map", [1], "ms")
    report.add("in process", "means", [1], "ms")
    assert (saved(report, "wrong"), report.failed_sections()) == (["too dark", None], ["maps"])
    with pytest.raises(SystemExit, match="wrong answer: too dark"):
        publish.main([str(report.path), "--page", str(tmp_path / "performance.md")])
