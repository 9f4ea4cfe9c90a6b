"""`open`: a store as a `Study`."""

from pathlib import Path

from exudask.api.measure import Study
from exudask.lesion_types import EXUDATES
from exudask.study.selection import Where


def open(
    store: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    where: Where | None = None,
    since: object = None,
    lesion_type: str = EXUDATES,
    patient_column: str | None = None,
) -> Study:
    """Open a store's current run, or another, narrowed by `where` and `since` if they are given.

    >>> exudask.open("study.zarr", lesion_type="haemorrhages").mask("photos/000.jpg").shape
    (2848, 4288)
    """
    return Study(
        store,
        method=method,
        run=run,
        where=where,
        since=since,
        lesion_type=lesion_type,
        patient_column=patient_column,
    )
