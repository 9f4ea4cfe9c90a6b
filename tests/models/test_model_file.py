import io
import json
import pickle
import resource

import numpy as np
import pytest

import exudask
from exudask.methods.registry import load_method, method_names
from exudask.models import model as model_module
from exudask.models.model import Calibration, Model, bundled

MODEL = Model(
    "x", {"w": np.arange(6.0).reshape(2, 3)}, {"k": [1]}, calibrations={"A": Calibration(2, 1, 0.3)}
)


def test_a_model_comes_back_whole(tmp_path):
    MODEL.save(tmp_path / "my [1].model")
    loaded = Model.load(tmp_path / "my [1].model")
    assert (loaded.digest, loaded.calibrations) == (MODEL.digest, MODEL.calibrations)
    assert loaded.arrays["w"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert (
        Model("x", {"w": np.arange(6.0)}, {"k": [1]}, calibrations=MODEL.calibrations).digest
        != MODEL.digest
    )


def lone_array():
    np.save(buffer := io.BytesIO(), np.arange(4).reshape(2, 2))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data", [b"", b"text", MODEL.to_bytes()[:-40], pickle.dumps(MODEL), lone_array()], ids=range(5)
)
def test_anything_else_is_one_sentence(data):
    with pytest.raises(exudask.ExudaskError, match="damaged"):
        Model.from_bytes(data)


def test_a_newer_model_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_module, "FORMAT_VERSION", 3)
        newer = MODEL.to_bytes()
    with pytest.raises(exudask.ExudaskError, match="upgrade"):
        Model.from_bytes(newer)


OUR_METHODS = set(method_names()) - {"probe", "fourfold"}


def test_every_method_has_a_small_bundled_model_that_credits_idrid():
    models = [*(load_method(name).model for name in OUR_METHODS), bundled("landmarks")]
    assert len(models) == 8
    assert all("IDRiD" in model.credit and model.trained_on for model in models)
    assert sum(len(model.to_bytes()) for model in models) < 5_000_000


def test_no_bundled_model_has_seen_a_test_photograph(data):
    import hashlib

    holdout = [
        path for path in (data / "idrid/grading/images").iterdir() if int(path.stem[-3:]) % 4 == 0
    ]
    files = [
        *holdout,
        *(data / "idrid/segmentation/test/images").iterdir(),
        *(data / "hei-med/images").iterdir(),
        *(data / "rahim/images").iterdir(),
    ]
    unseen = {hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    for name in {*OUR_METHODS, "landmarks"}:
        assert not unseen & set(bundled(name).trained_on), name


def test_a_save_that_fails_keeps_the_older_model(tmp_path):
    Model("old").save(tmp_path / "m.npz")
    large = Model("new", {"noise": np.random.default_rng(0).random(10_000)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            large.save(tmp_path / "m.npz")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Model.load(tmp_path / "m.npz").method == "old"
    assert [file.name for file in tmp_path.iterdir()] == ["m.npz"]


@pytest.mark.parametrize(
    "change",
    [
        {"calibration": {"slope": float("nan")}},
        {"mask_threshold": "high"},
        {"trained_on": 3},
        {"lesion_types": ["drusen"]},
    ],
    ids=str,
)
def test_a_description_that_makes_no_sense_is_refused(change):
    description = json.dumps({"format": 2, "method": "x"} | change).encode()
    np.savez(file := io.BytesIO(), **{"model.json": np.frombuffer(description, np.uint8)})
    with pytest.raises(exudask.ExudaskError, match="damaged"):
        Model.from_bytes(file.getvalue())


def test_a_model_may_carry_a_threshold_among_its_settings():
    method = load_method(model=Model("fcm", settings={"threshold": 0.2}))
    method.check_settings()
    assert method.cut_offs.threshold == 0.2
