"""The pixel classifiers' short cuts, each beside the long way, and their evidence."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from benchmarks import other_cameras
from exudask.methods.pixels import texture_features
from exudask.methods.pixels.cascade import classify
from exudask.methods.pixels.evidence import WEIGHTS, spot_evidence, weighed
from exudask.methods.pixels.rounding import rounded_levels
from exudask.methods.pixels.tiles import whole
from exudask.methods.registry import load_method
from exudask.retina.frame import in_field
from exudask.retina.lesions import LEVELS
from exudask.store.maps import pack_maps
from tests.methods.test_papers_methods import eye

NAMES = ["fsvm", "svm", "logistic", "nearest"]


@cache
def probability(clusters):
    return load_method("fsvm").probability(eye(1280, clusters)[0])


def of_format_1(name):
    model = load_method(name).model
    return load_method(name, replace(model, parameters={"clutter_weight": 0.75}))


def precision(values):
    return average_precision_score(eye(1280, 3)[1][::3].ravel(), values[::3].ravel())


def test_tiles_have_the_features_of_the_whole_frame(monkeypatch):
    method, frame = load_method("logistic"), eye(451, 3)[0]
    tiled, searched = method.frame_planes(frame)
    monkeypatch.setattr(texture_features, "windows_over", lambda searched: [whole(searched)])
    at_once = method.frame_planes(frame)[0]
    np.testing.assert_allclose(tiled[:, searched], at_once[:, searched], atol=1e-5)


def test_the_lattice_outlines_as_well_as_every_pixel():
    every = of_format_1("fsvm").probability(eye(1280, 3)[0])
    assert precision(probability(3)) > precision(every) - 0.02


def test_the_learners_work_is_bounded_however_many_pixels_pass():
    method, judged = load_method("fsvm"), []
    counting = SimpleNamespace(margins=lambda _, samples: judged.append(len(samples)) or 0)
    arrays = {**method.model.arrays, "gate": -np.inf}
    classify(arrays, counting, method.features(eye(451, 0)[0]), 5000)
    assert sum(judged) == 5000


def test_a_rounded_map_is_small_and_keeps_its_outlines():
    exact = probability(3)
    levels = rounded_levels(exact, 1e-4)
    unrounded = np.rint(exact * LEVELS).astype(np.uint16)
    assert len(pack_maps({"exudates": levels})) < len(pack_maps({"exudates": unrounded})) / 5
    np.testing.assert_allclose(levels[exact > 0.05] / LEVELS, exact[exact > 0.05], rtol=0.01)
    assert levels[exact <= 0.05].max() < 0.054 * LEVELS and not levels[exact == 0].any()
    assert precision(levels) > precision(exact) - 0.005


def test_a_faint_map_keeps_its_strongest_pixel():
    faint = np.zeros((50, 50), np.float32)
    faint[20:30, 20:30], faint[23, 24] = 0.001, 0.01
    assert np.argwhere(rounded_levels(faint, 1e-4) > 0.008 * LEVELS).tolist() == [[23, 24]]


@pytest.mark.parametrize("seed", range(3))
def test_another_camera_neither_flags_a_healthy_eye_nor_clears_a_sick_one(seed, monkeypatch):
    # The camera alone: painted drusen, sheen and dust can flag an eye, which is a known failure.
    monkeypatch.setattr(other_cameras, "_with_lookalikes", lambda frame, rng: frame)
    method = load_method("logistic")
    frames = (other_cameras.imitate(eye(1280, n)[0], np.random.default_rng(seed)) for n in (3, 0))
    sick, healthy = (method.model.calibration.score(method.run(f).evidence) for f in frames)
    assert sick > method.model.calibration.threshold > healthy


def test_spots_count_alike_at_any_exposure_and_frame_size():
    frame = eye(1280, 3)[0]
    others = np.ceil(frame * 0.6).astype(np.uint8), cv2.resize(frame, (768, 768))
    usual, *changed = (spot_evidence(each, in_field(each)) for each in (frame, *others))
    assert changed == pytest.approx([usual] * 2, abs=0.2)


def test_a_map_that_is_sure_flags_an_eye_without_any_company():
    healthy = spot_evidence(eye(1280, 0)[0], probability(0) > 0)
    calibration = load_method("fsvm").model.calibration
    doubtful, sure = (calibration.score(weighed(WEIGHTS, odds, healthy)) for odds in (1, 5))
    assert sure > calibration.threshold > doubtful


def test_a_peak_counts_for_less_in_a_cluttered_map():
    method, peak = load_method("fsvm"), np.full(300, 0.9)
    quiet, cluttered = (np.append(peak, np.full(count, 0.02)) for count in (9_900, 159_900))
    assert method.evidence(quiet) == pytest.approx(np.log(9))
    assert method.evidence(cluttered) == pytest.approx(np.log(9 / 8))
    assert method.evidence(np.append(quiet, np.full(100_000, 0.9))) == pytest.approx(np.log(9))


def test_a_model_of_format_1_keeps_the_evidence_of_its_map():
    method, frame = of_format_1("logistic"), eye(1280, 3)[0]
    assert method.run(frame).evidence == method.evidence(method.probability(frame))


def test_only_a_nearest_model_of_format_1_clears_no_eye():
    assert [name for name in NAMES if not of_format_1(name).clears] == ["nearest"]
    assert all(load_method(name).clears for name in NAMES)
