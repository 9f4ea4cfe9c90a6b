"""A method's features of whole photographs, computed once and kept in the store."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.execution.engine import Engine
from exudask.methods.abilities import DescribingMethod
from exudask.methods.findings import SHARED_REVISION
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Item
from exudask.study.items import frame_of


def stored_features(
    store: Snapshot,
    engine: Engine,
    method: DescribingMethod[Any],
    items: Sequence[Item],
    *,
    keep: bool,
) -> Array:
    """`method.describe` of each photograph: (photograph, feature).

    With `keep`, new ones go into the store, which takes its writer's lease.
    """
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
        with Writer(store.backend.url) if keep else nullcontext() as writer:
            tasks = (partial(_describe, store, method, group) for group in groups)
            for described in engine.map(tasks, "features", len(groups)):
                known |= {row["photo_id"]: row["values"] for row in described}
                if writer:
                    writer.commit(writer.write(section, described))
    rows = [known[item.photo["photo_id"]] for item in items]
    return np.array(rows, float).reshape(len(items), len(method.feature_names))


def _describe(store: Snapshot, method: DescribingMethod[Any], items: list[Item]) -> list[Row]:
    return [
        {
            "photo_id": item.photo["photo_id"],
            "values": method.describe(frame_of(store, item, method.side)[0]).tolist(),
        }
        for item in items
    ]
