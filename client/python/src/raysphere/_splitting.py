"""Big batches as several requests: parts one after another, each shared among connections."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import add

from raysphere._errors import ApiError
from raysphere._queries import Batch, Progress, renumbered
from raysphere._results import Answer

Request = Callable[[Batch, int | None], Answer]
"""Sends a batch as it is, with the version that the set must have, if any."""

_SMALLEST_SHARE = 2**16  # Fewer queries are not worth a connection of their own.


@dataclass(frozen=True)
class Splitter:
    batch_size: int
    connections: int
    progress: bool

    def answer(self, request: Request, batch: Batch, if_match: int | None) -> Answer:
        """Asks in parts no bigger than the daemon takes. The first pins the rest to its version."""
        answers: list[Answer] = []
        done, size = 0, self.batch_size
        threads = ThreadPoolExecutor(self.connections, "raysphere")
        try:
            with Progress(batch, self.progress) as progress:
                while done < len(batch) or not answers:
                    rows = range(done, min(done + size, len(batch)))
                    try:
                        answers += self._answer_part(partial(_ask_rows, request, batch, if_match), rows, threads)
                    except ApiError as error:
                        if len(rows) < 2 or not _less_would_fit(error):
                            raise
                        size = (len(rows) + 1) // 2
                    else:
                        if_match = _version(answers[0])
                        done += len(rows)
                        progress.reach(done)
            return Answer.join(answers, threads.map)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _answer_part(self, ask: Callable[[int, int], Answer], rows: range, threads: Executor) -> list[Answer]:
        """A connection moves bytes only as fast as one core copies them, which is far slower than a GPU answers."""
        count = min(self.connections, len(rows) // _SMALLEST_SHARE)
        if count > 1:
            edges = [rows.start + len(rows) * share // count for share in range(count + 1)]
            shares = [threads.submit(ask, first, end) for first, end in pairwise(edges)]
            wait(shares)
            # One request is not crowded out by its own kind, and sees one version even if a write comes.
            if not any(_was_busy(share.exception()) for share in shares):
                answers = [share.result() for share in shares]
                if len(set(map(_version, answers))) == 1:
                    return answers
        return [ask(rows.start, rows.stop)]


def _ask_rows(request: Request, batch: Batch, if_match: int | None, first: int, end: int) -> Answer:
    try:
        return request(batch.take(slice(first, end)), if_match)
    except ApiError as error:
        raise renumbered(error, partial(add, first)) from None


def _version(answer: Answer) -> int:
    return answer.receipts[0].version


def _was_busy(error: BaseException | None) -> bool:
    return isinstance(error, ApiError) and error.code == "busy"


def _less_would_fit(error: ApiError) -> bool:
    return error.status == 413 and any(
        limit in error.detail for limit in ("--max-hits", "--max-body", "--max-in-flight")
    )
