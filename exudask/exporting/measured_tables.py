"""Tables whose rows are measured on the pictures, a few in each task."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import batched, chain
from typing import Any

import pandas as pd

from exudask.execution.engine import Engine
from exudask.store.batch import Row

_ROWS_PER_TASK, _ROWS_PER_PART = 8, 8192


def measured_parts(
    known: pd.DataFrame,
    columns: Mapping[str, str],
    measurements: Iterable[Callable[[], Row] | Row],
    engine: Callable[[], Engine],
    name: str,
) -> Iterator[pd.DataFrame]:
    """`known`, with more `columns` of these dtypes from a measurement for each of its rows.

    The first part is empty, so that a refusal to replace a file does not wait for the work.
    """

    def part(start: int, rows: tuple[Row, ...]) -> pd.DataFrame:
        measured = pd.DataFrame(list(rows), columns=list(columns)).astype(dict(columns))
        return known[start : start + len(rows)].reset_index(drop=True).join(measured)

    yield part(0, ())
    if not len(known):
        return
    tasks = (
        partial(_measure, some) for some in batched(measurements, _ROWS_PER_TASK, strict=False)
    )
    results = engine().map(tasks, name)
    rows = _counted(chain.from_iterable(results), partial(engine().progress, name), len(known))
    for number, some in enumerate(batched(rows, _ROWS_PER_PART, strict=False)):
        yield part(number * _ROWS_PER_PART, some)


def _measure(some: Iterable[Callable[[], Row] | Row]) -> list[Row]:
    return [each() if callable(each) else each for each in some]


def _counted(rows: Iterable[Row], progress: Callable[[int, int], Any], total: int) -> Iterator[Row]:
    for done, row in enumerate(rows, 1):
        progress(done, total)
        yield row
