import time

import pytest

from exudask.inputs.pairing import Matches, mask_lesion_type, match_names

SOURCES = [
    "images/IDRiD_01.jpg",
    "archive/clinic-a/left.jpg",
    "archive/clinic-b/left.jpg",
    "archive/clinic-a/007.jpg",
    "archive/clinic-a/Müller 2.1.JPG",
    "archive/9140_(1754).dcm.jpg",
    "twins/a.jpg",
    "twins/a.tif",
    "twins/B.jpg",
    "twins/b.jpg",
]
PHOTOS = {f"id{n}": [source, f"/mnt/{source}", f"P-{n}"] for n, source in enumerate(SOURCES)}


def expected(photos):
    ids = [f"id{n}" for n in photos]
    if len(ids) == 1:
        return Matches(paired={0: ids[0]})
    return Matches(ambiguous={0: ids}) if ids else Matches(unmatched=[0])


@pytest.mark.parametrize(
    ("name", "photos"),
    [
        ("id3", [3]),
        ("P-3", [3]),
        ("IDRiD_01", [0]),
        (" idrid_01.JPG ", [0]),
        ("./images/IDRiD_01.jpg", [0]),
        ("D:\\export\\images\\IDRiD_01.jpg", [0]),
        ("https://example.org/images/IDRiD_01.jpg?token=1", [0]),
        ("IDRiD_001", []),
        ("IDRiD_1", []),
        ("IDRiD_01.png", []),
        ("left", [1, 2]),
        ("clinic-b/left", [2]),
        ("clinic-b/007.jpg", []),
        ("7", [3]),
        ("7.0", [3]),
        ("'007", [3]),
        ("07", []),
        ("Mu\u0308ller 2.1", [4]),
        ("Müller\xa02.1", [4]),
        ("9140_(1754).dcm", [5]),
        ("a", [6, 7]),
        ("a.tif", [7]),
        ("B", [8]),
        ("b.JPG", [8, 9]),
        ("", []),
    ],
)
def test_names_in_tables(name, photos):
    assert match_names([name], PHOTOS) == expected(photos)


@pytest.mark.parametrize(
    ("name", "photos"),
    [
        ("exudates/IDRiD_01_EX.tif", [0]),
        ("mine/IDRiD_01.png", [0]),
        ("mine/IDRiD_01.jpg.png", [0]),
        ("mine/IDRiD_01_EX-mask.PNG", [0]),
        ("truth/Training/3. Hard Exudates/IDRiD_01_EX.tif", [0]),
        ("truth/Soft Exudates/IDRiD_01.tif", [0]),
        *((f"mine/IDRiD_01_{kind}.tif", [0]) for kind in ("SE", "MA", "HE", "soft_exudates")),
        ("mine/IDRiD_01_OD.tif", []),
        ("mine/left.png", [1, 2]),
        ("mine/clinic-b/left_mask.png", [2]),
        ("mine/archive/clinic-a/left.jpg.png", [1]),
        ("mine/clinic-b/007.png", []),
        ("mine/9140_(1754).dcm.png", [5]),
        ("mine/a.png", [6, 7]),
        ("mine/a.tif.png", [7]),
    ],
)
def test_names_of_masks(name, photos):
    assert match_names([name], PHOTOS, masks=True) == expected(photos)


@pytest.mark.parametrize(
    ("mask", "photo", "kind"),
    [
        ("m/a.png", "a.jpg", "exudates"),
        ("m/a_EX.tif", "a.jpg", "exudates"),
        ("m/a_HE.tif", "a.jpg", "haemorrhages"),
        ("m/a.jpg-ma_mask.png", "a.jpg", "microaneurysms"),
        ("exudates/a_SE.tif", "a.jpg", "soft_exudates"),
        ("m/a_soft_exudates.png", "a.jpg", "soft_exudates"),
        ("exudates/4. Soft Exudates/clinic/a.png", "clinic/a.jpg", "soft_exudates"),
        ("m/Hemorrhage_Masks/a.png", "a.jpg", "haemorrhages"),
        ("MA/a.png", "a.jpg", "microaneurysms"),
        ("m/a_OD.tif", "a.jpg", None),
        ("m/5. Optic Disc/a.png", "a.jpg", None),
        ("OD/a.png", "a.jpg", None),
        ("disc/a_OD.png", "a_OD.jpg", None),
        ("exudates and haemorrhages/a.png", "a.jpg", None),
        ("m/a_OD.png", "a_OD.jpg", "exudates"),
        ("m/a_OD.jpg.png", "a_OD.jpg", "exudates"),
        ("m/a_OD_HE.png", "a_OD.jpg", "haemorrhages"),
        ("m/P1/OD/a.png", "in/P1/OD/a.jpg", "exudates"),
        ("m/Li_He.png", "Li_He.jpg", "exudates"),
        ("disc 2/MA0042/a.png", "MA0042/a.jpg", "exudates"),
    ],
)
def test_lesion_types_of_masks(mask, photo, kind):
    assert mask_lesion_type(mask, [photo]) == kind


def test_idrids_masks(data):
    root = data / "idrid/segmentation/train"
    photos = {path.stem: [f"images/{path.name}"] for path in (root / "images").iterdir()}
    masks = [f"train/{path.parent.name}/{path.name}" for path in root.glob("*/*.tif")]
    paired = match_names(masks, photos, masks=True).paired
    assert len(paired) == 187
    for number, mask in enumerate(masks):
        _, folder, name = mask.split("/")
        assert paired.get(number) == (None if folder == "disc" else name[:8])
        assert mask_lesion_type(mask) == (None if folder == "disc" else folder)


def test_a_name_shared_by_every_folder_takes_linear_time():
    count = 10_000
    photos = {f"id{n}": [f"archive/{n}/left.jpg"] for n in range(count)}
    start = time.process_time()
    matches = match_names([f"{n}/left" for n in range(count)] + ["left"] * count, photos)
    assert time.process_time() - start < 5
    assert matches.paired == {n: f"id{n}" for n in range(count)}
    assert len(matches.ambiguous) == count
