import math
from collections import Counter

import numpy as np
import pytest

from exudask.retina.frame import Transform
from exudask.retina.subfields import SUBFIELDS, Grid


def named(x, y, fovea, scale, disc_on_right):
    """By the clock face, a pixel at a time."""
    distance = math.dist((x, y), fovea) * scale
    if distance <= 0.5 or distance > 3:
        return "centre" if distance <= 0.5 else None
    bearing = math.degrees(math.atan2(x - fovea[0], fovea[1] - y))
    right, left = ("nasal", "temporal") if disc_on_right else ("temporal", "nasal")
    quadrant = ("superior", right, "inferior", left)[int((bearing + 45) % 360 // 90)]
    return f"{'inner' if distance <= 1.5 else 'outer'}_{quadrant}"


@pytest.mark.parametrize("seed", range(6))
def test_counts_equal_those_made_a_pixel_at_a_time(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((150, 210)) < 0.2
    place = tuple(rng.uniform(30, 130, 2)), rng.uniform(0.03, 0.08), bool(seed % 2)
    expected = Counter(named(x, y, *place) for y, x in np.argwhere(mask))
    assert Grid(*place).count(mask).tolist() == [expected[name] for name in SUBFIELDS]


def test_a_full_mask_gives_the_areas_of_the_published_grid():
    areas = Grid((350.3, 349.6), 0.01, True).count(np.ones((700, 700), bool)) * 0.01**2
    assert areas == pytest.approx([0.785, *[1.571] * 4, *[5.301] * 4], rel=0.003)


def test_a_subfield_is_in_view_only_if_all_of_it_is():
    field, transform = np.ones((100, 100), bool), Transform(100, 1000, 1000, 0, 0, 10, 10)

    def hidden(fovea, disc_on_right=True):
        seen = Grid(fovea, 0.01, disc_on_right).in_view(field, transform)
        return set(np.array(SUBFIELDS)[~seen])

    assert hidden((310, 500)) == set()
    assert hidden((290, 500)) == {"outer_temporal"}
    assert hidden((290, 500), disc_on_right=False) == {"outer_nasal"}
    assert hidden((-900, 500)) == set(SUBFIELDS)
    field[:22] = False
    assert hidden((500, 500)) == {"outer_superior"}
