"""Rewriting a store's batches without what is forgotten."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from exudask.execution.engine import Engine
from exudask.screening.details import BLANK
from exudask.screening.forgetting import Choice
from exudask.screening.forgotten import forgotten_rows
from exudask.store import sections
from exudask.store.marks import Marks
from exudask.store.rewrite import Rewrite, rewrites
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.photographs import live_photos


def erase(writer: Writer, engine: Engine, choice: Choice) -> None:
    """Commit the removal at once, and then delete the batches that held any of it."""
    photo_ids = choice.photo_ids | _forerunners(writer, choice)
    tasks = [
        task
        for section in writer.state.sections()
        for task in _rewrites_without(writer, section, photo_ids, choice)
    ]
    successors = [batch for written in engine.map(tasks, "forget", len(tasks)) for batch in written]
    successors += writer.write(sections.FORGOTTEN, forgotten_rows(choice.pictures | choice.places))
    # Stored measures count the photographs too, and may name them in a breakdown.
    measures = writer.state.in_section(sections.EVALUATIONS)
    # Before the commit, after which a second try would find no photograph.
    Marks(writer.backend).remove(photo_ids)
    writer.commit(successors, drop=[*(task.batches[0] for task in tasks), *measures])
    writer.sweep(strictly=True)


def _among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(values, pa.string()))


def _forerunners(store: Snapshot, choice: Choice) -> set[str]:
    """Failures and unfinished copies that were replaced count for nothing, yet still hold names."""
    rows = store.all_rows(sections.PHOTOS, ["uri", "source", "patient"])
    sources = rows.filter(_among("photo_id", choice.photo_ids))["source"].drop_null().to_pylist()
    live = live_photos(store, ["replaced"])["photo_id"]
    dead = rows.filter(pc.invert(pc.is_in(rows["photo_id"], live)))
    related = _among("source", sources) | _among("patient", choice.withdrawn)
    found, uris = set[str](), set(choice.uris)
    while more := set(dead.filter(related | _among("uri", uris))["photo_id"].to_pylist()) - found:
        found |= more
        uris.update(dead.filter(_among("photo_id", more))["uri"].drop_null().to_pylist())
    return found


def _rewrites_without(
    store: Snapshot, section: str, photo_ids: set[str], choice: Choice
) -> list[Rewrite]:
    names = sections.schema(section).names
    column, values = ("uri", choice.uris) if section == sections.QUEUE else ("photo_id", photo_ids)
    if column not in names:
        return []
    holds_some = _among(column, values)
    if "patient" in names:  # A photograph that was first given as theirs, and then corrected.
        holds_some |= _among("patient", choice.withdrawn)
    touched = store.all_rows(section).filter(holds_some)["batch"].unique().to_pylist()
    return [
        replace(
            task,
            rows=[
                row | BLANK if row.get("patient") in choice.withdrawn else row
                for row in task.rows
                if row[column] not in values
            ],
        )
        for task in rewrites(store, section, [[path] for path in touched])
    ]
