"""The Accuracy tab, worked out from the pages' own rows and their labels as of now."""

import json
from typing import Any

import numpy as np
import pandas as pd

from exudask.learning.counted import labelled_rows, photograph_figures, seen_in_training
from exudask.metrics.confusion import confusion_measures
from exudask.rendering.pages import Accuracy
from exudask.rendering.worklist import worst_mistakes
from exudask.reviewing.contents import Contents
from exudask.store import sections
from exudask.store.marks import History
from exudask.store.runs import Run, all_runs, stored_model
from exudask.study.catalogue import Catalogue
from exudask.study.selection import as_text, find_column

_CONFUSION = ["tp", "fp", "fn", "tn"]
_MOST_GROUPS = 30


def accuracy_of(contents: Contents, history: History) -> Accuracy | None:
    """For the run on show, beside those that were evaluated. None if no row is labelled."""
    study, labelled = contents.study, _labelled(contents, history)
    if labelled.empty or study.run is None:
        return None
    stored = study.store.table(sections.EVALUATIONS).to_pylist()
    summaries = {row["run"]: json.loads(row["summary"]) for row in stored}
    compared = {
        run.name: _Measured(contents, run, labelled, summaries.get(run.name, {}))
        for run in all_runs(study.store)
        if run.name in (study.run.name, *summaries)
    }
    shown = compared[study.run.name]
    return Accuracy(
        {name: compared[name].measures() for name in sorted(compared)},
        worst_mistakes(shown.rows, shown.pixel_counts),
        shown.rows,
        len(shown.outlined) - len(shown.pixel_counts),
    )


def _labelled(contents: Contents, history: History) -> pd.DataFrame:
    """The rows labelled yes or no, with the checksum of the MASK that counts: -1 for none."""
    stored = contents.rows["label"].to_numpy(object)
    labels = stored.copy()
    for position, each in contents.readings(history).items():
        labels[position] = each.label
    known, study = (labels == "yes") | (labels == "no"), contents.study
    rows = study.table[known].assign(label=pd.array(labels[known], "str"))
    truth = study.catalogue.truth.select(["crc32", "length", "overruled"])
    truth = truth.take(np.asarray(rows.index)).to_pandas().set_index(rows.index)
    overruled = truth["overruled"].eq(True) | ((stored != "") & (stored != labels))[known]
    # Users' own columns are in lower case.
    rows["MASK"] = truth["crc32"].where(truth["length"] > 0, -1).mask(overruled)
    return labelled_rows(rows, rows["MASK"] >= 0)


class _Measured:
    """One run on the labelled `rows` that its model has not seen."""

    def __init__(
        self, contents: Contents, run: Run, labelled: pd.DataFrame, summary: dict[str, Any]
    ) -> None:
        study, self._summary = contents.study, summary
        catalogue = study.catalogue
        seen = seen_in_training(catalogue.table, stored_model(study.store, run).trained_on)
        rows = labelled[~seen[labelled.index]]
        if run != study.run:
            theirs = Catalogue(study.store, run.name, photos=catalogue.photos)
            decided = theirs.results.select(["score", "exudates_found"])
            decided = decided.append_column("status", theirs.status).take(np.asarray(rows.index))
            rows = rows.assign(**decided.to_pandas().set_index(rows.index))
        self.rows, self._left_out = rows, len(labelled) - len(rows)
        named = summary.get("by_each") or [summary.get("by_column")]
        by = (find_column(rows, name) for name in named if name)
        self._by = [column for column in by if column and contents.may_show(column)]

        outlined = (rows["MASK"] >= 0) | ((rows["MASK"] < 0) & (rows["label"] == "no"))
        self.outlined = rows[outlined & (rows["status"] == "ok")]
        if not (self.outlined["label"] == "yes").any():
            self.outlined = rows[:0]
        counted = study.store.table(f"{sections.METRICS}/{run.name}").to_pandas()
        now = counted["photo_id"].map(self.outlined.set_index("photo_id")["MASK"])
        self.pixel_counts = counted[now == counted["mask_crc32"].fillna(-1)]
        self._is_as_evaluated = len(counted) == len(self.pixel_counts) == len(self.outlined)

    def measures(self) -> dict[str, Any]:
        measures: dict[str, Any] = photograph_figures(self.rows) | {"by_each": {}}
        measures["counts"]["left_out"] = self._left_out
        for column in self._by:
            groups = self.rows.groupby(as_text(self.rows[column]).replace("", "(empty)"))
            if groups.ngroups <= _MOST_GROUPS:
                measures["by_each"][column] = {v: photograph_figures(rows) for v, rows in groups}
        if self._is_as_evaluated:
            return measures | {part: self._summary.get(part) for part in ("pixels", "lesions")}
        return measures | {"pixels": self._of_pixels(), "lesions": {}}

    def _of_pixels(self) -> dict[str, Any] | None:
        """Curves and lesions are stored only for all rows together, so these are the rest."""
        if self.pixel_counts.empty:
            return None
        totals = self.pixel_counts[_CONFUSION].sum()
        figures = confusion_measures(*totals.to_numpy())
        pooled = {name: float(v) if np.isfinite(v) else None for name, v in figures.items()}
        pixels = {"photographs": len(self.pixel_counts), "intervals": {}, "mean": {}}
        return pixels | {"pooled": pooled | totals.to_dict()}
