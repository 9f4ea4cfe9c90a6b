"""One file that was given as input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from exudask.inputs.locations import Facts, to_source, to_uri


@dataclass(slots=True)  # Frozen ones are five times as slow to make.
class Found:
    """A file to screen. One that cannot be read has size -1, and the reason in `problem`.

    `stamp` changes when the file does, and `modified` is in epoch seconds, or 0. `root` is the uri
    of the folder that was given, or that holds the file or table that was given.
    """

    uri: str
    source: str
    size: int
    stamp: str
    modified: float
    root: str
    columns: Mapping[str, str] = field(default_factory=dict)
    pseudonym: str = ""
    problem: str = ""
    patient: str = ""
    #: "L", "R", or empty where unknown.
    eye: str = ""
    taken_at: datetime | None = None
    #: How many of the next images share its chunks of a zarr array, and so belong in its batch.
    followers: int = 0


def found(address: str, source: str, root: str, facts: Facts | str) -> Found:
    """`facts` is either what is known of the file, or why nothing is."""
    uri, source = to_uri(address), to_source(source) or "unnamed"
    if isinstance(facts, Facts) and facts.kind == "file":
        return Found(uri, source, facts.size, facts.stamp, facts.modified, to_uri(root))
    problem = facts if isinstance(facts, str) else "it is a folder or a device, not a file"
    return Found(uri, source, -1, "", 0.0, to_uri(root), problem=problem)
