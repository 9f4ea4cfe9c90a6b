"""The work that a coordinator has yet to hand out, and how it is cut into batches."""

import math
from collections import deque
from collections.abc import Callable

import pyarrow as pa

from exudask.store.batch import Row
from exudask.store.rewrite import MAX_BYTES, MAX_ROWS

# What a crash can cost.
_MOST_SECONDS = 90.0
# How long the last batch keeps the other workers waiting.
_LEAST_SECONDS = 0.5


class Backlog:
    """Rows in order. They stay in Arrow tables until they are taken: there may be millions."""

    def __init__(self) -> None:
        self._parts: deque[pa.RecordBatch] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def extend(self, table: pa.Table) -> None:
        self._parts.extend(table.to_batches(MAX_ROWS))
        self._count += table.num_rows

    def take(self, about: int) -> list[Row]:
        rows: list[Row] = []
        while self._parts and len(rows) < about:
            rows += self._parts.popleft().to_pylist()
        while self._parts and rows and (more := rows[-1].get("followers")):
            part = self._parts.popleft()
            rows += part[:more].to_pylist()
            self._parts.extendleft([part[more:]] if len(part) > more else [])
        self._count -= len(rows)
        return rows


def take_batch[Item](waiting: deque[Item], most: int, size_of: Callable[[Item], int]) -> list[Item]:
    """Up to `most` items, and fewer where their files are large."""
    batch: list[Item] = []
    size = 0
    while waiting and len(batch) < most and size < MAX_BYTES:
        batch.append(waiting.popleft())
        size += size_of(batch[-1])
    return batch


def batch_size(done: int, waiting: int, slots: int, seconds_each: float | None) -> int:
    """Small at first, so that results come early; small at last, so that all finish together.

    Every batch costs a commit, and crowds of small ones a merge, so both ends are kept short.
    """
    rising, falling, by_time = 1 + 4 * done / slots, 1 + waiting / (1.5 * slots), math.inf
    if seconds_each:
        falling, by_time = max(falling, _LEAST_SECONDS / seconds_each), _MOST_SECONDS / seconds_each
    return max(1, int(min(MAX_ROWS, rising, falling, by_time)))
