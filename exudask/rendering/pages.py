"""The review pages, as a report holds them and as the reading room serves them."""

import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from exudask.methods.decision import Rule
from exudask.rendering.comparison import PIXELS_COUNTED, comparison_table
from exudask.rendering.listing import Listing
from exudask.rendering.overlay import COLOURS, LANDMARK, TRUTH
from exudask.rendering.worklist import OUTCOMES, Mistakes
from exudask.store.runs import Run
from exudask.version import __version__

_HEADLINES = {
    "photographs": (
        *("judged", "with exudates", "ungradable", "failed", "unjudged with exudates"),
        *("left out: trained on", "sensitivity", "specificity", "ROC AUC"),
    ),
    "pixels, pooled": ("photographs", "average precision", "Dice"),
    "lesions": ("sensitivity", "false per photograph"),
}
#: What the pages may load: nothing but their own files.
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; connect-src 'self'; "
    "script-src 'self' file:; style-src 'self' file:; img-src 'self' file: data:"
)


@dataclass(frozen=True)
class Accuracy:
    """`runs` is as `Evaluation.runs`, and the `mistakes` point into `rows`.

    `unmeasured` counts the outlined photographs whose pixels have yet to be compared.
    """

    runs: Mapping[str, Mapping[str, Any]]
    mistakes: list[Mistakes]
    rows: pd.DataFrame
    unmeasured: int


@dataclass(frozen=True, kw_only=True)
class Pages:
    """All that the pages say. `folder` is the name under which they look for `files`.

    `store` tells this store's marks from another's in a browser. `narrowed` says in words how the
    rows were chosen, if not all were. Only served pages have a `reader`.
    """

    folder: str
    store: str
    listing: Listing
    run: Run | None
    rule: Rule | None
    credit: str
    listing_unfinished: bool
    narrowed: list[str]
    note: str = ""
    reader: str | None = None
    blind: bool = False

    def files(self) -> dict[str, bytes]:
        """By name, everything that `index` loads but the rows and the photographs."""
        colours = COLOURS | {"truth": TRUTH, "landmarks": LANDMARK}
        about = {name: getattr(self, name) for name in ("folder", "store", "reader", "blind")}
        about |= {"run": self.run.name if self.run else "", "outcomes": OUTCOMES}
        about |= {"given": self.listing.given, "kinds": list(self.listing.kinds)}
        about["types"] = self.run.lesion_types if self.run else []
        about["colours"] = {name: f"rgb{colour}" for name, colour in colours.items()}
        return _static_files() | {"report.js": f"const REPORT = {json.dumps(about)};\n".encode()}

    def index(self, accuracy: Accuracy | None = None) -> str:
        """Served pages ask for their `accuracy` when it is wanted, since marks change it."""
        kinds = self.listing.kinds
        alarming = kinds["referred"] | kinds["flagged"]
        return self._render(
            "index.html",
            accuracy,
            counts={name: int(rows.sum()) for name, rows in kinds.items()},
            alarming=int(alarming.sum()),
            alarming_pictured=int((alarming & kinds["pictured"]).sum()),
            outcomes=OUTCOMES,
            policy=POLICY,
            version=__version__,
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        )

    def accuracy(self, accuracy: Accuracy | None) -> str:
        return self._render("accuracy.html", accuracy)

    def _render(self, template: str, accuracy: Accuracy | None, **more: Any) -> str:
        comparison = _comparison(accuracy.runs) if accuracy else None
        page = _templates().get_template(template)
        return page.render(vars(self), accuracy=accuracy, comparison=comparison, **more)


def _comparison(runs: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    from exudask.rendering.curves import curves_as_svg

    table = comparison_table(runs)
    headlines = [(part, name) for part, names in _HEADLINES.items() for name in names]
    return {
        "table": table,
        "headlines": table.loc[[key for key in headlines if key in table.index]],
        "curves": {title: b64encode(svg).decode() for title, svg in curves_as_svg(runs).items()},
        "counted": PIXELS_COUNTED,
    }


@cache
def _static_files() -> dict[str, bytes]:
    web = (files(__package__) / "web").iterdir()
    return {file.name: file.read_bytes() for file in web if file.name.endswith((".css", ".js"))}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    return environment
