"""Adding ground truth to a store: masks and labels, paired with photographs by name."""

import json
import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from exudask.errors import BadPhoto, ExudaskError, UsageError
from exudask.execution.engine import Engine
from exudask.inputs.discovery import discover
from exudask.inputs.found import Found
from exudask.inputs.labels import Label, read_labels
from exudask.inputs.locations import read_bytes
from exudask.inputs.masks import decode_mask
from exudask.inputs.pairing import match_names
from exudask.store import sections
from exudask.store.batch import BatchWriter, Row, Written
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue, Item

_MASKS_PER_TASK = 16


@dataclass(frozen=True)
class TruthFiles:
    masks: list[Found]
    labels: list[Label]

    @classmethod
    def find(
        cls,
        masks: str | Path | None,
        labels: str | Path | None,
        label_column: str | None,
        name_column: str | None,
    ) -> TruthFiles | None:
        """Done before anything is written, so that a wrong path or table changes nothing."""
        if masks is None and labels is None:
            return None
        found = [] if masks is None else list(discover([str(masks)], read_exports=True))
        if masks is not None and not found:
            raise UsageError(f"{masks} holds no masks.")
        if labels is None:
            return cls(found, [])
        return cls(
            found, read_labels(str(labels), label_column=label_column, name_column=name_column)
        )


@dataclass
class TruthSummary:
    """Masks stored, labels by value, and by name what could not be used.

    `rejected` are masks and rows that are wrong or ambiguous; `unmatched` have no photograph.
    """

    masks: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    unmatched_masks: list[str] = field(default_factory=list)
    unmatched_labels: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)


def add_truth(writer: Writer, engine: Engine, files: TruthFiles, *, replace: bool) -> TruthSummary:
    """Commit all of the truth that can be paired, or on a conflict none of it."""
    catalogue = Catalogue(writer, None)
    table, summary = catalogue.table, TruthSummary()
    known_as = _names_of_photos(catalogue)
    masks = _pair([mask.source for mask in files.masks], known_as, summary, masks=True)
    labels = _pair([label.name for label in files.labels], known_as, summary, masks=False)
    paired = table[table["photo_id"].isin(masks.keys() | labels.keys())]
    items = {item.photo["photo_id"]: item for item in catalogue.items(paired)}
    changes = [
        _Change(
            items[name],
            [files.masks[index] for index in masks.get(name, [])],
            [files.labels[index] for index in labels.get(name, [])],
        )
        for name in sorted(masks.keys() | labels.keys())
    ]
    heavy = [change for change in changes if change.masks or change.has_stored_mask]
    light = [change for change in changes if not (change.masks or change.has_stored_mask)]
    groups = [heavy[i : i + _MASKS_PER_TASK] for i in range(0, len(heavy), _MASKS_PER_TASK)]
    groups += [light[i : i + 4096] for i in range(0, len(light), 4096)]
    tasks = (partial(_write, writer, writer.epoch, group, replace) for group in groups)
    written, conflicts = [], []
    for batches, part, clashes in engine.map(tasks, "ground truth", len(groups)):
        written += batches
        conflicts += clashes
        summary.masks += part.masks
        summary.labels += part.labels
        summary.rejected += part.rejected
    if conflicts:
        more = f" (and {len(conflicts) - 3} more)" if len(conflicts) > 3 else ""
        raise ExudaskError(f"No masks or labels were stored: {'; '.join(conflicts[:3])}{more}.")
    writer.commit(written)
    return summary


def _names_of_photos(catalogue: Catalogue) -> dict[str, list[str]]:
    """By photo id: the name that outputs show, and then the others that it goes by."""
    stored = catalogue.photos.select(["photo_id", "source", "uri", "pseudonym"]).to_pydict()
    shown = catalogue.table["source"].sort_index()[: catalogue.photos.num_rows]
    rows = zip(shown, *stored.values(), strict=True)
    return {name: [first, *filter(None, others)] for first, name, *others in rows}


def _pair(
    names: list[str], known_as: dict[str, list[str]], summary: TruthSummary, *, masks: bool
) -> dict[str, list[int]]:
    matches = match_names(names, known_as, masks=masks)
    unmatched = summary.unmatched_masks if masks else summary.unmatched_labels
    unmatched += [names[index] for index in matches.unmatched]
    for index, candidates in matches.ambiguous.items():
        sources = ", ".join(known_as[name][0] for name in candidates[:4])
        summary.rejected.append(f"{names[index]} could belong to any of {sources}")
    paired: dict[str, list[int]] = {}
    for index, name in matches.paired.items():
        paired.setdefault(name, []).append(index)
    return paired


@dataclass(frozen=True)
class _Change:
    item: Item
    masks: list[Found]
    labels: list[Label]

    @property
    def has_stored_mask(self) -> bool:
        return bool(self.item.truth and self.item.truth["length"])


class _Conflict(Exception):
    pass


def _write(
    store: Snapshot, epoch: int, changes: list[_Change], replace: bool
) -> tuple[list[Written], TruthSummary, list[str]]:
    batch, summary, conflicts = (
        BatchWriter(store.backend, sections.TRUTH, epoch),
        TruthSummary(),
        [],
    )
    for change in changes:
        try:
            row, mask = _combine(store, change, summary, replace)
        except _Conflict as conflict:
            conflicts.append(f"{change.item.source} {conflict}")
            continue
        stored = change.item.truth or {"label": None, "columns": "{}", "crc32": None}
        if any(stored[name] != value for name, value in row.items()):
            batch.add(row | {"photo_id": change.item.photo["photo_id"]}, blob=mask)
        elif mask and not change.has_stored_mask:  # It was lost to damage.
            batch.add(stored, blob=mask)
    return batch.finish(), summary, conflicts


def _combine(
    store: Snapshot, change: _Change, summary: TruthSummary, replace: bool
) -> tuple[Row, bytes | None]:
    """One photograph's truth after the change, and its mask's file."""
    stored = change.item.truth or {"label": None, "columns": "{}"}
    old_mask = store.blob(stored) if change.has_stored_mask else None
    new_mask, said = _read_mask(change, summary)
    claims = {claim for claim in [said, *(label.label for label in change.labels)] if claim}
    if len(claims) > 1:
        raise _Conflict(f"is given as both {' and '.join(sorted(claims))}, by its mask or its rows")
    label = claims.pop() if claims else stored["label"]
    relabelled = stored["label"] not in (None, label)
    if relabelled and not replace:
        raise _Conflict(f"is stored as {stored['label']}, not {label} (see --replace-labels)")
    redrawn = new_mask and old_mask and (decode_mask(new_mask) != decode_mask(old_mask)).any()
    if redrawn and not replace:
        raise _Conflict("has another mask stored (see --replace-labels)")
    mask = new_mask or (None if relabelled else old_mask)
    columns = json.loads(stored["columns"])
    for row in change.labels:
        columns |= {name: value for name, value in row.columns.items() if value}
    summary.masks += new_mask is not None
    summary.labels.update({row.label for row in change.labels if row.label})
    crc32 = zlib.crc32(mask) if mask else None
    return {"label": label, "columns": json.dumps(columns, sort_keys=True), "crc32": crc32}, mask


def _read_mask(change: _Change, summary: TruthSummary) -> tuple[bytes | None, str | None]:
    """The mask's file and the label that it implies, unless it has to be rejected."""
    if not change.masks:
        return None, None
    photo = change.item.photo
    try:
        if len(change.masks) > 1:
            raise BadPhoto("only one mask can belong to a photograph")
        if problem := change.masks[0].problem or (photo["error"] and "the photograph failed"):
            raise BadPhoto(problem)
        if change.masks[0].uri == photo["uri"]:
            raise BadPhoto("it is the photograph itself")
        data = read_bytes(change.masks[0].uri)
        mask = decode_mask(data)
        if mask.shape != (photo["height"], photo["width"]):
            sizes = f"{mask.shape[1]}×{mask.shape[0]}, not {photo['width']}×{photo['height']}"
            raise BadPhoto(f"the mask is {sizes}")
    except BadPhoto as error:
        names = "The mask" if photo["pseudonym"] else " and ".join(m.source for m in change.masks)
        summary.rejected.append(f"{names}, for {change.item.source}: {error}")
        return None, None
    return data, "yes" if mask.any() else "no"
