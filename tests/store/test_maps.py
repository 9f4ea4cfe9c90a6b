import numpy as np
import pytest

import exudask
from exudask.retina.frame import in_field
from exudask.store.maps import pack_maps, unpack_field, unpack_map
from exudask.study.items import frame_of
from tests.support import archive, screen

LEVELS = np.arange(25, dtype=np.uint16).reshape(5, 5)


@pytest.mark.parametrize("field", [LEVELS < 0, LEVELS >= 0, LEVELS % 3 == 0, LEVELS % 3 == 1])
def test_a_field_comes_back_beside_the_maps(field):
    blob = pack_maps({"exudates": LEVELS}, field)
    assert np.array_equal(unpack_field(blob), field)
    assert np.array_equal(unpack_map(blob, "exudates"), LEVELS)


def test_maps_alone_have_no_field():
    assert unpack_field(pack_maps({"exudates": LEVELS})) is None


def test_a_stored_field_is_its_frames_and_outlives_a_rewrite(tmp_path):
    screen(archive(tmp_path / "in", 6), tmp_path / "s", workers=1)
    before = exudask.open(tmp_path / "s").catalogue.results["batch"].to_pylist()
    shared = next(row for row, batch in enumerate(before) if before.count(batch) > 1)
    exudask.forget(tmp_path / "s", {"source": f"in/{shared:03d}.jpg"})
    catalogue = exudask.open(tmp_path / "s").catalogue
    items = [
        item for item in catalogue.items(catalogue.table) if item.result["batch"] not in before
    ]
    assert items
    for item in items:
        field = unpack_field(catalogue.store.blob(item.result))
        assert np.array_equal(field, in_field(frame_of(catalogue.store, item, len(field))[0]))
