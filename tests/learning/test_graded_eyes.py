"""Graders' tables that name a patient, an eye and a day, and no file."""

import pytest

import exudask
from tests.support import archive, put, rows

PATHS = """path,nhs_number,eye,visit_date
in/000.jpg,0042,OS,2027-01-04 09:30
in/001.jpg,0042,OS,2027-01-04 09:31
in/002.jpg,0042,OD,2027-01-04
in/003.jpg,0042,OS,2027-04-01
in/004.jpg,42,OS,2027-01-04
in/005.jpg,42,,2027-01-04
in/006.jpg,,OS,2027-01-04
"""


@pytest.fixture
def grade(tmp_path):
    archive(tmp_path / "in", 7)
    store = tmp_path / "s"
    exudask.ingest(put(tmp_path / "p.csv", PATHS.encode()), store, patient_column="nhs_number")

    def grade(*lines, **options):
        table = put(tmp_path / "g.csv", "\n".join(lines).encode())
        truth = exudask.ingest(None, store, labels=table, **options).truth
        grades = exudask.open(store).catalogue.grades["retinopathy"]
        return truth, grades.fillna(-1).tolist()

    return grade


def test_a_row_grades_every_photograph_of_its_eye_on_its_day(grade, tmp_path):
    truth, grades = grade(
        "NHS number;Name;Eye;Date;Grade",
        "0042;A;Left;04/01/2027;R2M1",
        "0042;A;Right;04/01/2027;R0M0",
        "0042;A;Right;01/04/2027;R1M0",
        "42;B;;04/01/2027;R1M0",
        ";C;Left;04/01/2027;R1M0",
        ";D;Left;04/01/2027;R0M0",
        patient_column="nhs_number",
        date_order="dmy",
    )
    assert grades == [2, 2, 0, -1, -1, -1, -1]
    assert truth.unmatched_labels == [
        "line 4: no such day",
        "line 5: no such eye",
        "line 6: no such patient",
        "line 7: no such patient",
    ]
    assert "date" not in rows(tmp_path / "s")


def test_an_undated_row_fits_only_an_eye_with_one_visit(grade):
    truth, grades = grade("patient_id,eye,grade", "0042,L,R1", "0042,R,R2", "42,L,R0")
    assert grades == [-1, -1, 2, -1, 0, -1, -1]
    assert truth.rejected == ["line 2 has no date, and its eye has 2 visits"]


def test_the_patients_column_may_be_named_only_now(tmp_path):
    archive(tmp_path / "in", 7)
    exudask.ingest(put(tmp_path / "p.csv", PATHS.encode()), tmp_path / "s")
    table = put(tmp_path / "g.csv", b"NHS number,eye,grade\n0042,R,R2")
    exudask.ingest(None, tmp_path / "s", labels=table, patient_column="nhs_number")
    grades = exudask.open(tmp_path / "s").catalogue.grades["retinopathy"]
    assert grades.fillna(-1).tolist() == [-1, -1, 2, -1, -1, -1, -1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["patient,date,grade", "42,2027-01-04,R2"], "a row for each eye"),
        (["nhs_number,eye,grade", "42,L,R2"], "--patient-column"),
        (["patient,eye,date,grade", "42,L,04/01/2027,R2"], "--date-order"),
        (["patient,eye,grade", "42,L,R2", "42,OS,R1"], "Lines 2 and 3 .* one eye"),
    ],
)
def test_what_would_take_a_guess_is_refused(grade, lines, message):
    with pytest.raises(exudask.UsageError, match=message):
        grade(*lines)
