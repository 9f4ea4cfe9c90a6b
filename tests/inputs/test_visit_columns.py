"""The patient, eye and date of a table of paths."""

import random
from datetime import datetime, timedelta

import pytest

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.inputs.visit_columns import date_column, read_dates, read_eye


@pytest.fixture
def listed(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_text(content)
        return list(discover([str(tmp_path / "t.csv")], **options))

    return read


def dates(*cells, order=None):
    meanings = read_dates(enumerate(cells, 2), order)
    return [meanings[cell] for cell in cells]


def test_our_own_names_leave_the_columns(listed):
    read, unread = listed("path,patient,eye,taken_at\na.jpg,007,OD,2024-03-09\nb.jpg,?,both,\n")
    assert (read.patient, read.eye, read.taken_at) == ("007", "R", datetime(2024, 3, 9))
    assert read.columns == {}
    assert (unread.patient, unread.eye, unread.taken_at) == ("", "", None)
    assert unread.columns == {"patient": "?", "eye": "both"}


def test_other_names_stay(listed):
    [file] = listed("File,DOB,Patient ID,Eye (OD/OS),Visit date\na.jpg,1/2/1960,7,os,9 Mar 2024\n")
    assert (file.patient, file.eye, file.taken_at) == ("7", "L", datetime(2024, 3, 9))
    assert list(file.columns) == ["dob", "patient id", "eye (od/os)", "visit date"]


def test_a_vague_name_counts_only_over_dates(listed):
    [dated] = listed("path,patient,taken_at,visit\na.jpg,1,,2024-03-09\n")
    assert (dated.taken_at, dated.columns) == (datetime(2024, 3, 9), {"visit": "2024-03-09"})
    assert listed("path,patient,visit\na.jpg,1,45360\n")[0].taken_at is None


def test_patients_as_programs_write_numbers(listed):
    files = listed('path,patient\na.jpg,42.0\nb.jpg,="0042"\nc.jpg,\'0042\nd.jpg,42.10\n')
    assert [file.patient for file in files] == ["42", "0042", "0042", "42.10"]
    with pytest.raises(UsageError, match=r"Line 2 .* rounded"):
        listed("path,patient\na.jpg,9.43E+11\n")


def test_a_named_patient_column(listed):
    table = "path,patient,NHS number\na.jpg,Ann,943 476\n"
    [file] = listed(table, patient_column="nhs_number")
    assert (file.patient, file.columns) == ("943 476", {"patient": "Ann", "nhs number": "943 476"})
    with pytest.raises(UsageError, match="no column 'mrn'"):
        listed(table, patient_column="mrn")


@pytest.mark.parametrize(
    "name",
    ["dob", "date of birth", "birth_date", "Date (of birth)", "next visit date", "graded date"],
)
def test_other_dates_are_no_visits(name):
    assert date_column([name]) is None


def test_eyes():
    assert {read_eye(cell) for cell in ("l", "OS", "Left eye", "o.s.", "LE", "OS (left)")} == {"L"}
    assert {read_eye(cell) for cell in ("R", "od", "RIGHT", "right_eye", "\uff2f\uff24")} == {"R"}
    assert {read_eye(cell) for cell in ("", "OU", "L/R", "OD (left)", "1", "not left")} == {""}


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y"),
        *("%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y"),
        *("%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%S+01:00", "%Y-%m-%d %H:%M:%S.000Z"),
        *("%Y:%m:%d %H:%M:%S", "%Y%m%d%H%M%S", "%m/%d/%Y %I:%M %p", "%d%b%Y:%H:%M:%S"),
    ],
)
def test_spellings_agree_with_strptime(spelling):
    chance = random.Random(0)
    moments = [datetime(1995, 1, 1) + timedelta(seconds=chance.randrange(10**9)) for _ in range(99)]
    cells = [moment.strftime(spelling) for moment in moments]
    assert dates(*cells) == [datetime.strptime(cell, spelling) for cell in cells]


def test_dates_that_need_no_order():
    day = datetime(2024, 3, 9)
    assert dates("45360", "45360.5", "9th March 2024") == [day, day.replace(hour=12), day]
    assert dates("09.03.2024", "03/03/2024") == [day, day.replace(day=3)]
    assert dates("", "unknown", "0000-00-00") == [None] * 3


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["2024-01-05", "01/02/2024"], None, "Line 3 .*'01/02/2024'.* --date-order dmy or mdy"),
        (["24-03-09"], None, "ambiguous"),
        (["25/02/2024", "02/25/2024"], None, "Line 3 .* order of the others"),
        (["25/02/2024"], "mdy", "order of --date-order mdy"),
        *(
            ([cell], None, "cannot be read")
            for cell in (
                "2024",
                "2024-03",
                "March 2024",
                "31/02/2024",
                "1/2/202",
                "2024-03-09 25:00",
            )
        ),
    ],
)
def test_no_date_is_guessed(cells, order, message):
    with pytest.raises(UsageError, match=message):
        dates(*cells, order=order)


def test_an_ambiguous_date_stops_only_a_table_of_patients(listed, caplog):
    table = "path,patient,date\na.jpg,1,01/02/2024\n"
    with pytest.raises(UsageError, match="Line 2") as refusal:
        listed(table, id_column="patient")
    assert "2024" not in str(refusal.value)
    assert listed(table, date_order="mdy")[0].taken_at == datetime(2024, 1, 2)
    assert listed(table, date_order="dmy")[0].taken_at == datetime(2024, 2, 1)
    [file] = listed("path,date\na.jpg,01/02/2024\n")
    assert (file.taken_at, file.columns) == (None, {"date": "01/02/2024"})
    assert "--date-order" in caplog.text


@pytest.mark.parametrize("again", ["in/007.jpg", "./in/007.jpg", "in\\007.JPG", "in/7"])
def test_one_file_has_one_patient(listed, tmp_path, again):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/007.jpg").touch()
    assert len(listed(f"path,patient\nin/007.jpg,A\n{again},A\nin/007.png,B\n")) == 3
    with pytest.raises(UsageError, match=r"Lines 2 and 3 .* two patients"):
        listed(f"path,patient\nin/007.jpg,A\n{again},B\n")
