"""What new masks and labels make of one photograph's ground truth."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from exudask.errors import BadPhoto
from exudask.inputs.found import Found
from exudask.inputs.labels import Label
from exudask.inputs.locations import read_bytes
from exudask.inputs.masks import decode_mask, fit_mask
from exudask.lesion_types import EXUDATES
from exudask.store import sections
from exudask.store.batch import BatchWriter, Row, Written
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import truth_row

_GRADES = ("retinopathy", "maculopathy", "referable")
_NO_TRUTH: Row = dict.fromkeys(("label", "overruled", "crc32", *_GRADES)) | {"columns": "{}"}


@dataclass
class TruthSummary:
    """Masks stored, labels by value, graded photographs, and by name what deserves a look.

    `rejected` are masks and rows that are wrong or ambiguous; `unmatched` have no photograph.
    `overruled` is what `replace_labels` set aside.
    """

    masks: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    grades: int = 0
    unmatched_masks: list[str] = field(default_factory=list)
    unmatched_labels: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """`masks` are by lesion type."""

    item: Item
    masks: dict[str, list[Found]]
    labels: list[Label]


class _Conflict(Exception):
    pass


def write_changes(
    store: Snapshot, epoch: int, changes: list[Change], replace: bool
) -> tuple[list[Written], TruthSummary, list[str]]:
    """A task. Gives the batches to commit, what they hold, and any conflicts."""
    writing, conflicts = _Writing(store, epoch, replace), []
    for change in changes:
        try:
            writing.add(change)
        except _Conflict as conflict:
            conflicts.append(f"{change.item.source} {conflict}")
    written = [batch for each in writing.batches.values() for batch in each.finish()]
    return written, writing.summary, conflicts


class _Writing:
    def __init__(self, store: Snapshot, epoch: int, replace: bool) -> None:
        self._store, self._epoch, self._replace = store, epoch, replace
        self.batches: dict[str, BatchWriter] = {}
        self.summary = TruthSummary()

    def add(self, change: Change) -> None:
        self._add_labels_and_exudates(change)
        for name in sorted(change.masks.keys() - {EXUDATES}):
            if mask := self._new_mask(change, name):
                self._check_redrawn(change.item, name, mask[0])
                self._write(f"{sections.MASKS}/{name}", change.item, {}, mask[0])

    def _add_labels_and_exudates(self, change: Change) -> None:
        item, stored = change.item, change.item.truth or _NO_TRUTH
        new_mask, shown = self._new_mask(change, EXUDATES) or (None, None)
        claims = {name: [getattr(row, name) for row in change.labels] for name in _GRADES}
        claims["label"] = [shown, *(row.label for row in change.labels)]
        row = {name: self._settle(item, name, stored[name], said) for name, said in claims.items()}
        row["columns"] = _merged_columns(stored["columns"], change.labels)
        mask, row["overruled"] = new_mask, None
        if new_mask:
            self._check_redrawn(item, EXUDATES, new_mask)
        elif truth_row(item):
            mask = self._store.blob(stored)
            if row["label"] != stored["label"]:
                row["overruled"] = row["label"] != _label_of(decode_mask(mask)) or None
                if row["overruled"]:
                    self.summary.overruled.append(f"{item.source} keeps its mask, now unused")
            else:
                row["overruled"] = stored["overruled"]
        row["crc32"] = zlib.crc32(mask) if mask else None
        self.summary.labels.update({each.label for each in change.labels if each.label})
        self.summary.grades += any(each is not None for n in _GRADES for each in claims[n])
        was_lost = bool(mask) and not truth_row(item)
        if was_lost or any(stored[name] != value for name, value in row.items()):
            self._write(sections.TRUTH, item, row, mask)

    def _settle(self, item: Item, name: str, stored: Any, said: Iterable[Any]) -> Any:
        title = "" if name == "label" else f"{name} "
        claims = {claim for claim in said if claim is not None}
        if len(claims) > 1:
            both = " and ".join(sorted(map(str, claims)))
            raise _Conflict(f"is given as both {title}{both}, by its mask or its rows")
        value = claims.pop() if claims else stored
        if stored not in (None, value):
            self._overrule(
                item, f"is stored as {title}{stored}, not {value}", f"was {title}{stored}"
            )
        return value

    def _check_redrawn(self, item: Item, lesion_type: str, new: bytes) -> None:
        old = (row := truth_row(item, lesion_type)) and self._store.blob(row)
        if old and old != new and (decode_mask(new) != decode_mask(old)).any():
            other = f"another mask of {lesion_type.replace('_', ' ')}"
            self._overrule(item, f"has {other} stored", f"had {other}")

    def _overrule(self, item: Item, conflict: str, report: str) -> None:
        if not self._replace:
            raise _Conflict(f"{conflict} (see --replace-labels)")
        self.summary.overruled.append(f"{item.source} {report}")

    def _new_mask(self, change: Change, lesion_type: str) -> tuple[bytes, str] | None:
        """The mask's file and the label that it implies, unless it has to be rejected."""
        if not (files := change.masks.get(lesion_type)):
            return None
        photo = change.item.photo
        try:
            data, mask = _read_mask(self._store, files, photo)
        except BadPhoto as error:
            names = "The mask" if photo["pseudonym"] else " and ".join(m.source for m in files)
            self.summary.rejected.append(f"{names}, for {change.item.source}: {error}")
            return None
        self.summary.masks += 1
        return data, _label_of(mask)

    def _write(self, section: str, item: Item, row: Row, mask: bytes | None) -> None:
        if section not in self.batches:
            self.batches[section] = BatchWriter(self._store.backend, section, self._epoch)
        self.batches[section].add(row | {"photo_id": item.photo["photo_id"]}, blob=mask)


def _label_of(mask: Any) -> str:
    return "yes" if mask.any() else "no"


def _merged_columns(stored: str, labels: list[Label]) -> str:
    given = {name: value for row in labels for name, value in row.columns.items() if value}
    return json.dumps(json.loads(stored) | given, sort_keys=True)


def _read_mask(store: Snapshot, files: list[Found], photo: Row) -> tuple[bytes, Any]:
    if len(files) > 1:
        raise BadPhoto("only one mask of a lesion type can belong to a photograph")
    if problem := files[0].problem or (photo["error"] and "the photograph failed"):
        raise BadPhoto(problem)
    if files[0].uri == photo["uri"]:
        raise BadPhoto("it is the photograph itself")
    data = fit_mask(read_bytes(files[0].uri), store.blob(photo), index=photo["page"])
    mask = decode_mask(data)
    if mask.shape != (photo["height"], photo["width"]):
        sizes = f"{mask.shape[1]}×{mask.shape[0]}, not {photo['width']}×{photo['height']}"
        raise BadPhoto(f"the mask is {sizes}")
    return data, mask
