from collections import Counter

import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.storage import LocalStore

import exudask
from exudask.exporting.ome import ome_zarr_files
from exudask.inputs import zarr_pixels
from exudask.inputs.discovery import discover
from exudask.inputs.photos import decode
from exudask.inputs.zarr_pixels import Originals
from exudask.rendering.pictures import encode
from tests.support import SIDE, picture, put, rows, screen


def eyes(count):
    return np.stack([picture(seed, 0 if seed % 2 else 3)[0] for seed in range(count)])


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 20, 30, 3), np.uint8)


def listed(*paths):
    """The pixels that a job would get, by source."""
    files = list(discover(list(map(str, paths))))
    originals = Originals(file.uri for file in files)
    return {file.source: decode(originals.read(file.uri)).rgb for file in files}


def named(photos, names):
    return xr.Dataset({"rgb": (("image", "y", "x", "c"), photos)}, {"image": names})


def test_an_array_gives_the_results_of_its_pictures_as_files(tmp_path):
    for number, rgb in enumerate(eyes(2)):
        put(tmp_path / f"files/{number}.png", encode(rgb, ".png"))
    zarr.create_array(tmp_path / "a.zarr", data=eyes(2), chunks=(2, 400, 400, 1))
    screen(tmp_path / "files", tmp_path / "one")
    screen(tmp_path / "a.zarr", tmp_path / "two")
    files, images = rows(tmp_path / "one"), rows(tmp_path / "two")
    assert list(images.index) == ["a.zarr/000000", "a.zarr/000001"]
    assert images["exudates_found"].iloc[0]
    same = ["score", "exudate_pixels", "disc_x", "width", "quality_score"]
    assert images[same].to_numpy().tolist() == files[same].to_numpy().tolist()
    assert (exudask.open(tmp_path / "two").photo("a.zarr/000001") == eyes(2)[1]).all()


@pytest.mark.parametrize(
    "layout",
    [
        {"chunks": (1, 20, 30, 3)},
        {"chunks": (3, 7, 11, 2)},
        {"chunks": (2, 10, 30, 3), "shards": (4, 20, 30, 3)},
        {"chunks": (3, 7, 30, 3), "chunk_key_encoding": {"name": "default", "separator": "."}},
        {"chunks": (4, 9, 30, 1), "zarr_format": 2, "order": "F"},
        {"chunks": (2, 9, 30, 3), "zarr_format": 2}
        | {"chunk_key_encoding": {"name": "v2", "separator": "/"}},
    ],
)
def test_every_layout_gives_the_same_pixels(layout, tmp_path):
    zarr.create_array(tmp_path / "a::b#.zarr", data=noise(7), **layout)
    assert np.array_equal(list(listed(tmp_path / "a::b#.zarr").values()), noise(7))


def test_an_array_behind_a_url():
    zarr.create_array("memory://collections/a.zarr", data=noise(3), chunks=(2, 9, 30, 3))
    assert np.array_equal(list(listed("memory://collections/a.zarr/").values()), noise(3))


def test_a_job_reads_each_chunk_once(tmp_path, monkeypatch):
    zarr.create_array(tmp_path / "a.zarr", data=noise(300), chunks=(7, 10, 30, 3))
    reads, get = Counter(), LocalStore.get

    def counted(self, key, *arguments, **options):
        reads[key] += key.startswith("c/")
        return get(self, key, *arguments, **options)

    monkeypatch.setattr(LocalStore, "get", counted)
    monkeypatch.setattr(LocalStore, "get_sync", None, raising=False)
    monkeypatch.setattr("exudask.screening.listing.files_at_once", lambda searched: 270)
    monkeypatch.setattr("exudask.screening.intake.files_at_once", lambda searched: 10)
    assert exudask.ingest(tmp_path / "a.zarr", tmp_path / "store", workers=2).ingested == 300
    assert Counter((+reads).values()) == {1: 43 * 2}


def test_chunks_that_span_too_much_are_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_pixels, "_MOST_IMAGES", 3)
    zarr.create_array(tmp_path / "a.zarr", data=noise(9), chunks=(7, 5, 5, 3))
    files = discover([str(tmp_path / "a.zarr")])
    assert [file.followers for file in files] == [2, 1, 0, 2, 1, 0, 0, 1, 0]
    assert np.array_equal(list(listed(tmp_path / "a.zarr").values()), noise(9))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("names", [np.array(["b", "ä/x"], object), [17, 4]])
def test_names_come_from_the_coordinate(version, names, tmp_path):
    named(noise(2), names).to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False)
    assert list(listed(tmp_path / "a.zarr")) == [f"a.zarr/{name}" for name in names]
    assert list(listed(tmp_path / "a.zarr/rgb")) == [f"rgb/{name}" for name in names]


def test_growth_is_incremental_and_a_rewritten_image_is_new(tmp_path):
    array = zarr.create_array(tmp_path / "a.zarr", data=noise(3), chunks=(2, 20, 30, 3))

    def ingest():
        summary = exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
        return summary.ingested, summary.known

    assert [ingest(), ingest()] == [(3, 0), (0, 3)]
    array.append(noise(2, seed=1))
    assert ingest() == (2, 3)
    array[0] = noise(1, seed=2)[0]
    assert ingest() == (1, 4)
    assert rows(tmp_path / "store").index.str.startswith("a.zarr/000000~").sum() == 2


@pytest.mark.parametrize("fill", [0, 255])
def test_an_image_gets_no_row_until_it_is_written(fill, tmp_path):
    layout = {"shape": (4, 20, 30, 3), "chunks": (2, 20, 30, 3), "fill_value": fill}
    array = zarr.create_array(tmp_path / "a.zarr", dtype="u1", **layout)
    array[0] = noise(1)[0]
    summary = exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    assert summary.passed_over == {"unwritten images": 3}
    assert list(rows(tmp_path / "store").index) == ["a.zarr/000000"]
    array[1:] = noise(4)[1:]
    assert exudask.ingest(tmp_path / "a.zarr", tmp_path / "store").ingested == 3


def test_an_image_that_was_caught_half_written_is_replaced(tmp_path):
    layout = {"shape": (1, 20, 30, 3), "chunks": (1, 10, 30, 3)}
    array = zarr.create_array(tmp_path / "a.zarr", dtype="u1", **layout)
    for height in (10, 20):
        array[0, :height] = noise(1)[0, :height]
        exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    study = exudask.open(tmp_path / "store")
    assert len(study.table) == 1
    assert (study.photo("a.zarr/000000") == noise(1)[0]).all()


@pytest.mark.parametrize("codec", ["ZstdCodec", "GzipCodec", "BloscCodec"])
def test_a_damaged_chunk_fails_only_its_images(codec, tmp_path):
    layout = {"chunks": (2, 20, 30, 3), "compressors": getattr(zarr.codecs, codec)()}
    zarr.create_array(tmp_path / "a.zarr", data=noise(4), **layout)
    put(tmp_path / "a.zarr/c/1/0/0/0", b"no chunk" * 8)
    exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    assert list(rows(tmp_path / "store")["status"]) == ["pending", "pending", "failed", "failed"]


def test_a_forgotten_image_stays_out(tmp_path):
    array = zarr.create_array(tmp_path / "a.zarr", data=noise(2))
    exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    exudask.forget(tmp_path / "store", {"source": "a.zarr/000000"})
    array.append(noise(1, seed=1))
    exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    assert list(rows(tmp_path / "store").index) == ["a.zarr/000001", "a.zarr/000002"]


def test_ome_zarr_images_named_or_in_a_folder(tmp_path):
    for name, content in ome_zarr_files("eye", eyes(1)[0], {}).items():
        put(tmp_path / "in/new.ome.zarr" / name, content)
    axes = [{"name": name} for name in "tczyx"]
    multiscales = {"multiscales": [{"axes": axes, "datasets": [{"path": "s0"}]}]}
    old = zarr.create_group(tmp_path / "in/old.zarr", zarr_format=2, attributes=multiscales)
    old.create_array("s0", data=np.moveaxis(noise(2), 3, 1)[:, :, None], chunks=(1, 1, 1, 8, 8))
    zarr.create_array(tmp_path / "in/other.zarr", data=noise(1))
    found = listed(tmp_path / "in")
    assert list(found) == ["in/new.ome.zarr", "in/old.zarr/000000", "in/old.zarr/000001"]
    assert np.array_equal(found["in/new.ome.zarr"], eyes(1)[0])
    assert np.array_equal(found["in/old.zarr/000001"], noise(2)[1])
    assert listed(tmp_path / "in/new.ome.zarr")["new.ome.zarr"].shape == (SIDE, SIDE, 3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": noise(2)[..., 0]}, r"must be an array of \(image, y, x, 3\).* a \(2, 20, 30\)"),
        ({"a": np.moveaxis(noise(2), 3, 1)}, "must be an array of"),
        ({"a": noise(2) / 255}, "holds float64"),
        ({"a": noise(2), "b": noise(2)}, "holds the arrays a, b"),
        ({}, "no array"),
    ],
)
def test_a_wrong_array_is_refused_before_a_store_is_made(arrays, message, tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr")
    for name, data in arrays.items():
        group.create_array(name, data=data)
    with pytest.raises(exudask.UsageError, match=message):
        exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_store_is_no_input(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=noise(1))
    exudask.ingest(tmp_path / "a.zarr", tmp_path / "store")
    with pytest.raises(exudask.UsageError, match="only 1 stores and exports"):
        exudask.ingest(tmp_path / "store", tmp_path / "second")


def test_chunks_that_cannot_be_listed_do_not_pass_for_unwritten(tmp_path, monkeypatch):
    zarr.create_array(tmp_path / "a.zarr", data=noise(1))

    def denied(path):
        raise PermissionError(path)

    monkeypatch.setattr("os.scandir", denied)
    with pytest.raises(exudask.UsageError, match="Cannot list an array's chunks: permission"):
        listed(tmp_path / "a.zarr")
