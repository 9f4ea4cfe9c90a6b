"""The rows and columns that a store's table would have, found without building it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import Damaged
from exudask.store import sections
from exudask.store.snapshot import Snapshot, last_of_each_key
from exudask.store.state import State
from exudask.study.catalogue import Catalogue
from exudask.study.finder import Finder
from exudask.study.measures import measured_columns, with_measures
from exudask.study.photographs import live_photos, without_replaced
from exudask.study.results_table import RESULT_COLUMNS, expand_columns

_NAMING = ("key", "source", "pseudonym", "sequence", "pages", "replaced", "columns")


class Outline:
    def __init__(self, finder: Finder) -> None:
        self._store, self._run = finder.store, finder.run_name
        catalogue = Catalogue(self._store, None, photos=_live_photos(finder))
        self._photos, self._unread = catalogue.photos, catalogue.unread
        self._is_pseudonymised = catalogue.is_pseudonymised

    def rows(self) -> pa.Table | None:
        """`source` and `photo_id`, in order. None if some sources need the table's suffixes."""
        unread = self._unread.append_column("photo_id", pa.repeat("", self._unread.num_rows))
        both = pa.concat_tables(
            each.select(["source", "pseudonym", "photo_id"]) for each in (self._photos, unread)
        )
        sources = both["pseudonym" if self._is_pseudonymised else "source"]
        photo_ids, sources = both["photo_id"], sources.combine_chunks()
        order = pc.sort_indices(sources)
        sources = sources.take(order)
        clash = pc.any(pc.equal(sources[1:], sources[:-1])).as_py()
        if clash or (pc.max(self._photos["pages"]).as_py() or 1) > 1:
            return None
        return pa.table({"source": sources, "photo_id": photo_ids.take(order)})

    def columns(self) -> pd.DataFrame:
        """An empty table. It lacks `given_patient` and `given_eye`, which only the rows decide."""
        nothing = Snapshot(self._store.backend.url)
        nothing.state = State()
        table = Catalogue(nothing, None, marks=False).table
        given = self._photos, self._unread, self._store.table(sections.TRUTH, ["columns"])
        for name in expand_columns([part for each in given for part in each["columns"].chunks]):
            if name not in ("patient", "eye", "laterality", "camera"):
                table[f"given_{name}" if name in RESULT_COLUMNS else name] = pd.array([], "str")
        no_ids = pa.chunked_array([], pa.string())
        return with_measures(table, measured_columns(self._store, self._run, no_ids))


def _live_photos(finder: Finder) -> pa.Table:
    """What `live_photos` gives, in half of the memory."""
    try:
        # Copied, since the buffers that Parquet fills are far larger than their values.
        parts = [
            pa.table({name: pa.concat_arrays(part[name].chunks) for name in part.column_names})
            for part in finder.scan(sections.PHOTOS, _NAMING)
        ]
    except Damaged:  # A writer has merged batches meanwhile.
        parts = []
    if not parts:
        return live_photos(finder.store, _NAMING)
    rows = pa.concat_tables(parts)
    if (np.diff(places := np.asarray(rows["place"])) < 0).any():
        rows = rows.take(np.argsort(places, kind="stable"))
    return without_replaced(last_of_each_key(rows))
