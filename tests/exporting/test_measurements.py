"""`--subfields` and `--changes`, from a table of paths to the file."""

import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import exudask
from exudask.cli.main import run
from exudask.rendering.pictures import encode
from exudask.retina.subfields import SUBFIELDS
from tests.exporting.stores import FOURFOLD
from tests.inputs.forms import dicom
from tests.retina.test_subfields import named
from tests.support import SIDE, picture, put, screen

SPOTS = [(430, 300), (400, 430), (480, 370)]
AREAS = [f"{name}_{unit}" for unit in ("da", "mm2") for name in SUBFIELDS]


def left_eye(spots, turn=0):
    rgb = picture(1, 0)[0].copy()
    for spot in spots:
        cv2.circle(rgb, spot, 5, (240, 190, 80), -1)
    motion = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn, 1)
    return cv2.warpAffine(rgb, motion, (SIDE, SIDE))


def screened(folder, header, rows, **options):
    """Each row is a name, a picture or a file's bytes, and the other cells."""
    for name, content, _ in rows:
        put(folder / name, content if isinstance(content, bytes) else encode(content, ".png"))
    lines = [f"path,{header}", *(f"{name},{cells}" for name, _, cells in rows)]
    screen(put(folder / "paths.csv", "\n".join(lines).encode()), folder / "store", **options)
    return folder / "store"


def exported(store, kind, **options):
    file = store.parent / f"{kind}.parquet"
    exudask.export(store, **{kind: file}, scheduler="threads", **options)
    return pd.read_parquet(file)


@pytest.fixture(scope="module")
def scaled(tmp_path_factory):
    rgb = picture(0)[0]
    rows = [
        ("table.png", rgb, '"16,5"'),
        ("mirror.png", rgb[:, ::-1].copy(), "16.5"),
        ("wrong.png", picture(2)[0], "1.65"),
        ("healthy.png", picture(1, 0)[0], ""),
        ("cut.png", picture(3, 0)[0][200:], "16.5"),
        ("header.dcm", dicom([rgb], PixelSpacing=[0.018, 0.018]), ""),
        ("blurred.png", cv2.GaussianBlur(rgb, (0, 0), 12), "16.5"),
        ("broken.png", b"not a picture", "16.5"),
    ]
    store = screened(tmp_path_factory.mktemp("scaled"), "Pixel size (µm)", rows)
    return store, exported(store, "subfields").set_index("source")


@pytest.mark.parametrize(
    ("source", "scale", "origin"), [("table.png", 0.0165, "table"), ("header.dcm", 0.018, "dicom")]
)
def test_areas_equal_a_count_of_the_mask(scaled, source, scale, origin):
    study, row = exudask.open(scaled[0]), scaled[1].loc[source]
    photo = study.table.set_index("source").loc[source]
    fovea = photo.fovea_x, photo.fovea_y
    pixels = Counter(named(x, y, fovea, scale, False) for y, x in np.argwhere(study.mask(source)))
    counts = np.array([pixels[name] for name in SUBFIELDS])
    assert counts.any()
    assert (row.scale_from, row.reason) == (origin, "")
    expected = [*counts / (np.pi * (photo.disc_diameter / 2) ** 2), *counts * scale**2]
    assert row[AREAS].tolist() == pytest.approx(expected)
    assert row.total_da == pytest.approx(photo.exudate_area_da)


def test_nasal_follows_the_disc(scaled):
    left, right = (scaled[1].loc[name] for name in ("table.png", "mirror.png"))
    assert left.outer_temporal_mm2 > 0.01 > left.outer_nasal_mm2
    assert right.outer_temporal_mm2 > 0.01 > right.outer_nasal_mm2


def test_an_implausible_scale_is_named_and_the_disc_is_used(scaled):
    row = scaled[1].loc["wrong.png"]
    assert row.scale_from == "disc"
    assert "'1.65' is not used" in row.reason
    assert row.total_mm2 == pytest.approx(row.total_da * np.pi * 0.9**2)


def test_only_what_was_seen_reads_as_zero(scaled):
    table = scaled[1]
    assert (table.loc["healthy.png", AREAS] == 0).all()
    cut = table.loc["cut.png"]
    assert cut.reason == "not wholly in view: outer_superior"
    assert cut[AREAS].isna().tolist() == [name.startswith("outer_superior") for name in AREAS]
    unjudged = table.loc[["blurred.png", "broken.png"]]
    assert unjudged[[*AREAS, "total_da", "total_mm2"]].isna().all(axis=None)
    assert (unjudged["reason"] != "").all()


def test_changes_need_patients(scaled):
    with pytest.raises(exudask.UsageError, match="patient"):
        exported(scaled[0], "changes")


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    # Upside down and mirrored, it is a left eye still, with other vessels.
    stranger = left_eye([], -12)[::-1].copy()
    rows = [
        ("a1.png", left_eye(SPOTS[:2]), "A,L,2023-01-05,north"),
        ("a2.png", left_eye(SPOTS[1:], 5), "A,L,2024-01-05,south"),
        ("a2-broken.png", b"a failed attempt", "A,L,2024-01-05,south"),
        ("a3.png", cv2.GaussianBlur(left_eye([]), (0, 0), 12), "A,L,2025-01-05,north"),
        ("a4.png", left_eye([], 1), "A,L,2026-01-05,north"),
        ("b1.png", left_eye(SPOTS, 2), "B,L,2023-01-05,north"),
        ("b2.png", stranger, "B,L,2024-01-05,north"),
        ("c1.png", left_eye([], 3), "C,L,2023-01-05,north"),
        ("c2.png", left_eye([], 3), "C,L,2024-01-05,north"),
        ("d1.png", left_eye(SPOTS, 4), "D,L,2023-01-05,north"),
        ("d2.png", left_eye([], 4)[:, ::-1].copy(), "D,R,2024-01-05,north"),
        ("e1.png", left_eye(SPOTS, 6), "E,L,2023-01-05,north"),
        ("e2.png", left_eye([], -2), "E,L,2024-01-05,north"),
        ("e3.png", left_eye([], -3), "E,L,,north"),
        ("f1.png", b"one failure", "F,,2023-01-05,north"),
        ("f2.png", b"another", "F,,2024-01-05,north"),
    ]
    store = screened(tmp_path_factory.mktemp("visits"), "patient,eye,visit_date,clinic", rows)
    return store, exported(store, "changes").set_index("source")


def test_each_eye_is_compared_with_its_previous_visit(visits):
    table = visits[1]
    assert list(zip(table["previous_source"], table.index, strict=True)) == [
        *(("a1.png", "a2.png"), ("a2.png", "a3.png"), ("a3.png", "a4.png"), ("b1.png", "b2.png")),
        *(("c1.png", "c2.png"), ("d1.png", ""), ("", "d2.png"), ("e1.png", "e2.png")),
        *(("e2.png", "e3.png"), ("f1.png", "f2.png")),
    ]
    moved, cleared = table.loc["a2.png"], table.loc["e2.png"]
    assert (moved.aligned, moved.lesions_new, moved.lesions_gone) == (True, 1, 1)
    assert abs(moved.area_change_da) < 0.2 * moved.area_da
    assert (cleared.lesions_new, cleared.lesions_gone) == (0, 3)
    assert cleared.grade_change == cleared.dme_grade - cleared.previous_dme_grade < 0
    whole = exudask.open(visits[0]).table.set_index("source")["exudate_area_da"]
    assert cleared.area_change_da == pytest.approx(-whole["e1.png"], rel=0.2)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("a3.png", "this visit: "),
        ("a4.png", "previous visit: "),
        ("b2.png", "could not be aligned"),
        ("c2.png", "filed at an earlier visit too"),
        ("", "no photograph is known to be of this eye"),
        ("d2.png", "previous visit: no photograph"),
        ("e3.png", "no date"),
        ("f2.png", "this visit: not a JPEG"),
    ],
)
def test_what_cannot_be_compared_says_why_and_counts_nothing(visits, source, reason):
    row = visits[1].loc[source]
    assert reason in row.reason
    assert row.filter(regex="^lesions_|_da$|overlap").isna().all()
    assert not row.aligned if source == "b2.png" else pd.isna(row.grade_change)


def test_a_filter_chooses_rows_after_the_pairing(visits, tmp_path):
    file = tmp_path / "changes.csv"
    arguments = ["export", str(visits[0]), "--changes", str(file), "--where", "clinic=south"]
    assert run([*arguments, "--scheduler", "threads"]) == 0
    found = pd.read_csv(file)[["previous_date", "source", "lesions_gone"]]
    assert found.to_numpy().tolist() == [["2023-01-05", "a2.png", 1]]


def test_first_visits_give_no_rows_and_undated_ones_a_message(tmp_path):
    dated = screened(tmp_path / "1", "patient,date", [("a.png", left_eye([]), "A,2024-03-01")])
    assert exported(dated, "changes").empty
    undated = screened(tmp_path / "2", "patient", [("a.png", left_eye([]), "A")])
    with pytest.raises(exudask.UsageError, match="date"):
        exported(undated, "changes")


def test_a_poor_picture_shows_what_is_there_but_no_absence(tmp_path):
    rows = [
        ("1.png", left_eye(SPOTS), "A,2023-01-05"),
        ("2.png", left_eye(SPOTS[1:], 3), "A,2024-01-05"),
    ]
    store = screened(tmp_path, "patient,date", rows, settings={"min_quality": 1})
    areas = exported(store, "subfields")[AREAS]
    assert (areas > 0).any(axis=None)
    assert not (areas == 0).any(axis=None)
    row = exported(store, "changes").iloc[0]
    assert row.lesions_kept == 2
    assert row[["lesions_new", "lesions_gone", "area_change_da"]].isna().all()


def test_a_store_of_format_1_is_measured(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/version-1/store.zip", tmp_path / "s")
    store = min((tmp_path / "s").rglob("zarr.json"), key=lambda path: len(path.parts)).parent
    table, expected = exported(store, "subfields"), exudask.open(store).table["exudate_area_da"]
    assert expected.max() > 0
    assert table["total_da"].tolist() == pytest.approx(expected.tolist(), nan_ok=True)


def test_both_tables_follow_the_lesion_type(tmp_path):
    rows = [
        ("1.png", left_eye([]), "A,2023-01-05"),
        ("2.png", left_eye([(370, 350)]), "A,2024-01-05"),
    ]
    store = screened(tmp_path, "patient,date", rows, model=FOURFOLD)
    # This method's soft exudates lie beside its exudates, where the picture shows nothing new.
    for lesion_type, central, new in (("exudates", True, 1), ("soft_exudates", False, 0)):
        areas = exported(store, "subfields", lesion_type=lesion_type).iloc[1]
        assert (areas.lesion_type, areas.centre_da > 0) == (lesion_type, central)
        changes = exported(store, "changes", lesion_type=lesion_type).iloc[0]
        assert changes.area_change_da > 0
        assert changes.lesions_new == new
