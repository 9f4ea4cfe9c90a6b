"""`forget`: remove photographs from a store, and keep them out."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import BadPhoto, UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.inputs.locations import read_bytes
from exudask.store import sections
from exudask.store.repair import repair
from exudask.store.rewrite import Rewrite, rewrites
from exudask.store.runs import all_runs, stored_model
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue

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
    where: Mapping[str, str],
    *,
    confirm: Callable[[Removal], bool] | None = None,
    **compute: Unpack[Compute],
) -> Removal:
    """Remove the bytes, labels and results of the rows with these values, from every run.

    Only their hashes stay, so that they are not ingested again. If `confirm` is given, it is
    shown what would go, and nothing does unless it returns true.
    """
    if not where or not all(str(value) for value in where.values()):
        raise UsageError("Say which photographs to forget, with --where COLUMN=VALUE.")
    with Writer(store) as writer:
        repair(writer)
        catalogue = Catalogue(writer, writer.state.current_run)
        table, chosen = catalogue.table, catalogue.select(where)
        if chosen.empty:
            raise UsageError("No photograph has those values, so nothing was removed.")
        stored = catalogue.photos.num_rows
        unread = catalogue.unread.take(pa.array(chosen.index[chosen.index >= stored] - stored))
        hashes = (set(chosen["sha256"]) | _hashes_of(unread)) - {""}
        chosen = table[table.index.isin(chosen.index) | table["sha256"].isin(hashes)]
        runs = all_runs(writer)
        fitted = [run.name for run in runs if hashes & set(stored_model(writer, run).trained_on)]
        removal = Removal(tuple(chosen["source"]), tuple(run.name for run in runs), tuple(fitted))
        if confirm is not None and not confirm(removal):
            return removal
        tasks = _rewrites_without(writer, set(chosen["photo_id"]) - {""}, unread["uri"].to_pylist())
        with open_engine("forget", **compute) as engine:
            successors = [
                batch for written in engine.map(tasks, "forget", len(tasks)) for batch in written
            ]
        successors += writer.write(
            sections.FORGOTTEN, [{"sha256": each} for each in sorted(hashes)]
        )
        # Stored measures count the photographs too, and may name them in a breakdown.
        measures = writer.state.in_section(sections.EVALUATIONS)
        writer.commit(successors, drop=[*(task.batches[0] for task in tasks), *measures])
        writer.sweep(strictly=True)
    return replace(removal, done=True)


def _hashes_of(unread: pa.Table) -> set[str]:
    hashes = set()
    for uri in unread["uri"].to_pylist():
        with contextlib.suppress(FileNotFoundError, BadPhoto):
            hashes.add(hashlib.sha256(read_bytes(uri)).hexdigest())
    return hashes


def _rewrites_without(writer: Writer, photo_ids: set[str], uris: list[str]) -> list[Rewrite]:
    """Superseded rows count for nothing, yet still hold names, so they are looked for too."""

    def among(column: str, values: object) -> pc.Expression:
        return pc.field(column).isin(pa.array(values, pa.string()))

    photos = writer.all_rows(sections.PHOTOS)
    for rows in (photos, writer.all_rows(sections.SIGHTINGS)):
        uris = uris + rows.filter(among("photo_id", photo_ids))["uri"].drop_null().to_pylist()
    earlier_failures = photos.filter(among("uri", uris) & (pc.field("error") != ""))
    photo_ids = photo_ids | set(earlier_failures["photo_id"].to_pylist())
    tasks = []
    for section in writer.state.sections():
        column, values = (
            ("uri", set(uris)) if section == sections.QUEUE else ("photo_id", photo_ids)
        )
        if column in sections.schema(section).names:
            touched = writer.all_rows(section).filter(among(column, values))["batch"].unique()
            for task in rewrites(writer, section, [[path] for path in touched.to_pylist()]):
                tasks.append(
                    replace(task, rows=[row for row in task.rows if row[column] not in values])
                )
    return tasks
