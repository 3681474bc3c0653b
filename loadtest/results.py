"""The benchmark's JSON, read back for the page and the chart."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from support.client import Document


@dataclass
class Results:
    """Those of one type of device."""

    setting: Document = field(default_factory=dict)
    rows: dict[tuple[str, str], Document] = field(default_factory=dict)  # By name and case.

    def hardware(self) -> str:
        name = re.sub(r"^(pthread|cpu)-[a-z0-9-]+-|\(R\)", "", self.setting["device"]["name"])  # PoCL adds a prefix.
        return f"{name}, with {self.setting['cores']} cores"

    def get(self, name: str, case: str) -> Document:
        """Empty if it was not measured. The case `*` gives the largest of all."""
        if case == "*":
            cases = (row for row in self.rows.values() if row["row"] == name)
            return max(cases, key=lambda row: row["median"], default={})
        return self.rows.get((name, case), {})


def read_results(paths: Iterable[Path]) -> dict[str, Results]:
    """By the type of device. A later file's rows replace an earlier one's, so that a section can be run again."""
    by_type: dict[str, Results] = {}
    for path in paths:
        setting = json.loads(path.read_text())
        results = by_type.setdefault(setting["device"]["type"], Results(setting))
        if (setting["device"]["name"], setting["size"]) != (results.setting["device"]["name"], results.setting["size"]):
            raise SystemExit(f"{path} is from another device or size than the files before it.")
        results.rows |= {(row["row"], row["case"]): row for row in setting["rows"]}
    return by_type
