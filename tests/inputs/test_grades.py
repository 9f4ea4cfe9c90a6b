"""Graders' codes in tables of labels."""

from collections import Counter

import pytest

from exudask.errors import UsageError
from exudask.inputs.labels import read_labels


@pytest.fixture
def graded(tmp_path):
    def read(header, *rows, **options):
        lines = [f"image,{header}", *(f"{n}.jpg,{row}" for n, row in enumerate(rows))]
        (tmp_path / "t.csv").write_text("\n".join(lines))
        labels = read_labels(tmp_path / "t.csv", **options)
        return [(row.retinopathy, row.maculopathy, row.referable, row.label) for row in labels]

    return read


ENGLISH = {
    "R0M0": (0, False, False, None),
    "R1M0": (1, False, False, None),
    "R1M1": (1, True, True, None),
    "R2M0": (2, False, True, None),
    "R3AM1": (4, True, True, None),
    "R3SM0": (4, False, True, None),
    "R1MU": (1, None, None, "ungradable"),
    "U": (None, None, None, "ungradable"),
    "": (None, None, None, None),
}


def test_english_codes_in_one_column_or_two(graded):
    expected = list(ENGLISH.values())
    assert graded("Final grade", *ENGLISH) == expected
    assert graded("grade", *(code.lower().replace("m", " / m") for code in ENGLISH)) == expected
    assert graded("Befund", *ENGLISH, label_column="befund") == expected
    assert graded("retinopathy,maculopathy", *(c.replace("M", ",M") for c in ENGLISH)) == expected
    assert graded("R,M", *(c.replace("M", ",").lstrip("R") for c in ENGLISH)) == expected


def test_the_international_scale(graded):
    expected = [(level, None, level >= 2, None) for level in range(5)]
    assert graded("DR grade", *"01234") == expected
    assert graded("level", "0.0", "1.0", "2", scale="international") == expected[:3]
    names = ("No apparent retinopathy", "Mild NPDR", "moderate", "Severe non-proliferative", "PDR")
    assert graded("diagnosis", *names) == expected


def test_three_means_what_the_scale_says(graded):
    assert graded("retinopathy", "3", scale="international")[0][0] == 3
    assert graded("retinopathy", "3", scale="english")[0][0] == 4


def test_what_is_left_open_is_not_cleared(graded):
    rows = graded("retinopathy,maculopathy", "R1,", ",M0", "R0,", "R2,", "U,M1")
    assert [referable for _, _, referable, _ in rows] == [None, None, False, True, True]


def test_the_graders_own_referral_stands(graded):
    assert graded("grade,referable", "R3SM0,no") == [(4, False, False, None)]


@pytest.mark.parametrize(
    ("header", "rows", "scale", "message"),
    [
        ("retinopathy", "0 3", None, "Line 2 .* --scale international or --scale english"),
        ("retinopathy", "4 5", None, "Line 3 .* '5'"),
        ("retinopathy", "4 -1", None, "Line 3 .* '-1'"),
        ("retinopathy", "4", "english", "R0 to R3"),
        ("retinopathy", "R1", "international", "0 to 4"),
        ("grade", "0 4", None, "--scale"),
        ("grade", "R1M0 R4M0", None, "'R4M0'"),
        ("grade", "R1M0 R1M2", None, "'R1M2'"),
        ("grade,maculopathy", "R1M0,yes", None, "contradicts"),
        ("maculopathy", "2", None, "'2' under 'maculopathy'"),
        ("dr,retinopathy", "R1,R2", None, "'dr' and 'retinopathy'"),
        ("exudates", "yes", "english", "no column of grades"),
        ("grade", "1", "scottish", "international or english"),
    ],
)
def test_no_grade_is_guessed(graded, header, rows, scale, message):
    with pytest.raises(UsageError, match=message):
        graded(header, *rows.split(), scale=scale)


def test_unclear_grades_do_not_stop_exudate_labels(graded, caplog):
    assert graded("exudates,retinopathy", "yes,2") == [(None, None, None, "yes")]
    assert "--scale" in caplog.text


def test_one_photograph_has_one_grade(tmp_path):
    (tmp_path / "t.csv").write_text("image,grade\na,R0M0\na,R0M0\na,R1M0\n")
    with pytest.raises(UsageError, match="Lines 2 and 4"):
        read_labels(tmp_path / "t.csv")


def test_the_published_grades(data):
    rahim = read_labels(data / "rahim/grades.csv")
    assert Counter(row.retinopathy for row in rahim) == {0: 129, 1: 53, 2: 88, 3: 19, 4: 8}
    assert Counter(row.maculopathy for row in rahim) == {True: 67, False: 229, None: 1}
    assert Counter(row.referable for row in rahim) == {False: 167, True: 130}
    assert {row.label for row in rahim} == {None}
    for row in read_labels(data / "idrid/grading/grades.csv"):
        level, risk = map(int, row.columns.values())
        assert (row.retinopathy, row.maculopathy) == (level, risk == 2)
        assert row.referable == (level >= 2 or risk == 2)
