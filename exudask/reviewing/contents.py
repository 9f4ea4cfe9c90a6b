"""What the pages may show of a study. Nothing in them comes from any row but their own."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.methods.decision import Rule
from exudask.rendering.listing import Listing, as_json
from exudask.rendering.pages import Pages
from exudask.store import sections
from exudask.store.marks import History
from exudask.store.runs import all_runs, stored_model
from exudask.study.photographs import aligned
from exudask.study.pseudonyms import stored_id_column
from exudask.study.readings import Reading, reading
from exudask.study.results_table import RESULT_COLUMNS
from exudask.study.selection import Where, as_text, column_named, values_of
from exudask.study.study import Study

# Downloads of the first release left these among the user's own columns.
_BOOKKEEPING = ("marked_at", "given_run")


class Contents:
    """`rows` have the stored labels, and marks stand beside them.

    `columns` are the user's own that may show. By default that is all of them, or in a
    pseudonymised store none. `where` and `since` are what the study was narrowed by.
    """

    def __init__(
        self, study: Study, columns: Iterable[str], where: Where | None, since: object
    ) -> None:
        self._narrowed = [
            f"{name} = {', '.join(values_of(v))}" for name, v in (where or {}).items()
        ]
        self._narrowed += [f"since {since}"] * (since is not None)
        self.study, table, catalogue = study, study.table, study.catalogue
        self._ids = pa.table({"ids": table["photo_id"]})["ids"].cast(pa.string())
        stored = aligned(study.store.table(sections.TRUTH, ["label"]), self._ids)["label"]
        copied = table["duplicate_of"]
        originals = table["source"][table["source"].isin(copied[copied != ""])]
        self.rows = table.assign(
            label=pc.fill_null(stored, "").to_pandas().array,
            duplicate_of=copied.where(copied.isin(originals), ""),
        )
        self.pseudonymised = catalogue.is_pseudonymised
        self.given = self._own_columns([column_named(table, name) for name in columns])
        self._reading = cache(reading)

    def _own_columns(self, named: list[str]) -> list[str]:
        own = ["patient", *(name for name in self.rows if name not in RESULT_COLUMNS)]
        if self.pseudonymised:
            named = [*named, stored_id_column(self.study.store) or ""]
        elif not named:
            named = [name for name in own if name not in _BOOKKEEPING]
        else:
            named = [*named, "patient"]
        # Even a column's name may belong to rows that are left out.
        return [name for name in own if name in named and (as_text(self.rows[name]) != "").any()]

    def withheld(self, *, handed_on: bool) -> Array:
        """The rows that may show something else than an eye, such as a letter, and get no picture.

        Only on the user's own screen, and in a store that hides no names, is there no such risk.
        """
        if not (handed_on or self.pseudonymised):
            return np.zeros(len(self.rows), bool)
        found = self.study.catalogue.some_results(["fundus"])
        seen = found["fundus"].to_pandas().reindex(self.rows.index)
        # Format 1 and pending rows do not say.
        unknown = seen.isna() & self.rows["status"].isin(["ungradable", "pending"])
        return np.asarray(seen.eq(False) | (unknown & self.pseudonymised), bool)

    def pages(self, listing: Listing, **more: Any) -> Pages:
        study, run = self.study, self.study.run
        model = run and stored_model(study.store, run)
        begun = min((each.created_at for each in all_runs(study.store)), default="")
        rule = run.rule if run else None
        if model and not rule:
            rule = Rule(model.calibration, model.calibrated_by, model.calibrations)
        return Pages(
            store=hashlib.sha256(f"{study.store.backend.url} {begun}".encode()).hexdigest()[:16],
            listing=listing,
            run=run,
            rule=rule and self._as_it_applies(rule),
            credit=model.credit if model else "",
            listing_unfinished=study.catalogue.listing_unfinished,
            narrowed=self._narrowed,
            **more,
        )

    def _as_it_applies(self, rule: Rule) -> Rule:
        here = set(as_text(self.rows[rule.by])) if rule.by and self.may_show(rule.by) else set()
        return replace(rule, groups={name: rule.groups[name] for name in here & {*rule.groups}})

    def may_show(self, column: str) -> bool:
        return column in self.given or column in set(RESULT_COLUMNS) - {"patient"}

    def positions_of(self, photo_ids: Iterable[str]) -> Array:
        wanted = pa.array([name for name in photo_ids if name], pa.string())
        return np.flatnonzero(pc.is_in(self._ids, wanted))

    def readings(self, history: History) -> Mapping[int, Reading]:
        """What the marks come to, by the position of each row that has any."""
        positions = self.positions_of(history)
        ids, labels = (self.rows[name].iloc[positions].tolist() for name in ("photo_id", "label"))
        return {
            position: self._reading(history[name], label)
            for position, name, label in zip(positions.tolist(), ids, labels, strict=True)
        }

    def as_json(self, columns: Mapping[str, pd.Series], history: History, **more: Any) -> str:
        """A listing's block, with its rows' marks in `history`."""
        pairs = zip(columns["photo_id"].tolist(), columns["label"].tolist(), strict=True)
        marked = [(name, label) for name, label in pairs if name in history]
        more["marks"] = [msgspec.to_builtins(m) for name, _ in marked for m in history[name]]
        more["disputed"] = [n for n, label in marked if self._reading(history[n], label).disputed]
        return f'{{"columns":{as_json(columns)},{json.dumps(more)[1:]}'
