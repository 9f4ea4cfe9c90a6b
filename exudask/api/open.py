"""`open`: a store as a `Study`."""

from collections.abc import Mapping
from pathlib import Path

from exudask.study.study import Study


def open(
    store: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    where: Mapping[str, str] | None = None,
    since: object = None,
) -> Study:
    """Open a store's current run, or another, narrowed by `where` and `since` if they are given."""
    return Study(store, method=method, run=run, where=where, since=since)
