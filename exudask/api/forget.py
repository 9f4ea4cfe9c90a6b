"""`forget`: remove photographs from a store, and keep them out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.screening.erasing import erase
from exudask.screening.forgetting import choose
from exudask.store.repair import repair
from exudask.store.runs import all_runs, stored_model
from exudask.store.writer import Writer
from exudask.study.selection import Where, values_of

OUT_OF_REACH = (
    "the original files",
    "exports and reports written earlier",
    "models fitted on these photographs",
    "backups, snapshots and a bucket's old object versions",
)


@dataclass(frozen=True)
class Removal:
    """`sources` include every copy of the chosen bytes. `fitted_runs` have models that saw some."""

    sources: tuple[str, ...]
    runs: tuple[str, ...]
    fitted_runs: tuple[str, ...]
    out_of_reach: tuple[str, ...] = OUT_OF_REACH
    done: bool = False


def forget(
    store: str | Path,
    where: Where,
    *,
    patient_column: str | None = None,
    confirm: Callable[[Removal], bool] | None = None,
    **compute: Unpack[Compute],
) -> Removal:
    """Remove the bytes, labels, marks and results of the rows with these values, from every run.

    Only hashes stay, so that they are not ingested again. `patient_column` is the column that
    "patient" stands for. If `confirm` is given, it is shown what would go, and nothing does unless
    it returns true. A value may be a list, but text is taken exactly, commas and dots included.

    >>> exudask.forget("study.zarr", {"patient": "P3"}).sources
    ('photos/P3-left.jpg', 'photos/P3-right.jpg')
    """
    if not where or not all(all(values_of(each)) for each in where.values()):
        raise UsageError("Say which photographs to forget, with --where COLUMN=VALUE.")
    with Writer(store) as writer:
        repair(writer)
        choice, runs = choose(writer, where, patient_column), all_runs(writer)
        fitted = [r.name for r in runs if choice.pictures & set(stored_model(writer, r).trained_on)]
        removal = Removal(choice.sources, tuple(run.name for run in runs), tuple(fitted))
        if confirm is not None and not confirm(removal):
            return removal
        with open_engine("forget", **compute) as engine:
            erase(writer, engine, choice)
    return replace(removal, done=True)
