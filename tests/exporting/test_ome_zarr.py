import json

import cv2
import numpy as np
import pytest
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from ome_zarr_models.v05.image import Image

import exudask
from exudask.exporting.ome import ome_zarr_files
from exudask.rendering.pictures import encode
from tests.support import jpeg, masks_for, picture, put, screen


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    root = tmp_path_factory.mktemp("clinic")
    put(root / "SECRET/000.jpg", jpeg(0))
    put(
        root / "SECRET/wide.jpg", encode(np.pad(picture(2)[0], ((0, 0), (50, 151), (0, 0))), ".jpg")
    )
    put(root / "p.csv", b"path,code\nSECRET/000.jpg,outlined.jpg\nSECRET/wide.jpg,wide.jpg\n")
    screen(root / "p.csv", root / "s", id_column="code")
    exudask.ingest(None, root / "s", masks=masks_for(root / "masks", 1))
    return root / "s"


@pytest.fixture(scope="module")
def exported(clinic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ome")
    exudask.export(clinic, ome_zarr=folder)
    return folder


def read(path):
    """The levels of the image, under "", and of each label, as the ome-zarr reader finds them."""
    image, *labels = (node for node in Reader(parse_url(path))() if node.data)
    nodes = {"": image} | {node.zarr.basename(): node for node in labels}
    return {name: [np.asarray(level) for level in node.data] for name, node in nodes.items()}


def test_the_reader_gets_the_photograph_and_its_labels_back(clinic, exported):
    study = exudask.open(clinic)
    assert {path.name for path in exported.glob("*.ome.zarr")} == {
        f"{source}.ome.zarr" for source in study.judged["source"]
    }
    for source, labels in (("outlined.jpg", {"exudates", "truth"}), ("wide.jpg", {"exudates"})):
        layers = read(exported / f"{source}.ome.zarr")
        assert layers.keys() - {""} == labels
        assert np.array_equal(np.moveaxis(layers[""][0], 0, 2), study.photo(source))
        assert np.array_equal(layers["exudates"][0][0], study.mask(source))
        assert layers["exudates"][0].any()
        if "truth" in labels:
            assert np.array_equal(layers["truth"][0][0], study.truth(source))


def test_the_metadata_follows_the_specification(exported):
    image = Image.from_zarr(zarr.open_group(exported / "outlined.jpg.ome.zarr", mode="r"))
    assert image.labels.attributes.ome.labels == ["exudates", "truth"]
    described = [json.loads(file.read_text()) for file in exported.rglob("zarr.json")]
    assert "SECRET" not in str(described)


def test_levels_of_an_odd_size_stay_aligned_and_keep_a_single_pixel(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (1101, 1303, 3), np.uint8)
    mask = np.zeros(rgb.shape[:2], bool)
    mask[777, 1201] = True
    for name, content in ome_zarr_files("odd", rgb, {"speck": (mask, (0, 0, 255))}).items():
        put(tmp_path / name, content)
    layers = read(tmp_path)
    assert [level.shape for level in layers[""]] == [(3, 1101, 1303), (3, 550, 651), (3, 275, 325)]
    for number, level in enumerate(layers["speck"]):
        assert np.argwhere(level[0]).tolist() == [[777 >> number, 1201 >> number]]
    means = rgb[:1100, :1300].reshape(275, 4, 325, 4, 3).mean((1, 3))
    assert cv2.norm(np.moveaxis(layers[""][2], 0, 2) - means, cv2.NORM_INF) <= 1
