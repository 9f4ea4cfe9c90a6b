"""A method's features of whole photographs, computed once and kept in the store."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.execution.engine import Engine
from exudask.methods.base import Method
from exudask.methods.verdict import SHARED_REVISION
from exudask.store import sections
from exudask.store.batch import Written, write_rows
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Item
from exudask.study.items import frame_of


def stored_features(
    store: Snapshot, engine: Engine, method: Method[Any], items: Sequence[Item]
) -> Array:
    """`method.describe` of each photograph: (photograph, feature)."""
    if not method.feature_names:
        raise UsageError(f"The method {method.name} has no features of whole photographs.")
    recipe = json.dumps([SHARED_REVISION, method.revision, method.side, method.feature_names])
    section = (
        f"{sections.FEATURES}/{method.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
    )
    table = Snapshot(store.backend.url).table(section)
    values = np.asarray(table["values"].combine_chunks().flatten()).reshape(
        -1, len(method.feature_names)
    )
    known = dict(zip(table["photo_id"].to_pylist(), values, strict=True))
    if missing := [item for item in items if item.photo["photo_id"] not in known]:
        size = min(64, -(-len(missing) // (8 * engine.slots)))
        groups = [missing[start : start + size] for start in range(0, len(missing), size)]
        with Writer(store.backend.url) as writer:
            tasks = (
                partial(_describe, store, section, writer.epoch, method, group) for group in groups
            )
            for written in engine.map(tasks, "features", len(groups)):
                writer.commit(written)
                known |= {row["photo_id"]: row["values"] for row in written[0].table.to_pylist()}
    rows = [known[item.photo["photo_id"]] for item in items]
    return np.array(rows, float).reshape(len(items), len(method.feature_names))


def _describe(
    store: Snapshot, section: str, epoch: int, method: Method[Any], items: list[Item]
) -> list[Written]:
    rows = [
        {
            "photo_id": item.photo["photo_id"],
            "values": method.describe(frame_of(store, item, method.side)[0]).tolist(),
        }
        for item in items
    ]
    return write_rows(store.backend, section, epoch, rows)
