"""An eye is never cleared while something covers its macula."""

import cv2
import numpy as np
import pytest

from benchmarks.damage import glare, shadow, smear
from exudask.retina.frame import frame_photo
from exudask.retina.landmarks import Landmarks, find_landmarks
from exudask.retina.quality import GOOD_ENOUGH, measure_quality
from exudask.retina.synthetic import DISC, FOVEA
from tests.inputs.forms import jpeg
from tests.retina.judged import judged
from tests.support import picture

RGB = picture(1, 0)[0]
CENTRE, DIAMETER = np.divide(FOVEA, 2), 98
COVERS = [glare, shadow, smear]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("cover", COVERS)
def test_a_patch_of_any_size_and_softness_is_named(cover, seed):
    rng = np.random.default_rng(seed)
    size = DIAMETER * (1.1, 1.5, 2, 2.5, 3, 3.5)[seed]
    centre = CENTRE + rng.uniform(-0.3, 0.3, 2) * size
    found = judged(jpeg(cover(RGB, centre, size, rng.uniform(0.03, 0.5), rng.uniform(0.65, 1))))
    assert found.score < GOOD_ENOUGH and found.usable
    assert cover.__name__ in found.flaw


@pytest.mark.parametrize("cover", COVERS)
def test_a_patch_away_from_the_macula_does_not_count(cover):
    assert judged(cover(RGB, (540, 560), 1.3 * DIAMETER, 0.3, 0.8)).score > GOOD_ENOUGH


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("cover", COVERS)
def test_without_a_fovea_the_disc_tells_where_to_look(cover, step):
    clean, transform = frame_photo(RGB[:, ::step].copy(), 640)
    covered = frame_photo(cover(RGB, CENTRE, 1.6 * DIAMETER, 0.2, 0.9)[:, ::step].copy(), 640)[0]
    found = find_landmarks(clean)
    disc_alone = Landmarks(found.disc, found.disc_diameter, None)
    assert measure_quality(clean, transform, disc_alone).score > GOOD_ENOUGH
    assert cover.__name__ in measure_quality(covered, transform, disc_alone).flaw
    assert measure_quality(covered, transform, disc_alone).score < GOOD_ENOUGH


def test_a_deeper_shadow_scores_lower():
    scores = [judged(shadow(RGB, CENTRE, 200, 0.5, depth)).score for depth in (0.15, 0.35, 0.7)]
    assert scores[0] > scores[1] > scores[2] and scores[0] > GOOD_ENOUGH


def test_a_clean_view_without_the_macula_is_gradable():
    rgb = picture(1, 0)[0]
    circle = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), (DISC[0] // 2, DISC[1] // 2), 190, 1, -1)
    frame, transform = frame_photo(cv2.copyTo(rgb, circle), 640)
    landmarks = find_landmarks(frame)
    assert landmarks.disc and landmarks.fovea is None
    assert measure_quality(frame, transform, landmarks).score > GOOD_ENOUGH
