"""What `fcm` and the pixel classifiers promise, on their bundled models."""

import subprocess
import sys
from functools import cache

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from exudask.errors import UsageError
from exudask.methods.registry import load_method
from exudask.retina.frame import frame_file, frame_photo, in_field
from exudask.retina.synthetic import DISC, synthetic_photo

NAMES = ["fcm", "fsvm", "svm", "logistic", "nearest"]
PUBLISHED_FCM = {
    "colours": "raw",
    "disc": "entropy",
    "vessels": "red",
    "relief": "intensity",
    "fill_plaques": False,
    "sample_step": 1,
}


@cache
def eye(side, clusters):
    rgb, truth = synthetic_photo(1, clusters)
    frame, transform = frame_photo(rgb, side)
    return frame, transform.mask_to_frame(truth) >= 0.5, transform


@cache
def result(name, clusters):
    method = load_method(name)
    return method.run(eye(method.side, clusters)[0])


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


@pytest.mark.parametrize("name", NAMES)
def test_finds_painted_exudates_and_little_else(name):
    method = load_method(name)
    frame, truth, transform = eye(method.side, 3)
    sick, healthy = result(name, 3).exudates, result(name, 0).exudates
    level, calibration = method.model.mask_threshold * 65535, method.model.calibration
    assert (sick >= level)[truth].mean() > 0.8
    # Chance is about 0.001.
    precision = average_precision_score(truth[sick > 0], sick[sick > 0])
    assert precision > (0.25 if name == "nearest" else 0.5)
    # The linear model also takes the gaps between this retina's vessels for exudate.
    assert (healthy >= level).mean() < (0.01 if name == "logistic" else 0.003)
    strong, weak = (calibration.score(result(name, clusters).evidence) for clusters in (3, 0))
    assert strong > calibration.threshold > weak
    x, y = map(round, transform.point_to_frame(*DISC))
    assert not sick[~in_field(frame)].any() and not sick[y - 20 : y + 20, x - 20 : x + 20].any()


@pytest.mark.parametrize("name", ["fcm", "fsvm", "nearest"])
def test_a_stack_equals_its_photographs_one_by_one(name):
    method = load_method(name)
    frames = da.from_array(np.stack([eye(method.side, n)[0] for n in (3, 0)]), chunks=-1)
    lazy = method.predict(frames).probability
    assert (lazy.dtype, lazy.chunks) == (np.float32, frames.chunks[:3])
    for together, clusters in zip(lazy.compute(), (3, 0), strict=True):
        np.testing.assert_array_equal(method.quantise(together), result(name, clusters).exudates)


@pytest.mark.parametrize(
    ("name", "settings"), [("fcm", {}), ("fcm", PUBLISHED_FCM), ("fsvm", {}), ("nearest", {})]
)
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_has_no_exudates(name, settings, level):
    method = load_method(name, settings=settings)
    levels = method.run(np.full((method.side, method.side, 3), level, np.uint8)).exudates
    assert levels.max() < method.model.mask_threshold * 65535


def test_the_coarse_result_holds_the_fine_one_and_has_its_score():
    method = load_method("fcm", settings={"stage": "coarse"})
    reading = method.run(eye(method.side, 3)[0])
    coarse, evidence = reading.exudates, reading.evidence
    fine, fine_evidence = result("fcm", 3).exudates, result("fcm", 3).evidence
    assert coarse[fine > 0].all() and (coarse > 0).sum() > 2 * (fine > 32767).sum()
    assert evidence == pytest.approx(fine_evidence, abs=0.05)


def test_the_published_form_of_fcm_finds_painted_exudates():
    method = load_method("fcm", settings=PUBLISHED_FCM)
    frame, truth, _ = eye(method.side, 3)
    found = method.run(frame).exudates > 32767
    assert found[truth].mean() > 0.5 and found.mean() < 0.005


def test_stages_end_in_the_methods_own_result():
    fcm, fsvm = load_method("fcm"), load_method("fsvm")
    features, segmentation = fcm.stages(eye(fcm.side, 3)[0])
    assert np.unique(segmentation.clusters[features.searched]).tolist() == list(range(8))
    assert not (features.kept_edges & features.disc).any()
    np.testing.assert_array_equal(fcm.quantise(segmentation.probability), result("fcm", 3).exudates)
    stages = fsvm.stages(eye(fsvm.side, 3)[0])
    assert len(stages.planes) == len(fsvm.settings.names) and 0 < stages.passed.mean() < 0.3
    np.testing.assert_array_equal(fsvm.quantise(stages.probability), result("fsvm", 3).exudates)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("fcm", "m", 1),
        ("fcm", "clusters", 1),
        ("fcm", "tol", "nan"),
        ("fcm", "sample_step", 0),
        ("fsvm", "gamma", 0),
        ("svm", "samples", 5),
        ("nearest", "neighbours", 0),
    ],
)
def test_a_senseless_setting_is_named(name, setting, value):
    with pytest.raises(UsageError, match=f" {setting} "):
        load_method(name, settings={setting: value})


def test_a_model_is_not_run_on_other_features_than_its_own():
    method = load_method("logistic", settings={"colours": "raw"})
    with pytest.raises(UsageError, match="fitted with colours=flattened"):
        method.run(eye(method.side, 0)[0])


def test_screening_does_not_import_scikit_learn():
    script = (
        "import sys; from exudask.methods.registry import load_method;"
        f"[load_method(name) for name in {NAMES}]; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["fcm", "fsvm"])
def test_a_large_real_plaque_is_found_whole(name, data):
    method, folder = load_method(name), data / "idrid/segmentation/train"
    frame, transform = frame_file((folder / "images/IDRiD_13.jpg").read_bytes(), method.side)
    truth = transform.mask_to_frame(np.asarray(Image.open(folder / "exudates/IDRiD_13_EX.tif")) > 0)
    found = method.run(frame).exudates >= method.model.mask_threshold * 65535
    assert dice(found, truth >= 0.5) > 0.6
