import re

import cv2
import numpy as np
import pytest

from exudask.rendering.eye_files import svg_path


def polygons(path):
    parts = re.findall(r"M([^z]+)z", path.replace("l", " "))
    return [np.array(part.split(), "f4").reshape(-1, 2).cumsum(0) for part in parts]


@pytest.mark.parametrize("seed", range(8))
def test_no_lesion_reaches_further_beyond_its_path_than_the_page_allows_for(seed):
    noise = np.random.default_rng(seed).normal(size=(48, 64))
    mask = cv2.GaussianBlur(noise, (0, 0), 0.3 + 0.3 * seed) > 0.6 / (1 + seed)
    borders = polygons(svg_path(mask))
    assert all(mask[round(y), round(x)] for border in borders for x, y in border)
    for y, x in np.argwhere(mask).tolist():
        depths = np.array([cv2.pointPolygonTest(border, (x, y), True) for border in borders])
        assert (depths > 0).sum() % 2 or np.abs(depths).min() <= 1.5
