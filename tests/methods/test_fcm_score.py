"""How `fcm` judges a whole photograph, with a new model and with one of format 1."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import pytest

from exudask.methods.registry import load_method
from exudask.models.model import Model
from tests.methods.test_papers_methods import eye, result


def test_a_model_of_format_1_is_scored_by_its_map_alone():
    method = load_method(model=replace(load_method("fcm").model, parameters={}))
    reading = method.run(eye(method.side, 3)[0])
    assert (reading.exudates == result("fcm", 3).exudates).all()
    assert reading.evidence == pytest.approx(method.evidence(reading.exudates / 65535), abs=0.01)


def test_training_calibrates_the_score_that_the_bundled_model_has():
    cohort = SimpleNamespace(examples=[], calibrate=lambda model, held_out: held_out[0][0])
    fitted = load_method(model=Model("fcm")).fit(cohort)
    assert fitted.parameters == load_method("fcm").model.parameters != {}


@pytest.mark.parametrize("clusters", [0, 3])
def test_a_darker_and_sharper_camera_changes_no_decision(clusters):
    method = load_method("fcm")
    frame, calibration = eye(method.side, clusters)[0], method.model.calibration
    other = cv2.addWeighted(frame, 1.4, cv2.GaussianBlur(frame, (0, 0), 1.5), -0.7, 0)
    score = calibration.score(method.run(other).evidence)
    assert (score >= calibration.threshold) == bool(clusters)
