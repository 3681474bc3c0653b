"""The progress bar of a long batch."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from raysphere._queries import Batch

if TYPE_CHECKING:
    from tqdm import tqdm


class Progress:
    """A progress bar on a terminal, which is made only once a batch turns out to be long."""

    def __init__(self, batch: Batch, wanted: bool) -> None:
        self._batch = batch
        self._wanted = wanted
        self._bar: tqdm[Any] | None = None

    @property
    def visible(self) -> bool:
        return self._wanted and hasattr(sys.stderr, "isatty") and sys.stderr.isatty()

    def reach(self, done: int) -> None:
        total = len(self._batch)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif done < total and self.visible:
            from tqdm import tqdm  # Slow to import, and most runs draw no bar.

            unit = f" {self._batch.kind}"
            self._bar = tqdm(total=total, initial=done, unit=unit, unit_scale=True, leave=False, miniters=0)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
