import errno
import os
import runpy

import numba
import pytest

SOURCE = """
from exudask.features.jit import kernel

@kernel()
def inner(x):
    return x + {}

@kernel()
def outer(x):
    return 2 * inner(x)
"""


@pytest.mark.parametrize("no_room_for", [".nbi", ".nbc"])
def test_a_full_cache_disk_stops_nothing_and_brings_back_no_old_code(
    tmp_path, monkeypatch, no_room_for
):
    def outer_of_one():
        return runpy.run_path(str(source), run_name=__name__)["outer"](1)

    def replace(old, new, replace=os.replace):
        if new.endswith(no_room_for):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(old, new)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "kernels.py"
    source.write_text(SOURCE.format(1))
    assert outer_of_one() == 4
    assert list(tmp_path.rglob("*.nbc"))
    source.write_text(SOURCE.format(10))
    with monkeypatch.context() as full:
        full.setattr(os, "replace", replace)
        assert outer_of_one() == 22
    assert outer_of_one() == 22
