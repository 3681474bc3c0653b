"""The benchmark's headline as a picture: each job's time beside its peers'."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from loadtest.report import figure
from loadtest.results import Results

OURS = "raysphere"
OUR_COLOUR, PEER_COLOUR = "#1f6feb", "#aab2bd"

Bars = dict[str, tuple[str, str, str]]
"""By label: the name, case and field of a row."""


def _beside_cubql(name: str, case: str) -> Bars:
    return {OURS: (name, case, "median"), "cuBQL*": (name, case, "cuBQL")}


def _beside_tool(tool: str, case: str) -> Bars:
    return {OURS: ("raysphere", case, "median"), tool: ("peer", case, "median")}


PANELS: dict[str, dict[str, Bars]] = {
    "gpu": {
        "Map of a gas, from the call to the array": {
            f"{OURS}, HTTP": ("through HTTP", "map", "median"),
            f"{OURS}, local()": ("in process", "map", "median"),
            "tiles": ("tiles", "through HTTP", "median"),
        },
        "That map, on the device": _beside_cubql("sum", "map"),
        "The sky from its middle, on the device": _beside_cubql("sum", "sky"),
        "Columns to its stars, on the device": _beside_cubql("sum", "stars"),
        "All hits of scattered rays, on the device": _beside_cubql("all hits", "uniform"),
        "Their nearest hits, on the device": _beside_cubql("nearest hit", "uniform"),
    },
    "cpu": {
        "Map of a gas": _beside_tool("swiftsimio", "map"),
        "That map, with each pixel's mean": _beside_tool("swiftsimio", "sampling=area"),
        "Accessible area": _beside_tool("FreeSASA", "accessible area"),
        "Nearest surface": _beside_tool("cKDTree", "nearest surface"),
    },
}


def _times(results: Results, bars: Bars) -> dict[str, float]:
    return {label: ms for label, (name, case, key) in bars.items() if (ms := results.get(name, case).get(key))}


def _draw_panel(axes: Axes, title: str, times: dict[str, float]) -> None:
    colours = [OUR_COLOUR if label.startswith(OURS) else PEER_COLOUR for label in times]
    bars = axes.barh(list(times), list(times.values()), color=colours)
    axes.bar_label(bars, [f"{figure(ms)} ms" for ms in times.values()], padding=4)
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    axes.set(xticks=[], xlim=(0, 1.35 * max(times.values())))
    axes.invert_yaxis()
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(by_type: Mapping[str, Results]) -> Figure:
    """Has a panel for each job that was measured."""
    panels = [
        (f"{device.upper()}: {title}", times)
        for device in PANELS
        for title, bars in PANELS[device].items()
        if (times := _times(by_type.get(device, Results()), bars))
    ]
    rows = (len(panels) + 1) // 2
    chart = Figure(figsize=(10, 1 + 1.25 * rows), layout=ConstrainedLayoutEngine(h_pad=0.12, w_pad=0.1))
    for index, (title, times) in enumerate(panels, 1):
        _draw_panel(chart.add_subplot(rows, 2, index), title, times)
    chart.suptitle("; ".join(f"{device.upper()}: {results.hardware()}" for device, results in by_type.items()))
    chart.supxlabel(
        "Shorter is better, and each panel has its own scale. raysphere works in float64; cuBQL and the tiles do not.\n"
        "* Tuned, and measured separately on an NVIDIA H100 80GB HBM3.",
        fontsize="small",
    )
    return chart


def save(by_type: Mapping[str, Results], path: Path) -> None:
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "raysphere"}):
        draw(by_type).savefig(path, metadata={"Date": None})
