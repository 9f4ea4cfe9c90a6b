"""What readers' marks come to: a label where they agree, and a dispute where they do not."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from exudask.store.marks import WITHDRAWN, History, Mark


class Reading(NamedTuple):
    """`label` is empty where there is none. A `disputed` photograph waits for a decision."""

    label: str
    disputed: bool


def standing(marks: Collection[Mark]) -> list[Mark]:
    """Each reader's last mark of one photograph, unless it is withdrawn. The oldest comes first."""
    in_order = sorted(marks)
    last = {mark.reader: mark.at for mark in in_order}
    return [m for m in in_order if m.at == last[m.reader] and m.exudates != WITHDRAWN]


def reading(marks: Collection[Mark], stored: str) -> Reading:
    """One photograph's marks beside its `stored` label. Only a decision overrules anything."""
    label, counted = stored, standing(marks)
    for mark in counted:
        # A label that was stored after a decision is news to it.
        if mark.decides and stored in ("", mark.overrules, mark.exudates):
            label, counted = mark.exudates, [later for later in counted if later.at >= mark.at]
    said = {label, *(mark.exudates for mark in counted)} - {""}
    return Reading(said.pop(), False) if len(said) == 1 else Reading(label, len(said) > 1)


def with_marks(truth: pa.Table, photo_ids: pa.ChunkedArray, history: History) -> pa.Table:
    """Ground truth, aligned with `photo_ids`, with the labels that marks give."""
    if not history:
        return truth
    marked = pc.is_in(photo_ids, pa.array(list(history), pa.string())).combine_chunks()
    ids, stored = photo_ids.filter(marked), truth.filter(marked)
    before = pc.fill_null(stored["label"], "")
    pairs = zip(ids.to_pylist(), before.to_pylist(), strict=True)
    after = pa.array([reading(history[name], label).label for name, label in pairs], pa.string())
    # A mask that a decision contradicts stays in the store, unused.
    contradicted = pc.and_(pc.not_equal(before, ""), pc.not_equal(before, after))
    changed = {
        "photo_id": ids,
        "label": pc.if_else(pc.equal(after, ""), None, after),
        "overruled": pc.if_else(contradicted, True, stored["overruled"]),
    }
    for name, values in changed.items():
        column = pc.replace_with_mask(truth[name], marked, pa.array(values, truth[name].type))
        truth = truth.set_column(truth.column_names.index(name), name, column)
    return truth
