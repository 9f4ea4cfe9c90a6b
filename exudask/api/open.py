"""`open`: a store as a `Study`."""

from collections.abc import Mapping
from pathlib import Path

from exudask.lesion_types import EXUDATES
from exudask.study.study import Study


def open(
    store: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    where: Mapping[str, str] | None = None,
    since: object = None,
    lesion_type: str = EXUDATES,
) -> Study:
    """Open a store's current run, or another, narrowed by `where` and `since` if they are given.

    >>> exudask.open("study.zarr", lesion_type="haemorrhages").mask("photos/000.jpg").shape
    (2848, 4288)
    """
    return Study(store, method=method, run=run, where=where, since=since, lesion_type=lesion_type)
