"""The method on generated photographs: its stages, its features and its bundled model."""

from functools import cache

import cv2
import dask.array as da
import numpy as np
import pytest

import exudask
from exudask.errors import UsageError
from exudask.methods.registry import load_method
from exudask.methods.whole_photo import published
from exudask.methods.whole_photo.classifier import Classifier
from exudask.methods.whole_photo.feature_sets import in_set, photo_features
from exudask.methods.whole_photo.stages import SIDE, stages
from exudask.retina.frame import frame_photo, in_field
from exudask.retina.spots import find_spots
from exudask.retina.synthetic import DISC, synthetic_photo


@cache
def eye(clusters):
    rgb, mask = synthetic_photo(1, clusters)
    frame, transform = frame_photo(rgb, SIDE)
    return frame, transform.mask_to_frame(mask) >= 0.5, transform


@cache
def described(clusters):
    return load_method("multimodel").describe(eye(clusters)[0])


@cache
def staged(clusters):
    return load_method("multimodel").stages(eye(clusters)[0])


def test_the_published_features_are_the_papers_102():
    families = [name.split("_")[0] for name in published.NAMES]
    counts = {"candidates": 27, "cooccurrence": 12, "runs": 5, "bispectrum": 50, "fractal": 8}
    assert {family: families.count(family) for family in families} == counts
    names = load_method("multimodel").feature_names
    assert names[:102] == published.NAMES
    assert len(set(names)) == len(described(3)) == 122


def test_candidates_cover_the_exudates_and_spare_the_disc():
    frame, truth, transform = eye(3)
    found = staged(3)
    mask = found.probability >= 0.5
    assert 2 * (mask & truth).sum() / (mask.sum() + truth.sum()) > 0.7
    assert found.probability[found.candidates > 0].min() > load_method("multimodel").floor
    assert set(np.unique(found.candidates)) == {0, 1, 2, 3}
    x, y = np.rint(transform.point_to_frame(*DISC)).astype(int)
    assert not found.candidates[y - 60 : y + 60, x - 60 : x + 60].any()
    assert not found.probability[~in_field(frame)].any()


def test_the_papers_outline_is_otsus_candidates_and_changes_no_score():
    usual, papers = (
        load_method("multimodel", settings={"outline": o}) for o in ("texture", "otsu")
    )
    reading = papers.run(eye(3)[0])
    levels, evidence = reading.exudates, reading.evidence
    assert ((levels > 2**15) == (staged(3).candidates >= 2)).all()
    assert evidence == usual.run(eye(3)[0]).evidence


def test_candidate_features_describe_the_candidates():
    named = dict(zip(published.NAMES, described(3), strict=False))
    for level, threshold in enumerate(["low", "otsu", "high"]):
        mask = (staged(3).candidates > level).view(np.uint8)
        areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
        assert named[f"candidates_{threshold}_any"] == 1
        assert named[f"candidates_{threshold}_area_min"] == areas.min()
        assert named[f"candidates_{threshold}_area_max"] == areas.max()


def test_the_strongest_spots_are_exudates():
    found = staged(3)
    peaks, _ = find_spots(found.green, found.field, found.searched, found.vessels)
    strongest = peaks.strength.argsort()[-10:]
    assert eye(3)[1][peaks.y[strongest], peaks.x[strongest]].all()


def test_a_stack_equals_its_photographs_one_by_one():
    stack = da.from_array(np.stack([eye(3)[0], eye(0)[0]]), chunks=(2, -1, -1, -1))
    lazy = stages(stack)
    maps, features = da.compute(lazy.probability, photo_features(lazy), scheduler="synchronous")
    for index, clusters in enumerate([3, 0]):
        assert (maps[index] == staged(clusters).probability).all()
        assert features[index] == pytest.approx(described(clusters))


def test_what_lies_outside_the_field_moves_no_published_feature():
    found = staged(3)
    enhanced = np.where(found.field, found.enhanced, np.uint8(200))
    values = published.published_features(
        enhanced, found.field, found.candidates, found.vessels | ~found.field
    )
    assert values == pytest.approx(described(3)[:102])


def test_more_surround_leaves_the_texture_as_it_was():
    """The same even texture, in a whole field and in one with its top and bottom cut off."""
    noise = np.random.default_rng(0).normal(0, 20, (SIDE, SIDE))
    green = cv2.convertScaleAbs(100 + cv2.GaussianBlur(noise, (0, 0), 1.5))
    y, x = np.indices(green.shape) - SIDE // 2
    method, named = load_method("multimodel"), []
    for field in (np.hypot(x, y) < 635, (np.hypot(x, y) < 635) & (abs(y) < 350)):
        values = method.describe(cv2.merge([green * field] * 3))
        named.append(dict(zip(method.feature_names, values, strict=True)))
    for name in published.NAMES:
        if name.startswith(("cooccurrence", "runs", "fractal_fourier", "fractal_alpha")):
            assert named[1][name] == pytest.approx(named[0][name], rel=0.05), name


def test_exposure_moves_the_spots_far_less_than_exudates_do():
    frame = eye(3)[0]
    darker = load_method("multimodel").describe(cv2.convertScaleAbs(frame, alpha=0.6))
    sick, well, dark = in_set(np.array([described(3), described(0), darker]), "spots")
    assert (np.abs(sick - dark) < (sick - well) / 5).all()


@pytest.mark.parametrize("field", ["none", "speck", "flat"])
def test_a_featureless_frame_has_finite_features_and_no_candidates(field):
    frame = np.zeros((SIDE, SIDE, 3), np.uint8)
    frame[: {"none": 0, "speck": 40, "flat": SIDE}[field], : 40 if field == "speck" else SIDE] = 90
    method = load_method("multimodel")
    with np.errstate(divide="raise", invalid="raise"):
        assert np.isfinite(method.describe(frame)).all()
    reading = method.run(frame)
    levels, evidence = reading.exudates, reading.evidence
    assert not levels.any()
    assert evidence < 0


def test_the_bundled_model_tells_the_eyes_apart_and_empties_a_negative_mask():
    sick, well = (exudask.detect(synthetic_photo(1, n)[0], method="multimodel") for n in (3, 0))
    assert sick.exudates_found
    assert sick.mask.any()
    assert well.exudates_found is False
    assert not well.mask.any()


def test_evidence_is_the_classifiers_log_odds():
    method = load_method("multimodel")
    expected = Classifier(**method.model.arrays).log_odds(in_set(described(3)[None], "company"))
    assert method.run(eye(3)[0]).evidence == pytest.approx(expected[0])


def test_the_bundled_model_never_scores_stronger_spots_lower():
    classifier = Classifier(**load_method("multimodel").model.arrays)
    low, high = classifier.limits
    odds = classifier.log_odds(low + np.linspace(-1, 3, 200)[:, None] * (high - low))
    assert (np.diff(odds) >= -1e-12).all()
    assert odds[0] < -2 < 2 < odds[-1]


def test_a_setting_that_needs_another_model_is_refused():
    method = load_method("multimodel", settings={"features": "published"})
    with pytest.raises(UsageError, match="train another to use features=published"):
        method.run(eye(3)[0])


@pytest.mark.parametrize("setting", [{"splits": 0}, {"groups": -1}, {"weight_decay": "nan"}])
def test_senseless_settings_are_refused(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        load_method("multimodel", settings=setting)
