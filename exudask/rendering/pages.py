"""The review pages: one HTML file, and the scripts and styles in a folder beside it."""

import json
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from exudask.models.model import Model
from exudask.rendering.comparison import PIXELS_COUNTED, comparison_table
from exudask.rendering.worklist import OUTCOMES, Mistakes, outcomes
from exudask.store.runs import Run
from exudask.version import __version__

_WEB = files(__package__) / "web"
_SHOWN = [
    *("photo_id", "source", "reason", "score", "dme_grade", "lesions", "exudate_area_da"),
    *("nearest_exudate_dd", "laterality", "camera", "label", "duplicate_of"),
]
_HEADLINES = {
    "photographs": (
        *("judged", "with exudates", "ungradable", "left out: trained on"),
        *("sensitivity", "specificity", "ROC AUC"),
    ),
    "pixels, pooled": ("average precision", "Dice"),
    "lesions": ("sensitivity", "false per photograph"),
}


@dataclass(frozen=True, kw_only=True)
class Pages:
    """All that a report says. `folder` is the name of the folder that holds `files`.

    `rows` are in review order, and `pictured` holds indices of theirs. `evaluations` is as
    `Evaluation.runs`. `narrowed` says in words how the rows were chosen, if not all were.
    """

    folder: str
    rows: pd.DataFrame
    given_columns: list[str]
    pictured: Collection[int]
    mistakes: list[Mistakes]
    evaluations: Mapping[str, Mapping[str, Any]]
    run: Run | None
    model: Model | None
    listing_unfinished: bool
    narrowed: list[str]
    note: str

    def files(self) -> Iterator[tuple[str, bytes]]:
        """The name and content of everything that `index` loads, but for the photographs."""
        for file in _WEB.iterdir():
            if file.name.endswith((".css", ".js")):
                yield file.name, file.read_bytes()
        yield "rows.js", self._rows_script().encode()

    def index(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "web"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["n"] = "{:,}".format
        counts = np.bincount(outcomes(self.rows), minlength=len(OUTCOMES)).tolist()
        return environment.get_template("index.html").render(
            vars(self),
            counts=dict(zip(OUTCOMES, counts, strict=True)),
            flagged_pictured=int((outcomes(self.rows.loc[list(self.pictured)]) == 0).sum()),
            comparison=self._comparison(),
            version=__version__,
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        )

    def _rows_script(self) -> str:
        """A script, since a page on disk cannot fetch. By column, which parses quickest."""
        rows = self.rows
        shown = rows[_SHOWN].assign(
            outcome=outcomes(rows),
            pictured=rows.index.isin(self.pictured).astype(int),
            screened_at=(rows["screened_at"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds(),
        )
        about = {"run": self.run.name if self.run else "", "folder": self.folder}
        return (
            f"const REPORT = {json.dumps(about | {'outcomes': OUTCOMES})};\n"
            f"const COLUMNS = {_by_column(shown)};\n"
            f"const GIVEN = {_by_column(rows[self.given_columns])};\n"
        )

    def _comparison(self) -> dict[str, Any] | None:
        if not self.evaluations:
            return None
        from exudask.rendering.curves import curves_as_svg

        table = comparison_table(self.evaluations)
        curves = curves_as_svg(self.evaluations)
        headlines = [(part, name) for part, names in _HEADLINES.items() for name in names]
        return {
            "table": table,
            "headlines": table.loc[[key for key in headlines if key in table.index]],
            "curves": {title: b64encode(svg).decode() for title, svg in curves.items()},
            "counted": PIXELS_COUNTED,
        }


def _by_column(table: pd.DataFrame) -> str:
    """A JavaScript map. An object would take a column named `__proto__` for something else."""
    pairs = (
        f"[{json.dumps(name)},{column.to_json(orient='values', double_precision=5)}]"
        for name, column in table.items()
    )
    return f"new Map([{','.join(pairs)}])"
