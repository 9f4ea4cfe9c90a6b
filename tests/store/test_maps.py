import numpy as np
import pytest

from exudask.store.maps import pack_maps, unpack_field, unpack_map

LEVELS = np.arange(25, dtype=np.uint16).reshape(5, 5)


@pytest.mark.parametrize("field", [LEVELS < 0, LEVELS >= 0, LEVELS % 3 == 0, LEVELS % 3 == 1])
def test_a_field_comes_back_beside_the_maps(field):
    blob = pack_maps({"exudates": LEVELS}, field)
    assert np.array_equal(unpack_field(blob), field)
    assert np.array_equal(unpack_map(blob, "exudates"), LEVELS)


def test_maps_alone_have_no_field():
    assert unpack_field(pack_maps({"exudates": LEVELS})) is None
