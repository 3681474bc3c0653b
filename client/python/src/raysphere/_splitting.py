"""Big batches as several requests: parts one after another, each shared among connections."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import add

import numpy as np

from raysphere._errors import ApiError
from raysphere._progress import Progress
from raysphere._queries import Batch, renumbered
from raysphere._results import Answer
from raysphere._sets import SetInfo
from raysphere._tensors import Array, DType, Place, Tensors
from raysphere._transport import Cancellation, spell

Ask = Callable[[Batch, int | None, Place | None, Cancellation | None, Callable[[float], None] | None], Answer]
"""Sends a batch as it is. Takes the set's version, where the answer goes, and a Request's last two fields."""

_SMALLEST_SHARE = 2**16  # Fewer queries are not worth a connection of their own,
_SMALLEST_SHARE_BYTES = 2**23  # nor are made probes with a smaller reply.
_MODEST_PART = 2**20  # Probes to go on with after a deadline, and made ones to begin with under a progress bar.
_PATH_BYTES = 80  # With all its fields.
_MOST_DEADLINES = 3  # In a row.
_LIMITS_ON_ONE_REQUEST = ("--max-hits", "--max-body", "--max-in-flight", "--max-probes")


@dataclass(frozen=True)
class Splitter:
    """A part has at most `made_size` made probes, or `bundled_size` sent ones that share walks, or else `batch_size`.

    `paced` makes smaller parts of made probes for a bar.
    """

    progress: bool
    batch_size: int = sys.maxsize
    bundled_size: int = sys.maxsize
    made_size: int = sys.maxsize
    connections: int = 1
    paced: bool = False

    def answer(self, ask: Ask, batch: Batch, if_match: int | None) -> Answer:
        """Asks in parts that the engine takes and finishes in time. The first pins the rest to its version."""
        if len(batch) == 1:  # Spares the smallest call all that follows.
            return ask(batch, if_match, None, None, None)
        most = self.made_size if batch.made else self.bundled_size if batch.mode.bundled else self.batch_size
        job, total = _Job(ask, batch, if_match), len(batch)
        answers: list[Answer] = []
        done = deadlines = 0
        with Progress(batch, self.progress) as progress:
            pace = _MODEST_PART if self.paced and batch.made and progress.visible else most
            while done < total or not answers:
                rows, began = range(done, min(done + batch.cut(min(most, pace)), total)), time.monotonic()
                try:
                    answers = batch.gathered(answers + self._answer_part(job, rows, progress))
                except ApiError as error:
                    deadlines = deadlines + 1 if error.code == "deadline" else 0
                    too_large = error.status == 413 and error.limit in _LIMITS_ON_ONE_REQUEST
                    if not (too_large or 0 < deadlines < _MOST_DEADLINES) or len(rows) <= batch.group:
                        raise
                    most = min((len(rows) + 1) // 2, _MODEST_PART if deadlines else most)
                else:
                    job.if_match, done, deadlines = _version(answers[0]), rows.stop, 0
                    pace *= 8 if time.monotonic() - began < 0.5 else 1
                    progress.reach(done)
        return answers[0] if len(answers) == 1 else job.join(answers, self.connections)

    def _answer_part(self, job: "_Job", rows: range, progress: Progress) -> list[Answer]:
        """A connection moves bytes only as fast as one core copies them, which is far slower than a GPU answers.

        But sent probes may be in any order, so shares of them would thin out the neighbours that walk together.
        """
        divisible = (job.batch.made or not job.batch.mode.bundled) and not job.batch.mode.summed
        count = min(self.connections, len(rows) // _SMALLEST_SHARE) if divisible else 1
        if count > 1 and job.batch.made and not job.has_lists:
            count = min(count, len(rows) // job.batch.group * _result_bytes(job.batch) // _SMALLEST_SHARE_BYTES)
        if count > 1 and (answers := _ask_at_once(job, _divide(job.batch, rows, count))):
            return answers
        return [job.ask(rows, None, lambda share: progress.reach(rows.start + int(share * len(rows))))]


class _Job:
    """One batch. Answers of a known size are read straight into their rows of the whole, so they need no joining."""

    def __init__(self, ask: Ask, batch: Batch, if_match: int | None) -> None:
        self._ask = ask
        self.batch = batch
        self.if_match = if_match
        self.has_lists = batch.mode.lists
        self._whole: Tensors = {}

    def ask(self, rows: range, cancellation: Cancellation | None, report: Callable[[float], None] | None) -> Answer:
        if len(rows) == len(self.batch):
            return self._ask(self.batch, self.if_match, None, cancellation, report)
        has_rows = not (self.has_lists or self.batch.mode.summed)
        place = partial(self._place, rows.start // self.batch.group) if has_rows else None
        try:
            return self._ask(self.batch.take(slice(rows.start, rows.stop)), self.if_match, place, cancellation, report)
        except ApiError as error:
            raise renumbered(error, partial(add, rows.start)) from None

    def _place(self, first: int, name: str, shape: Sequence[int], dtype: DType) -> Array:
        if name not in self._whole:  # If threads race here, the first one's array stays.
            self._whole.setdefault(name, np.empty((len(self.batch) // self.batch.group, *shape[1:]), dtype))
        return self._whole[name][first : first + shape[0]]

    def join(self, answers: Sequence[Answer], thread_count: int) -> Answer:
        if not self.has_lists:
            return Answer(self._whole, [receipt for answer in answers for receipt in answer.receipts])
        with ThreadPoolExecutor(thread_count, "raysphere") as threads:
            return Answer.join(answers, threads.map)


def _divide(batch: Batch, rows: range, count: int) -> list[range]:
    """About `count` even shares, which begin where parts may."""
    unit = batch.unit(len(rows) // count)
    units = -(-len(rows) // unit)
    edges = sorted({units * share // count * unit for share in range(count + 1)})
    return [rows[first:end] for first, end in pairwise(edges)]


def _ask_at_once(job: _Job, shares: Sequence[range]) -> list[Answer] | None:
    """None if one request must do it: that is not crowded out by its own kind, and sees one version of the set."""
    cancellation = Cancellation()
    with ThreadPoolExecutor(len(shares), "raysphere") as threads:
        try:
            answers = list(threads.map(lambda share: job.ask(share, cancellation, None), shares))
        except ApiError as error:
            if error.code != "busy":
                raise
            return None
        finally:
            cancellation.request()  # After a refusal or Ctrl-C, nobody waits for the other shares.
    return answers if len(set(map(_version, answers))) == 1 else None


def require_room(batch: Batch, describe: Callable[[], SetInfo]) -> None:
    """A few numbers may describe a job whose parts would each pass, until their sum overflows this machine's memory."""
    hits = _nearest_hits(batch)
    if batch.mode.summed:
        return
    if not (batch.made or hits) or len(batch) >= sys.maxsize:  # Beyond that, the engine names the field that overflows.
        return
    advice = "ask for a smaller shape or fewer samples, a stretch by first and count, or sums by group"
    if hits and not _fits(_answer_bytes(batch, hits)):
        advice = "ask for a smaller limit, or fewer points at a time"
        if not (info := describe())["cell"] or not info["count"]:
            hits = min(hits, info["count"])
    if not _fits(size := _answer_bytes(batch, hits)):
        detail = f"the answer to {len(batch)} {batch.kind} needs {size / 1e9:.0f} GB, more than there is; {advice}"
        raise ApiError(413, "too_large", detail)


def _fits(size: int) -> bool:
    try:
        np.empty(min(size, sys.maxsize), np.uint8)
    except MemoryError:
        return False
    return True


def _nearest_hits(batch: Batch) -> int:
    """How many hits each point is sure to have, in a set with that many spheres."""
    options, limit = batch.options, batch.options.get("limit", 1)
    if options["mode"] != "nearest" or {"max_distance", "layers"} & {*options, *batch.tensors}:
        return 0
    return max(int(limit), 0) if isinstance(limit, int | np.integer) else 0


def _answer_bytes(batch: Batch, hits: int) -> int:
    """About the size of the whole, with so many hits in each list."""
    fields = len(spell(batch.options.get("fields", "id,gap")).split(","))
    return len(batch) // batch.group * (_result_bytes(batch) + 8 * fields * hits)


def _result_bytes(batch: Batch) -> int:
    """About the size of one result, or of an empty list."""
    options = batch.options
    if options["mode"] == "any" and "group" not in options:
        return 1
    if options["mode"] == "paths":
        return 16 * len(spell(options["fields"]).split(",")) if "fields" in options else _PATH_BYTES
    bins = options["bins"] if isinstance(options.get("bins"), int | np.integer) else np.size(options.get("edges", 0))
    names = [spell(options[option]) for option in ("channels", "absorption", "emission", "tau") if option in options]
    return 8 * max(int(bins), 1) * len(",".join(names).split(","))


def _version(answer: Answer) -> int:
    return answer.receipts[0].version
