import os
import stat

import pytest

from exudask.atomic_files import atomic_file, remove_drafts, write_atomically
from exudask.exporting.outputs import output_folder
from tests.support import put


@pytest.fixture(autouse=True)
def permissive_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("parent", "folders", "files"),
    [(0o755, 0o700, 0o600), (0o777, 0o700, 0o600), (0o750, 0o750, 0o640), (0o770, 0o770, 0o660)],
)
def test_only_a_folder_that_was_shared_with_its_group_gives_access(
    tmp_path, parent, folders, files
):
    tmp_path.chmod(parent)
    write_atomically(tmp_path / "a/b/file", b"x")
    write_atomically(tmp_path / "tree", {"c/d/file": b"x", "file": b"x"})
    output_folder(tmp_path / "e/f", "masks")
    modes = {(path.is_dir(), mode(path)) for path in tmp_path.rglob("*")}
    assert modes == {(True, folders), (False, files)}


@pytest.mark.parametrize(("before", "after"), [(0o666, 0o660), (0o600, 0o600), (0o400, 0o400)])
def test_rewriting_never_widens_a_mode(tmp_path, before, after):
    tmp_path.chmod(0o770)
    put(tmp_path / "file", b"old").chmod(before)
    with atomic_file(tmp_path / "file") as draft:
        assert not mode(draft) & 0o007
        draft.write_bytes(b"new")
    assert (mode(tmp_path / "file"), (tmp_path / "file").read_bytes()) == (after, b"new")


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o770), (0o750, 0o750)])
def test_a_claimed_folder_is_closed_to_others(tmp_path, before, after):
    tmp_path.chmod(before)
    assert mode(output_folder(tmp_path, "masks")) == after


def test_only_a_files_own_drafts_are_removed(tmp_path):
    writers = [atomic_file(tmp_path / name) for name in ("a.csv", "b.csv")]
    drafts = [writer.__enter__() for writer in writers]
    remove_drafts(tmp_path / "a.csv")
    assert list(tmp_path.iterdir()) == drafts[1:]
