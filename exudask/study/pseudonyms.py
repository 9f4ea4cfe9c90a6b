"""A store that was once given `--id-column` never shows a file's name again."""

import pyarrow as pa
import pyarrow.compute as pc

from exudask.store import sections
from exudask.store.snapshot import Snapshot
from exudask.study.photographs import file_ids

ID_COLUMN = "id_column"
#: Stands for a file that has neither a pseudonym nor, yet, an id.
UNNAMED = "unnamed"


def stored_id_column(store: Snapshot) -> str | None:
    settings = store.table(sections.SETTINGS).to_pylist()
    return next((row["value"] for row in settings if row["name"] == ID_COLUMN), None)


def is_pseudonymised(store: Snapshot, *loaded: pa.Table) -> bool:
    """`loaded` spares reading the queue, the photographs and the sightings again."""
    # Format 1 kept the pseudonyms, and not their column's name.
    named = (sections.QUEUE, sections.PHOTOS, sections.SIGHTINGS)
    return stored_id_column(store) is not None or any(
        pc.any(pc.not_equal(table["pseudonym"], "")).as_py()
        for table in loaded or (store.all_rows(section, ["pseudonym"]) for section in named)
    )


def with_stand_ins(files: pa.Table) -> pa.Table:
    """Photographs or queued files, each with a pseudonym: its file's id, if it was given none."""
    stand_ins = file_ids(files) if "photo_id" in files.column_names else UNNAMED
    given = pc.fill_null(files["pseudonym"], "")
    shown = pc.if_else(pc.equal(given, ""), stand_ins, given)
    return files.set_column(files.column_names.index("pseudonym"), "pseudonym", shown)
