"""The cheapest store there is: labels alone. And ways to harm it, or to kill its writer."""

import contextlib
import itertools
import json
import shutil

import pytest

from exudask.store import lease, sections
from exudask.store.disk import Disk
from exudask.store.snapshot import Snapshot


def label(writer, name, value="yes"):
    return writer.write(sections.TRUTH, [{"photo_id": name, "label": value}])


def labels(store):
    table = (store if isinstance(store, Snapshot) else Snapshot.open(store)).table(sections.TRUTH)
    return dict(zip(table["photo_id"].to_pylist(), table["label"].to_pylist(), strict=True))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def records(store):
    return sorted(store.glob("log/*/zarr.json"))


def edit(file, change):
    document = json.loads(file.read_text())
    change(document["attributes"])
    file.write_text(json.dumps(document))


def flip(file, after):
    """Flip the lowest bit of the byte that follows `after`."""
    data = bytearray(file.read_bytes())
    data[data.index(after) + len(after)] ^= 1
    file.write_bytes(data)


def remove(*folders):
    for folder in folders:
        shutil.rmtree(folder)


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_after(changes):
    """Let so many changes reach the disk, and then none. Gives a list that holds any kill."""
    made, kills = itertools.count(), []

    def mortal(change):
        def call(*arguments, **options):
            if next(made) >= changes:
                kills.append(changes)
                raise Killed
            return change(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        patch.setattr(lease, "_started", lambda pid: -1)  # So its lease is a dead process's.
        for name in ("write", "remove", "remove_folder"):
            patch.setattr(Disk, name, mortal(getattr(Disk, name)))
        yield kills
