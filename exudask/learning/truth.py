"""Adding ground truth to a store: masks and labels, paired with photographs by name."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from exudask.errors import ExudaskError, UsageError
from exudask.execution.engine import Engine
from exudask.inputs.discovery import discover
from exudask.inputs.found import Found
from exudask.inputs.grades import Scale
from exudask.inputs.labels import Label, read_labels
from exudask.inputs.pairing import mask_lesion_type, match_names
from exudask.inputs.visit_columns import DateOrder
from exudask.learning.graded_eyes import pair_eyes
from exudask.learning.marks_file import add_marks, read_marks
from exudask.learning.truth_changes import Change, TruthSummary, write_changes
from exudask.store.marks import Mark
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue
from exudask.study.items import truth_row
from exudask.study.selection import find_column

_MASKS_PER_TASK = 16


@dataclass(frozen=True)
class TruthFiles:
    masks: list[Found]
    labels: list[Label]
    marks: list[Mark] = field(default_factory=list)
    patient_column: str | None = None

    @classmethod
    def find(
        cls,
        masks: str | Path | None,
        labels: str | Path | None,
        label_column: str | None,
        name_column: str | None,
        scale: Scale | None = None,
        patient_column: str | None = None,
        date_order: DateOrder | None = None,
    ) -> TruthFiles | None:
        """Done before anything is written, so that a wrong path or table changes nothing."""
        if masks is None and labels is None:
            return None
        found = [] if masks is None else list(discover([str(masks)], read_exports=True))
        if masks is not None and not found:
            raise UsageError(f"{masks} holds no masks.")
        if labels is None:
            return cls(found, [])
        if not label_column and (marks := read_marks(labels)):
            return cls(found, [], marks)
        return cls(
            found,
            read_labels(
                str(labels),
                label_column=label_column,
                name_column=name_column,
                scale=scale,
                patient_column=patient_column,
                date_order=date_order,
            ),
            patient_column=patient_column,
        )


def add_truth(writer: Writer, engine: Engine, files: TruthFiles, *, replace: bool) -> TruthSummary:
    """Commit all of the truth that can be paired, or on a conflict none of it."""
    catalogue = Catalogue(writer, None, marks=False)
    table, summary = catalogue.table, TruthSummary()
    known_as = _names_of_photos(catalogue)
    masks = _pair([mask.source for mask in files.masks], known_as, summary, masks=True)
    if files.labels and files.labels[0].filing:
        if column := files.patient_column and find_column(table, files.patient_column):
            table = Catalogue(writer, None, marks=False, patient_column=column).table
        labels = pair_eyes(files.labels, table, summary)
    else:
        labels = _pair([label.name for label in files.labels], known_as, summary, masks=False)
    paired = table[table["photo_id"].isin(masks.keys() | labels.keys())]
    items = {item.photo["photo_id"]: item for item in catalogue.items(paired)}
    changes = [
        Change(
            items[name],
            _by_type([files.masks[index] for index in masks.get(name, [])], known_as[name]),
            [files.labels[index] for index in labels.get(name, [])],
        )
        for name in sorted(masks.keys() | labels.keys())
    ]
    heavy = [change for change in changes if change.masks or truth_row(change.item)]
    light = [change for change in changes if not (change.masks or truth_row(change.item))]
    groups = [heavy[i : i + _MASKS_PER_TASK] for i in range(0, len(heavy), _MASKS_PER_TASK)]
    groups += [light[i : i + 4096] for i in range(0, len(light), 4096)]
    tasks = (partial(write_changes, writer, writer.epoch, group, replace) for group in groups)
    written, conflicts = [], []
    for batches, part, clashes in engine.map(tasks, "ground truth", len(groups)):
        written += batches
        conflicts += clashes
        summary.masks += part.masks
        summary.labels += part.labels
        summary.grades += part.grades
        summary.rejected += part.rejected
        summary.overruled += part.overruled
    if conflicts:
        more = f" (and {len(conflicts) - 3} more)" if len(conflicts) > 3 else ""
        raise ExudaskError(f"No masks or labels were stored: {'; '.join(conflicts[:3])}{more}.")
    writer.commit(written)
    if files.marks:
        add_marks(Catalogue(writer, None, marks=False), files.marks, summary, replace=replace)
    return summary


def _by_type(masks: list[Found], photo_names: list[str]) -> dict[str, list[Found]]:
    """The photograph itself, in a folder that also holds its masks, is none of them."""
    by_type: dict[str, list[Found]] = {}
    for mask in [mask for mask in masks if mask.uri not in photo_names] or masks:
        if lesion_type := mask_lesion_type(mask.source, photo_names):
            by_type.setdefault(lesion_type, []).append(mask)
    return by_type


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
