import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import exudask
from exudask.cli.main import run
from exudask.models.model import Calibration
from exudask.store.writer import Writer
from tests.study.records import RULE, another_run, photo, sha256, store_of
from tests.support import PROBE

DAY = "2027-01-15"
GRADES = {
    "R0": {"retinopathy": 0, "referable": False},
    "R1M1": {"retinopathy": 1, "maculopathy": True, "referable": True},
    "R2M0": {"retinopathy": 2, "maculopathy": False, "referable": True},
    "U": {"label": "ungradable"},
    "": {},
}
# Each patient's clinic, and the grade and the findings of the left eye and of the right.
VISITS = [
    ("north", "R0", "clear", "R0", "clear"),
    ("north", "R0", "periphery", "R0", "clear"),
    ("north", "R0", "ungradable", "R0", "clear"),
    ("north", "R1M1", "macula", "R0", "clear"),
    ("north", "R2M0", "bleeding", "", "clear"),
    ("south", "R1M1", "clear", "R0", "clear"),
    ("south", "R2M0", "disc only", "R0", "clear"),
    ("south", "U", "clear", "R0", "clear"),
    ("south", "R0", "clear", "", "clear"),
    ("south", "", "macula", "", "clear"),
]


def made(path, model=PROBE):
    photos = [
        photo(f"p{n}", eye, DAY, shows, truth=GRADES[grade], columns={"clinic": clinic})
        for n, (clinic, *eyes) in enumerate(VISITS)
        for eye, grade, shows in zip("LR", eyes[::2], eyes[1::2], strict=True)
    ]
    return store_of(path, photos, model)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return made(tmp_path_factory.mktemp("audit") / "s")


def audited(store, **options):
    [measures] = exudask.evaluate(store, **options).runs.values()
    return measures["audit"]


def cells(audit):
    return [audit[name] for name in ("tp", "fp", "fn", "tn")]


def test_unjudged_visits_are_referred_and_graders_ungradable_ones_are_counted(store):
    with Writer(store):  # Another job may be writing.
        audit = audited(store, level="visit")
    assert (audit["target"], cells(audit)) == ("referral", [3, 1, 1, 2])
    assert audit["counts"] == {
        **{"graded": 7, "positive": 4, "unjudged": 2, "unjudged_positive": 1, "left_out": 0},
        **{"ungradable_to_graders": 1, "ungradable_yet_cleared": 1, "graded_in_part": 1},
    }
    assert (audit["npv"], audit["cleared"]) == (2 / 3, 4 / 8)
    assert {grade: list(row.values()) for grade, row in audit["grades"].items()} == {
        "none, R0": [0, 1, 2],
        "mild, R1, with maculopathy": [1, 0, 1],
        "moderate, R2": [1, 1, 0],
        "ungradable": [0, 0, 1],
    }


def test_maculopathy_is_compared_with_exudates_at_the_macula_alone(store):
    for level in ("photograph", "eye"):
        audit = audited(store, level=level, target="maculopathy")
        assert (cells(audit), audit["counts"]["ungradable_to_graders"]) == ([1, 2, 1, 11], 1)
    with pytest.raises(exudask.UsageError, match="choose --target referral or"):
        audited(store, target="exudates")


def test_where_chooses_whole_visits_and_every_by_is_given(store, tmp_path, capsys):
    assert cells(audited(store, level="visit", where={"eye": "R", "clinic": "north"})) == [
        2,
        1,
        0,
        2,
    ]
    options = [
        "--level",
        "visit",
        "--by",
        "clinic",
        "--by",
        "eye",
        "--json",
        str(tmp_path / "a.json"),
    ]
    assert run(["evaluate", str(store), *options]) == 0
    [measures] = json.loads((tmp_path / "a.json").read_text())["runs"].values()
    assert cells(measures["audit"]["by"]["clinic"]["south"]) == [1, 0, 1, 0]
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("clinic = north", "eye = (mixed)", "0.5 (in use)"))


def test_a_selection_without_a_graded_case_has_no_figures(store):
    assert run(["evaluate", str(store), "--level", "visit", "--where", "patient=p9"]) == 0
    audit = audited(store, level="eye", where={"patient": "p9"})
    assert (audit["counts"]["graded"], audit["sensitivity"], audit["auc"]) == (0, None, None)


def test_the_patients_that_a_model_knows_are_left_out(tmp_path):
    store = made(tmp_path / "s", dataclasses.replace(PROBE, trained_on=(sha256(9),)))
    audit = audited(store, level="eye")  # That photograph itself is ungraded.
    assert (audit["counts"]["left_out"], audit["tp"]) == (1, 2)


@pytest.mark.parametrize("level", ["photograph", "eye", "visit"])
def test_each_threshold_gives_what_a_run_with_it_gives(tmp_path, level):
    rng, photos = np.random.default_rng(0), []
    for number in range(240):
        shows = rng.choice(["clear"] * 12 + ["macula", "periphery", "disc only", "ungradable"])
        ill = bool(rng.random() < 0.15)
        more = {
            "truth": {"referable": ill},
            "findings": {"referral_evidence": rng.normal(3 * ill - 3, 2)},
        }
        photos.append(photo(f"p{number // 4}", "LR"[number % 2], DAY, shows, **more))
    store = store_of(tmp_path / "s", photos)
    promised = {row["threshold"]: row for row in audited(store, level=level)["thresholds"]}
    for threshold in (0.1, 0.8):
        name = another_run(store, referral=Calibration(threshold=threshold))
        audit = audited(store, level=level, run=name)
        for measure in ("sensitivity", "specificity", "cleared"):
            assert promised[threshold][measure] == audit[measure]


def test_compare_lists_what_differs_and_pairs_the_audits(tmp_path, capsys):
    store = made(tmp_path / "s")
    first = exudask.status(store).run
    second = another_run(store, referral=dataclasses.replace(RULE.referral, threshold=0.99))
    found = exudask.compare(store, [first, second], level="visit", table=tmp_path / "d.csv")
    assert found.counts == {"compared": 10, "differing": 1, "pending": 0}
    listed = pd.read_csv(tmp_path / "d.csv")
    columns = ["patient", "date", "referral_suggested_a", "referral_suggested_b"]
    assert listed[columns].values.tolist() == [["p4", DAY, True, False]]
    difference = found.audit["difference"]
    assert (difference["sensitivity"], difference["specificity"]) == (-1 / 4, 0)
    assert difference["intervals"]["specificity"][0] < 0 < difference["intervals"]["specificity"][1]
    for level, named in {"photograph": "0008.jpg", "eye": f"p4 {DAY} left"}.items():
        assert run(["compare", str(store), "--run", first, "--run", second, "--level", level]) == 0
        [line] = [line for line in capsys.readouterr().out.splitlines() if "yes → no" in line]
        assert line.startswith(named)
    with pytest.raises(exudask.UsageError, match="is not overwritten"):
        exudask.compare(store, [first, second], table=tmp_path / "d.csv")
    with pytest.raises(exudask.UsageError, match=second):
        exudask.compare(store, [first])


def test_compare_says_which_run_has_no_referral_score(tmp_path, capsys):
    store = made(tmp_path / "s")
    first, second = exudask.status(store).run, another_run(store, referral=None)
    assert run(["compare", str(store), "--run", first, "--run", second]) == 0
    [line] = [line for line in capsys.readouterr().out.splitlines() if "no referral score" in line]
    assert line.startswith(second)
