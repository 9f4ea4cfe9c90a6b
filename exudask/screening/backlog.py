"""The work that a coordinator has yet to hand out, and how it is cut into batches."""

import math
from collections import deque

import pyarrow as pa

from exudask.store.batch import Row
from exudask.store.rewrite import MAX_BYTES, MAX_ROWS

# What a crash can cost.
_MOST_SECONDS = 90.0
# How long the last batch keeps the other workers waiting.
_LEAST_SECONDS = 0.5


class Backlog:
    """Rows in order. They stay in Arrow tables until they are near, since there may be millions."""

    def __init__(self, size_column: str) -> None:
        self._size_column = size_column
        self._near: deque[Row] = deque()
        self._far: deque[pa.RecordBatch] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def extend(self, table: pa.Table) -> None:
        self._far.extend(part for part in table.to_batches(MAX_ROWS) if part.num_rows)
        self._count += table.num_rows

    def put_back(self, rows: list[Row]) -> None:
        self._near.extendleft(reversed(rows))
        self._count += len(rows)

    def take(self, most: int) -> list[Row]:
        """Up to `most` rows, and fewer where their files are large."""
        rows: list[Row] = []
        size = 0
        while self._count and len(rows) < most and size < MAX_BYTES:
            if not self._near:
                self._near.extend(self._far.popleft().to_pylist())
            rows.append(self._near.popleft())
            size += rows[-1][self._size_column]
            self._count -= 1
        return rows


def batch_size(done: int, waiting: int, slots: int, seconds_each: float | None) -> int:
    """Small at first, so that results come early; small at last, so that all finish together.

    Every batch costs a commit, and crowds of small ones a merge, so both ends are kept short.
    """
    rising, falling, by_time = 1 + 4 * done / slots, 1 + waiting / (1.5 * slots), math.inf
    if seconds_each:
        falling, by_time = max(falling, _LEAST_SECONDS / seconds_each), _MOST_SECONDS / seconds_each
    return max(1, int(min(MAX_ROWS, rising, falling, by_time)))
