"""Users' ONNX graphs, and methods from their packages."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import exudask
from exudask.methods.registry import load_method
from exudask.retina.frame import frame_photo, in_field
from tests.support import archive, finish, masks_for, picture, put, rows, start

PACKAGE = Path(__file__).parents[1] / "plugins" / "bright"
# Logits that are high where a pixel is bright and yellow, as painted exudates are.
YELLOW = [0, 1020, -1530, -150]


def graph(path, *channels, sigmoid=True, shape=("n", 3, 512, 512), stride=1, **saving):
    """Each channel has a weight for each colour, and a bias."""
    table = np.float32(channels or [YELLOW])
    weights = {"w": table[:, :3, None, None], "b": table[:, 3]}
    nodes = [
        helper.make_node("Conv", ["rgb", "w", "b"], ["z"], strides=[stride] * 2),
        helper.make_node("Sigmoid" if sigmoid else "Identity", ["z"], ["out"]),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, each)]
        for name, each in (("rgb", shape), ("out", None))
    ]
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    built = helper.make_graph(nodes, "own", *ends, tensors)
    versions = {"opset_imports": [helper.make_opsetid("", 17)], "ir_version": 9}
    onnx.save(helper.make_model(built, **versions), path, **saving)
    return path


def maps(path, **settings):
    method = load_method(model=path, settings=settings)
    frame = frame_photo(picture(0)[0], method.side)[0]
    return {name: levels / 65535 for name, levels in method.run(frame).maps.items()}, frame


def test_a_graph_is_screened_kept_in_the_store_and_calibrated(tmp_path):
    saving = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    path, store = graph(tmp_path / "mine.onnx", **saving), tmp_path / "store"
    exudask.screen(archive(tmp_path / "photos", 2), store, model=path)
    path.unlink()
    (tmp_path / "weights").unlink()
    archive(tmp_path / "photos", 6)
    assert finish(start("screen", tmp_path / "photos", "-o", store))[0] == 0
    study = exudask.open(store)
    assert list(study.table["exudates_found"]) == [True, False] * 3
    assert list(study.masks.any(axis=(1, 2)).compute()) == [True, False] * 3
    exudask.ingest(None, store, masks=masks_for(tmp_path / "masks", 6))
    model = exudask.train(store, tmp_path / "calibrated.npz", calibrate_only=True)
    assert model.calibration.slope != 1
    assert exudask.detect(picture(0)[0], model=tmp_path / "calibrated.npz").exudates_found


@pytest.mark.parametrize("peak", [0.02, 0.49, 0.4999, 0.5001, 0.51, 1])
def test_one_pixel_of_mask_is_a_yes(peak, tmp_path):
    method = load_method(model=graph(tmp_path / "a.onnx"))
    score = method.model.calibration.score(method.evidence(np.float32([0.02, peak])))
    assert (score >= method.model.calibration.threshold) == (peak > 0.5)


def test_normalisation_logits_and_types_match_numpy(tmp_path):
    channels = np.array([[1, 0, 0, 0], [0, 2, 0, 1], [0, 0, -1, 0]])
    path = graph(tmp_path / "a.onnx", *channels, sigmoid=False, shape=(1, 3, "s", "s"))
    settings = {"side": 96, "mean": "0.4, 0.3,0.2", "std": [0.5], "logits": "true"}
    found, frame = maps(path, types="Hemorrhages,other,exudates", **settings)
    odds = np.exp((frame / 255 - (0.4, 0.3, 0.2)) / 0.5 @ channels[:, :3].T + channels[:, 3])
    assert list(found) == ["exudates", "haemorrhages"]
    for name, channel in (("haemorrhages", 0), ("exudates", 2)):
        expected = (odds / (1 + odds))[..., channel] * in_field(frame)
        np.testing.assert_allclose(found[name], expected, atol=1e-4)
    found, _ = maps(path, types=["background", "exudates", "other"], **settings)
    expected = odds[..., 1] / odds.sum(2) * in_field(frame)
    np.testing.assert_allclose(found["exudates"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("built", "settings", "message"),
    [
        ({"sigmoid": False}, {}, "logits=true"),
        ({"stride": 2}, {}, r"gave \(1, 1, 256, 256\)"),
        ({}, {"types": "exudates,haemorrhages"}, "name each of its channels"),
        ({}, {"types": "haemorrhages"}, "must name exudates"),
        ({}, {"side": 256}, "takes a side of 512"),
        ({}, {"std": "1,2"}, "1 or 3 numbers"),
        ({"shape": ("n", 3, "s", "s")}, {}, "--set side="),
        ({"shape": ("n", 512, 512, 3)}, {}, r"takes \(any, 512, 512, 3\)"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused(built, settings, message, tmp_path):
    path, photos = graph(tmp_path / "a.onnx", **built), archive(tmp_path / "photos", 1)
    with pytest.raises(exudask.UsageError, match=message):
        exudask.screen(photos, tmp_path / "store", model=path, settings=settings)


def test_a_file_that_is_no_graph(tmp_path):
    with pytest.raises(exudask.ExudaskError, match="not an ONNX graph"):
        load_method(model=put(tmp_path / "a.onnx", b"\xff" * 99))


@pytest.mark.filterwarnings("ignore")  # Of PyTorch's older exporter, which is far the quicker.
def test_a_network_from_segmentation_models_pytorch(tmp_path):
    smp = pytest.importorskip("segmentation_models_pytorch")
    import torch

    torch.manual_seed(0)
    small = {"encoder_depth": 3, "decoder_channels": (16, 8, 8), "encoder_weights": None}
    network = smp.Unet("resnet18", classes=2, **small).eval()
    torch.onnx.export(network, (torch.zeros(1, 3, 64, 64),), tmp_path / "unet.onnx", dynamo=False)
    found, frame = maps(tmp_path / "unet.onnx", logits=True, types="exudates,haemorrhages")
    with torch.no_grad():
        expected = network(torch.tensor(frame).permute(2, 0, 1)[None] / 255).sigmoid()[0].numpy()
    np.testing.assert_allclose(list(found.values()), expected * in_field(frame), atol=1e-4)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What installing the package leaves: its module, and metadata from its `pyproject.toml`."""
    import tomllib

    site = shutil.copytree(PACKAGE, tmp_path / "site")
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    [(group, points)] = project["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {place}" for name, place in points.items())]
    put(site / "bright-1.dist-info/METADATA", b"Name: bright\nVersion: 1\n")
    put(site / "bright-1.dist-info/entry_points.txt", "\n".join(lines).encode())
    monkeypatch.syspath_prepend(site)
    return site


def test_a_method_from_a_package_runs_on_workers(installed, tmp_path, monkeypatch):
    photos, store = archive(tmp_path / "photos", 2), tmp_path / "store"
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(installed), prepend=os.pathsep)
        exudask.screen(photos, store, method="bright", scheduler="local", workers=1)
    assert list(rows(store)["exudates_found"]) == [True, False]
    code, output = finish(start("screen", "-o", store))
    assert code == 1
    assert "No installed package has the method bright" in " ".join(output.split())


def test_an_entry_point_must_lead_to_its_method(installed):
    points = b"[exudask.methods]\ndim = bright:Bright\nlost = nowhere:Lost\n"
    put(installed / "bright-1.dist-info/entry_points.txt", points)
    for name, message in {"dim": "name = 'dim'", "lost": "nowhere", "x": "dim, lost"}.items():
        with pytest.raises(exudask.ExudaskError, match=message):
            load_method(name)


def test_a_graph_names_its_run_without_its_settings(tmp_path):
    path = graph(tmp_path / "mine.onnx", sigmoid=False, shape=("n", 3, "y", "x"))
    photos, store = archive(tmp_path / "photos", 1), tmp_path / "store"
    settings = {"logits": True, "side": 512}
    exudask.screen(photos, store, model=path, settings=settings)
    assert exudask.export(store, model=path, table=tmp_path / "t.csv").judged == 1
    exudask.screen(None, store, model=path, settings=settings | {"threshold": 0.9})
    with pytest.raises(exudask.UsageError, match="choose with --run"):
        exudask.export(store, model=path, table=tmp_path / "t.csv")
