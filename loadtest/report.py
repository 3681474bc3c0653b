"""Rows of measurements: judged against targets.csv and a baseline, printed as they come, and kept as JSON."""

import csv
import json
import operator
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from support.client import Document

RELATIONS = {"<=": operator.le, ">=": operator.ge}
MORE_IS_BETTER = ("one ray: rate", "rate / healthz's", "largest set answered")
WORSE = 1.1  # Times the baseline's cost.
KERNELS_SHOWN = 6
FLOAT64 = ": float64"  # After a row's name, for the time that its call keeps those units busy.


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
    remarks = [f"WRONG: {row['wrong']}"] if "wrong" in row else []
    if "target" in row:
        remarks.append(f"{'met' if row['met'] else 'MISSED'} {row['relation']} {figure(row['target'])}")
    if "cuBQL" in row:
        remarks.append(f"cuBQL {figure(row['cuBQL'])}")
    if "baseline" in row:
        remarks.append(f"{'WORSE than ' if row['worse'] else ''}baseline {figure(row['baseline'])}")
    if "wall_ms" in row:
        remarks.append(f"wall {figure(row['wall_ms']['median'])} ms {_spread(row['wall_ms'])}")
    if "note" in row:
        remarks.append(row["note"])
    value = f"{figure(row['median']):>7} {row['unit']} {_spread(row)}"
    text = f"{row['row'] + ', ' + row['case']:<44} {value:<32} {'; '.join(remarks)}".rstrip()
    if kernels := list(row.get("kernel_ms", {}).items())[:KERNELS_SHOWN]:
        text += "\n    kernels, mean ms: " + ", ".join(f"{name} {figure(ms)}" for name, ms in kernels)
    return text


class Report:
    """`device` chooses the targets, as in targets.csv. `setting` says what was measured, and opens the JSON.

    A row is compared with the row of that name and case which `baseline` already has. A row that is added again
    pools its samples with the earlier ones.
    """

    def __init__(
        self, path: Path, device: str, setting: Document, baseline: "Report | None" = None, quiet: bool = False
    ) -> None:
        self.path, self.setting, self.targets = path, setting, read_targets(device)
        self.baseline, self.quiet = baseline, quiet
        self.section = ""  # The one that is running.
        self.rows: list[Document] = []
        self.failures: list[str] = []
        self._samples: dict[tuple[str, str], list[float]] = {}
        self._wrong: dict[tuple[str, str], str] = {}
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
        samples = self._samples[name, case] = [*self._samples.get((name, case), ()), *samples]
        row = {"section": self.section, "row": name, "case": case, "unit": unit, **summarize(samples)}
        if target := self.targets.get((name, case)) or self.targets.get((name, "*")):
            row["relation"], row["target"] = target["relation"], float(target["bound"])
            row["met"] = RELATIONS[target["relation"]](row["median"], row["target"])
            if target["cuBQL"]:
                row["cuBQL"] = float(target["cuBQL"])
        if self.baseline and (before := self.baseline.find(name, case)):
            now, then = row["median"], before["median"]
            row["baseline"], row["worse"] = then, then > WORSE * now if name in MORE_IS_BETTER else now > WORSE * then
        if wall_ms:
            row["wall_ms"] = summarize(wall_ms)
        if kernel_ms:
            row["kernel_ms"] = dict(sorted(kernel_ms.items(), key=lambda item: -item[1]))
        if (name, case) in self._wrong:
            row["wrong"] = self._wrong[name, case]
        if note:
            row["note"] = note
        self.rows = [*(other for other in self.rows if other is not self.find(name, case)), row]
        if not self.quiet:
            print(_describe(row), flush=True)
        self._save()

    def find(self, name: str, case: str) -> Document | None:
        return next((row for row in self.rows if (row["row"], row["case"]) == (name, case)), None)

    def median(self, name: str, case: str) -> float:
        row = self.find(name, case)
        assert row, f"{name}, {case} has not been measured"
        return float(row["median"])

    @contextmanager
    def checking(self, name: str, case: str) -> Iterator[None]:
        """A failed check fails the section and marks the row that is yet to be added, but the section goes on."""
        try:
            yield
        except AssertionError as error:
            self._wrong[name, case] = " ".join(str(error).split()) or "a check failed"
            self.fail()

    def fail(self) -> None:
        if self.section not in self.failures:
            self.failures.append(self.section)
        self._save()

    def failed_sections(self) -> list[str]:
        return self.failures + [f"{name} (baseline)" for name in (self.baseline.failures if self.baseline else ())]

    def summary(self) -> str:
        """Repeats the rows that need attention."""
        verdicts = [row["met"] for row in self.rows if "met" in row]
        measured = {(row["row"], case) for row in self.rows for case in (row["case"], "*")}
        flagged = (row for row in self.rows if "wrong" in row or row.get("worse") or not row.get("met", True))
        lines = [_describe(row).partition("\n")[0] for row in flagged]
        lines.append(
            f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed, "
            f"{len(self.targets.keys() - measured)} not measured."
        )
        if compared := [row["worse"] for row in self.rows if "worse" in row]:
            lines.append(f"Over {WORSE - 1:.0%} worse than the baseline: {sum(compared)} of {len(compared)} rows.")
        lines.append(f"Failed sections: {', '.join(self.failed_sections()) or 'none'}. Results: {self.path}")
        return "\n".join(lines)

    def _save(self) -> None:
        results = {**self.setting, "failed_sections": self.failed_sections(), "rows": self.rows}
        self.path.write_text(json.dumps(results, indent=1) + "\n")
