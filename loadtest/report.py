"""Rows of measurements: judged against targets.csv, printed as they come, and kept as JSON."""

import csv
import json
import operator
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from support.client import Document

RELATIONS = {"<=": operator.le, ">=": operator.ge}
SEPARATE_PEERS = ("cuBQL", "OptiX")
KERNELS_SHOWN = 6


def read_targets(device: str) -> dict[tuple[str, str], dict[str, str]]:
    """The targets that apply on such a device, by row and case."""
    lines = Path(__file__).with_name("targets.csv").read_text().splitlines()
    table = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {(target["row"], target["case"]): target for target in table if target["device"] in (device, "any")}


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def summarize(samples: Sequence[float]) -> Document:
    return {"median": statistics.median(samples), "low": min(samples), "high": max(samples), "runs": len(samples)}


def _spread(summary: Document) -> str:
    return f"({figure(summary['low'])}-{figure(summary['high'])}, n={summary['runs']})" if summary["runs"] > 1 else ""


def _describe(row: Document) -> str:
    remarks = []
    if "target" in row:
        remarks.append(f"{'met' if row['met'] else 'MISSED'} {row['relation']} {figure(row['target'])}")
        remarks += [f"{peer} {figure(value)}" for peer, value in row["measured_separately"].items()]
    if "wall_ms" in row:
        remarks.append(f"wall {figure(row['wall_ms']['median'])} ms {_spread(row['wall_ms'])}")
    if "note" in row:
        remarks.append(row["note"])
    value = f"{figure(row['median']):>7} {row['unit']} {_spread(row)}"
    text = f"{row['row'] + ', ' + row['case']:<38} {value:<32} {'; '.join(remarks)}".rstrip()
    if kernels := list(row.get("kernel_ms", {}).items())[:KERNELS_SHOWN]:
        text += "\n    kernels, mean ms: " + ", ".join(f"{name} {figure(ms)}" for name, ms in kernels)
    return text


class Report:
    """`device` chooses the targets, as in targets.csv. `setting` says what was measured, and opens the JSON."""

    def __init__(self, path: Path, device: str, setting: Document) -> None:
        self.path, self.setting, self.targets = path, setting, read_targets(device)
        self.rows: list[Document] = []
        self.failures: list[str] = []
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(
        self,
        name: str,
        case: str,
        samples: Sequence[float],
        unit: str,
        *,
        wall_ms: Sequence[float] = (),
        kernel_ms: Mapping[str, float] | None = None,
        note: str = "",
    ) -> None:
        row = {"row": name, "case": case, "unit": unit, **summarize(samples)}
        if target := self.targets.get((name, case)) or self.targets.get((name, "*")):
            row["relation"], row["target"] = target["relation"], float(target["bound"])
            row["met"] = RELATIONS[target["relation"]](row["median"], row["target"])
            row["measured_separately"] = {peer: float(target[peer]) for peer in SEPARATE_PEERS if target[peer]}
        if wall_ms:
            row["wall_ms"] = summarize(wall_ms)
        if kernel_ms:
            row["kernel_ms"] = dict(sorted(kernel_ms.items(), key=lambda item: -item[1]))
        if note:
            row["note"] = note
        self.rows.append(row)
        print(_describe(row), flush=True)
        self._save()

    def median(self, name: str, case: str) -> float:
        return {(row["row"], row["case"]): float(row["median"]) for row in self.rows}[name, case]

    def fail(self, section: str) -> None:
        self.failures.append(section)
        self._save()

    def summary(self) -> str:
        verdicts = [row["met"] for row in self.rows if "met" in row]
        measured = {(row["row"], case) for row in self.rows for case in (row["case"], "*")}
        return (
            f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed, "
            f"{len(self.targets.keys() - measured)} not measured. "
            f"Failed sections: {', '.join(self.failures) or 'none'}. Results: {self.path}"
        )

    def _save(self) -> None:
        results = {**self.setting, "failed_sections": self.failures, "rows": self.rows}
        self.path.write_text(json.dumps(results, indent=1) + "\n")
