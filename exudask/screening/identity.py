"""Which photograph a file is. `docs/screening.md` states the rules."""

import hashlib
import json

import numpy as np

from exudask.inputs.found import Found
from exudask.store.batch import Row, now
from exudask.study.photographs import ID_LENGTH

_COMPARED_AT_ONCE = 2**22


def photo_id(source: str, sha256: str, page: int = 0) -> str:
    return page_id(hashlib.sha256(f"{source}\0{sha256}".encode()).hexdigest()[:ID_LENGTH], page)


def page_id(file_id: str, page: int) -> str:
    return f"{file_id}-{page + 1}" if page else file_id


def queue_row(found: Found) -> Row:
    """A listed file. Its key is a hash of its location, its size, and when it last changed."""
    place = f"{found.uri}\0{found.size}\0{found.stamp}".encode()
    return {
        "key": int.from_bytes(hashlib.blake2b(place, digest_size=8).digest(), signed=True),
        "uri": found.uri,
        "columns": json.dumps(dict(found.columns), sort_keys=True) if found.columns else "",
        "pseudonym": found.pseudonym,
        "patient": found.patient,
        "eye": found.eye,
        "taken_at": found.taken_at,
        "source": found.source,
        "size": found.size,
        "modified": found.modified,
        "root": found.root,
        "problem": found.problem,
        "followers": found.followers,
    }


def photo_row(file: Row, sha256: str, page: int = 0) -> Row:
    identity = {"photo_id": photo_id(file["source"], sha256, page), "sha256": sha256}
    return file | identity | {"page": page, "error": "", "ingested_at": now()}


def has_failed(photo: Row) -> bool:
    """Whether the whole file was unreadable, so that nothing but its row was stored."""
    return bool(photo["error"]) and photo["length"] is None


def was_read(failure: Row) -> bool:
    """Whether a failed file's bytes were seen. If not, its id is a hash of its name alone."""
    return failure["photo_id"] not in (photo_id(failure[name], "") for name in ("source", "uri"))


def is_part_of(part: bytes, whole: bytes) -> bool:
    """Whether `part` is a copy of `whole` that was caught early: short, or with zeroed gaps."""
    if len(part) > len(whole):
        return False
    early, late = np.frombuffer(part, np.uint8), np.frombuffer(whole, np.uint8, len(part))
    spans = (slice(at, at + _COMPARED_AT_ONCE) for at in range(0, len(part), _COMPARED_AT_ONCE))
    return not any(early[span][early[span] != late[span]].any() for span in spans)
