import datetime
import random
from collections import defaultdict

import pandas as pd
import pytest

import exudask
from exudask.cli.main import run
from tests.study.records import SHOWS, photo, store_of

OLD, NEW = "2023-03-01", "2025-03-01"


def both(patient, day, left="clear", right="clear", **more):
    return [photo(patient, "L", day, left, **more), photo(patient, "R", day, right, **more)]


def plain(column):
    return [None if pd.isna(each) else each for each in column]


# For each patient: the photographs, whether the latest visit has exudates, and a word of why not.
CASES = {
    "healthy": (
        lambda p: [*both(p, NEW), photo(p, "R", NEW, "failed"), photo(p, "", NEW, "ungradable")],
        False,
        "",
    ),
    "recovered": (lambda p: both(p, OLD, "macula") + both(p, NEW), False, ""),
    "sick": (
        lambda p: [*both(p, NEW, right="ungradable"), photo(p, "L", NEW, "periphery")],
        True,
        "",
    ),
    "ungradable now": (lambda p: both(p, OLD) + both(p, NEW, "ungradable"), None, "judged"),
    "one eye now": (lambda p: [*both(p, OLD), photo(p, "L", NEW)], None, "not both"),
    "disc only": (lambda p: both(p, NEW, "disc only"), None, "judged"),
    "waiting": (lambda p: [*both(p, NEW), photo(p, "L", NEW, "pending")], None, "judged"),
    "one picture": (lambda p: both(p, NEW, picture="a"), None, "both eyes"),
    "left twice": (lambda p: both(p, NEW, seen="L"), None, "the picture says left"),
    "other header": (lambda p: both(p, NEW, header="R"), None, "the header says right"),
    "header beneath a column": (
        lambda p: [photo(p, "L", NEW, header="R", columns={"laterality": "L"}), photo(p, "R", NEW)],
        None,
        "the header says right",
    ),
    "old picture again": (
        lambda p: [photo(p, "L", day, picture="b") for day in (OLD, NEW)] + [photo(p, "R", NEW)],
        None,
        "earlier visit",
    ),
    "twin 1": (lambda p: [photo(p, "L", NEW, picture="c"), photo(p, "R", NEW)], None, "patients"),
    "twin 2": (lambda p: [photo(p, "L", NEW, picture="c"), photo(p, "R", NEW)], None, "patients"),
    "undated clear": (lambda p: both(p, NEW, "ungradable") + both(p, None), None, "judged"),
    "undated blurred": (lambda p: both(p, OLD) + both(p, None, "ungradable"), None, "judged"),
    "undated sick": (lambda p: both(p, OLD) + both(p, None, "macula"), True, ""),
    "never dated": (lambda p: both(p, None), False, ""),
    "sides from the picture": (lambda p: [photo(p, "", NEW, seen=s) for s in "LR"], False, ""),
    "no sides": (lambda p: [photo(p, "", NEW), photo(p, "", NEW)], None, "judged"),
    "retaken": (
        lambda p: (
            [photo(p, "L", NEW, s, file="x.jpg") for s in ("macula", "clear")]
            + [photo(p, "R", NEW)]
        ),
        False,
        "",
    ),
    "spoilt": (
        lambda p: (
            [photo(p, "L", NEW, s, file="y.jpg") for s in ("clear", "ungradable")]
            + [photo(p, "R", NEW)]
        ),
        None,
        "judged",
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    photos = [each for name, (make, *_) in CASES.items() for each in make(name)]
    return store_of(tmp_path_factory.mktemp("visits") / "s", photos)


@pytest.fixture(scope="module")
def study(store):
    return exudask.open(store)


@pytest.mark.parametrize("name", CASES)
def test_a_patient_is_negative_only_when_both_eyes_were_seen_at_the_latest_visit(study, name):
    _, found, why = CASES[name]
    row = study.patients.set_index("patient").loc[name]
    assert plain([row["exudates_found"]]) == [found]
    assert why in row["reason"] and bool(why) == bool(row["reason"])
    if found is None:
        assert row[["score", "dme_grade", "referral_suggested"]].isna().all()


def test_an_eye_that_the_latest_visit_lacks_is_listed_and_not_cleared(study):
    eyes = study.eyes[study.eyes["patient"] == "one eye now"]
    assert eyes["eye"].tolist() == ["left", "right"]
    assert plain(eyes["exudates_found"]) == [False, None]
    assert eyes["reason"].tolist() == ["", "not photographed at this visit"]
    assert eyes["date"].tolist() == [datetime.date(2025, 3, 1)] * 2


def test_a_disagreement_on_the_eye_is_said_in_the_row_and_in_the_visit(study):
    said = "the eye is in doubt: the table says right, the picture says left"
    rows, visits = (each[each["patient"] == "left twice"] for each in (study.table, study.visits))
    assert rows["reason"].tolist() == rows["misfiled"].tolist() == ["", said]
    assert visits[["reason", "misfiled"]].values.tolist() == [[f"right eye: {said}", said]]
    assert plain(visits["left_exudates_found"]) == [False]


def test_exudates_in_a_photograph_of_either_eye_keep_both_from_being_cleared(tmp_path):
    photos = [*both("p", NEW), photo("p", "L", NEW, "macula", seen="R")]
    eyes = exudask.open(store_of(tmp_path / "s", photos)).eyes
    assert plain(eyes["exudates_found"]) == [True, None]


def test_a_filter_chooses_summaries_and_changes_none(store, study, tmp_path):
    for options in ({"where": {"exudates_found": "no"}}, {"where": {"taken_at": "2023"}}):
        narrowed = exudask.open(store, **options)
        assert set(narrowed.patients["patient"]) == set(narrowed.table["patient"])
        for kind in ("visits", "eyes", "patients"):
            shown, every = (getattr(each, kind).to_csv(index=False) for each in (narrowed, study))
            assert set(shown.splitlines()) <= set(every.splitlines())
    assert set(narrowed.visits["date"]) == {datetime.date(2023, 3, 1)}


def test_since_does_not_hide_the_positive_photograph_of_a_visit(tmp_path):
    earlier = {"screened_at": datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)}
    photos = [photo("p", "L", NEW, "macula", findings=earlier), *both("p", NEW)]
    photos += both("q", NEW, findings=earlier)
    study = exudask.open(store_of(tmp_path / "s", photos), since="2021-01-01")
    assert study.patients[["patient", "exudates_found"]].values.tolist() == [["p", True]]


def test_visits_are_exported_with_their_reason_and_the_columns_that_they_share(tmp_path):
    photos = both("", f"{OLD} 09:00", "macula", "bleeding") + both("", NEW, "disc only")
    for each, clinic in zip(photos, ("north", "north", "north", "south"), strict=True):
        each["columns"] = {"nhs_number": "007", "clinic": clinic}
    export = ["export", str(store_of(tmp_path / "s", photos)), "--visits", str(tmp_path / "v.csv")]
    assert run(export) == 2
    assert run([*export, "--patient-column", "NHS_number", "--where", "patient=007"]) == 0
    visits = pd.read_csv(tmp_path / "v.csv", dtype=str, keep_default_na=False)
    assert visits[["patient", "date", "referral_suggested", "clinic"]].values.tolist() == [
        ["007", OLD, "true", "north"],
        ["007", NEW, "", ""],
    ]
    assert visits["reason"].tolist() == [
        "left eye: exudates at the macula; right eye: signs of referable retinopathy",
        "left eye: no gradable view of the macula",
    ]


def test_dates_that_are_ambiguous_stop_a_summary_and_nothing_else(tmp_path):
    photos = both("p", None, columns={"visit_date": "01/02/2023"})
    photos += both("p", None, "ungradable", columns={"visit_date": "03/04/2025"})
    study = exudask.open(store_of(tmp_path / "s", photos))
    assert len(study.table) == 4
    with pytest.raises(
        exudask.UsageError, match=r"visit_date has the date '01/02/2023'.*ambiguous"
    ):
        _ = study.patients


def test_a_store_without_photographs_has_no_visits(tmp_path):
    study = exudask.open(store_of(tmp_path / "s", []))
    assert study.visits.empty and study.eyes.empty and study.patients.empty


def modelled(photos, flagging, has_dates):
    """One visit's result, in the manual's words."""
    if any(each["shows"] in flagging for each in photos):
        return True
    cleared = set()
    for each in photos:
        sides = {each["eye"], each["header"], each["seen"]} - {""}
        has_macula = each["shows"] in ("clear", "macula", "periphery", "bleeding")
        stray = has_dates and not each["day"]
        if each["shows"] == "pending" or (stray and not has_macula):
            return None
        if has_macula and len(sides) == 1 and not stray:
            cleared |= sides
    return False if cleared == {"L", "R"} else None


@pytest.mark.parametrize("seed", range(3))
def test_summaries_equal_a_plain_model(tmp_path, seed):
    rng, photos = random.Random(seed), []
    for number in range(1200):
        side, shows = rng.choice("LR"), rng.choice([*SHOWS, *["clear"] * 25])
        eye, header, seen = (rng.choice([side] * 12 + ["", "", "", "L", "R"]) for _ in range(3))
        day = rng.choice([OLD, NEW] * 6 + [None])
        each = photo(f"p{number % 150}", eye, day, shows, header=header, seen=seen)
        photos.append(each | {"seen": "" if shows == "pending" else seen})
    study = exudask.open(store_of(tmp_path / "s", photos))
    patients = defaultdict(lambda: defaultdict(list))
    for each in photos:
        patients[each["patient"]][each["day"]].append(each)
    for column, flagging in {
        "exudates_found": ("macula", "periphery", "unplaced"),
        "referral_suggested": ("macula", "unplaced", "bleeding"),
    }.items():
        visits, latest = [], []
        for _, days in sorted(patients.items()):
            dated, undated = sorted(filter(None, days)), days.get(None, [])
            visits += [modelled(days[day], flagging, True) for day in dated]
            visits += [modelled(undated, flagging, bool(dated))] * bool(undated)
            latest.append(
                modelled((days[dated[-1]] if dated else []) + undated, flagging, bool(dated))
            )
        assert plain(study.visits[column]) == visits and set(visits) == {True, False, None}
        assert plain(study.patients[column]) == latest
    for summary in (study.visits, study.eyes, study.patients):
        assert (summary["reason"][summary["exudates_found"].isna()] != "").all()
