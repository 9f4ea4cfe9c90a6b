import datetime

import pytest

import exudask
from exudask.cli.main import run
from tests.study.records import photo, store_of

CLINICS = ["north", "south", "Leeds, St James", "Leeds", "St James", "1..3"]


def made(path):
    photos = [
        photo(
            f"P{n}",
            "LR"[n % 2],
            f"2027-0{n + 1}-15 10:30",
            columns={"clinic": clinic, "age": f"{9 + 20 * n}", "visit_date": f"15/0{n + 1}/2027"},
        )
        for n, clinic in enumerate(CLINICS)
    ]
    return store_of(path, photos)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return exudask.open(made(tmp_path_factory.mktemp("selection") / "s")).catalogue


@pytest.mark.parametrize(
    ("column", "wanted", "rows"),
    [
        ("clinic", "north, south", [0, 1]),
        ("clinic", ["north", "Leeds, St James"], [0, 2]),
        ("clinic", "Leeds, St James", [2]),
        ("clinic", 'north,"Leeds, St James"', [0, 2]),
        ("clinic", "1..3", [5]),
        ("age", "9..49", [0, 1, 2]),
        ("age", "..10,100..", [0, 5]),
        ("age", 29, [1]),
        ("eye", "OD", [1, 3, 5]),
        ("taken_at", "2027-02-15", [1]),
        ("taken_at", "2027-02..2027-03-15", [1, 2]),
        ("visit_date", "2027-05..", [4, 5]),
        ("screened_at", f"{datetime.date.today()}..", [0, 1, 2, 3, 4, 5]),
        ("exudates_found", False, [0, 1, 2, 3, 4, 5]),
        # A quiet night is no mistake.
        ("exudates_found", "yes", []),
        ("status", "failed,pending", []),
        ("dme_grade", "2", []),
        ("score", "0.9..", []),
    ],
)
def test_where_takes_values_lists_and_ranges(catalogue, column, wanted, rows):
    assert catalogue.select({column: wanted}).index.tolist() == rows


@pytest.mark.parametrize(
    ("column", "wanted", "message"),
    [
        ("clinic", "North", "nearest values are 'north', 'south'"),
        ("clinic", "north,suoth", "'suoth'; the nearest values are 'south'"),
        ("clinic", "north,", "clinic = ''"),
        ("clinic", [], "is empty"),
        ("status", "fail", "'ok', 'ungradable', 'failed'"),
        ("exudates_found", "maybe", "'yes', 'no'"),
        ("age", ["9..49", "69"], "age = '9..49'"),
        ("age", "200..", "runs from 9 to 109"),
        ("age", "49..9", "ends before"),
        ("score", "50..", "runs from"),
        ("taken_at", "2072-01..", "runs from 2027-01-15"),
        ("taken_at", "2027-13", "no date"),
    ],
)
def test_what_matches_nothing_is_refused(catalogue, column, wanted, message):
    with pytest.raises(exudask.UsageError, match=message):
        catalogue.select({column: wanted})


def test_a_mistyped_value_leaves_a_good_export_alone(tmp_path):
    export = ["export", str(made(tmp_path / "s")), "--table", str(tmp_path / "t.csv"), "--where"]
    assert run([*export, "clinic=north", "--where", "clinic=south"]) == 0
    assert run([*export, "clinic=nroth"]) == 2
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 3


def test_forget_never_reads_text_as_a_list_or_a_range(tmp_path):
    store, shown = made(tmp_path / "s"), []
    for where in (
        {"patient": "P1,P2"},
        {"age": "9.."},
        {"taken_at": "2027"},
        {"patient": ["P1", "P9"]},
    ):
        with pytest.raises(exudask.UsageError, match="No photograph has"):
            exudask.forget(store, where, confirm=shown.append)
    exudask.forget(store, {"patient": ["P1", "P2"]}, confirm=shown.append)
    assert [each.sources for each in shown] == [("0001.jpg", "0002.jpg")]


def test_a_column_is_named_as_loosely_as_in_a_table(tmp_path):
    photos = [photo("", "L", None, columns={"nhs number": f"00{n}"}) for n in range(2)]
    store = store_of(tmp_path / "s", photos)
    study = exudask.open(store, patient_column="nhs_number", where={"NHS-Number": "001"})
    assert study.table["patient"].tolist() == ["001"]


@pytest.mark.parametrize(
    "condition", ["clinic!=north", "clinic != north", "!clinic=north", "age>=29", "age<=29"]
)
def test_a_comparison_is_never_taken_for_equality(tmp_path, capsys, condition):
    store = str(made(tmp_path / "s"))
    for command in (["export", "--table", str(tmp_path / "t.csv")], ["forget", "--yes"]):
        assert run([*command, store, "--where", condition]) == 2
        assert "no comparison but =" in capsys.readouterr().err
    assert exudask.status(store).photographs == len(CLINICS)
