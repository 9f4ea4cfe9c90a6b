import dataclasses

import pyarrow as pa
import pytest

import exudask
from exudask.methods.decision import NO_MACULA, Rule, decide
from exudask.models.model import Calibration
from exudask.screening import judging
from exudask.store import sections
from tests.support import PROBE, archive, picture, put, rows, screen

RULE = Rule(Calibration(), referral=Calibration())
CLEAR = {"status": "ok", "reason": "blurred", "quality_score": 0.9, "evidence": -3.0}
CLEAR |= {"referral_evidence": -3.0, "fovea_x": 5.0, "nearest_exudate_dd": 1.01}
CLEAR |= {"mask_level": 9, "lesions": 2, "exudate_pixels": 7, "haemorrhage_count": 4}
SHOWN = ("status", "reason", "exudates_found", "dme_grade", "referral_suggested", "lesions")
UNGRADABLE = ("ungradable", "blurred", None, None, None, None)


def decided(rule=RULE, **changes):
    table = pa.Table.from_pylist([CLEAR | changes, {}], sections.schema(sections.FINDINGS))
    row, pending = decide(rule, table).to_pylist()
    assert not any(value is not None for value in pending.values())
    return row


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("ok", "", False, 0, False, 0)),
        ({"referral_evidence": 1.0}, ("ok", "", False, 0, True, 0)),
        ({"evidence": 1.0}, ("ok", "", True, 1, False, 2)),
        ({"evidence": 1.0, "nearest_exudate_dd": 1.0}, ("ok", "", True, 2, True, 2)),
        ({"evidence": 1.0, "nearest_exudate_dd": None}, ("ok", "", True, None, True, 2)),
        ({"fovea_x": None}, ("ok", NO_MACULA, False, None, None, 0)),
        ({"quality_score": 0.4}, UNGRADABLE),
        ({"quality_score": 0.4, "evidence": 1.0}, UNGRADABLE),
        ({"quality_score": 0.4, "evidence": 3.0}, ("ok", "blurred", True, 1, False, 2)),
        ({"quality_score": 0.4, "evidence": 3.0, "peaks_on_disc": True}, UNGRADABLE),
        ({"status": "ungradable", "evidence": None}, UNGRADABLE),
    ],
)
def test_each_kind_of_findings_gets_its_decision(changes, expected):
    row = decided(**changes)
    assert tuple(row[name] for name in SHOWN) == expected
    assert row["haemorrhage_count"] == (4 if row["status"] == "ok" else None)
    assert (row["score"] is None) == (row["referral_score"] is None) == (row["status"] != "ok")


def test_a_positive_score_with_nothing_to_show_is_no_decision():
    assert decided(evidence=1.0, mask_level=None)["status"] == "ungradable"


def test_a_model_that_sees_only_exudates_never_clears_an_eye_of_referral():
    rule = Rule(Calibration())
    assert decided(rule)["referral_suggested"] is None
    assert decided(rule, evidence=1.0, nearest_exudate_dd=0.2)["referral_suggested"]


def test_a_new_threshold_or_calibration_decodes_nothing(tmp_path, monkeypatch):
    store = tmp_path / "s"
    first = screen(archive(tmp_path / "in", 4), store).status
    monkeypatch.setattr(judging, "frame_file", None)
    strict = exudask.screen(None, store, settings={"threshold": "1"})
    shifted = dataclasses.replace(PROBE, calibration=Calibration(1, -30, 0.5))
    assert (first.flagged, strict.screened, strict.status.flagged, strict.status.ok) == (2, 0, 0, 4)
    assert screen(None, store, model=shifted).status.flagged == 0
    study = exudask.open(store, run=strict.status.run)
    assert not study.masks.any().compute() and not len(study.lesions)
    assert exudask.status(store, run=first.run).flagged == 2
    assert screen(None, store, model=dataclasses.replace(PROBE, credit="x")).status.run == first.run
    demanding = exudask.screen(None, store, settings={"threshold": 1, "min_quality": 1}).status
    assert demanding.ok == (rows(store)["quality_score"] == 1).sum()


def test_a_calibration_by_any_column_is_the_one_applied(tmp_path):
    never = {"706": dataclasses.replace(PROBE.calibration, threshold=2)}
    model = dataclasses.replace(PROBE, calibrated_by="width", calibrations=never)
    summary = screen(archive(tmp_path / "in", 1), tmp_path / "s", model=model)
    assert summary.flagged == summary.status.flagged == 0
    assert rows(tmp_path / "s")["exudates_found"].tolist() == [False]
    assert exudask.detect(picture(0)[0], model=model).exudates_found is False
    assert exudask.detect(picture(0)[0], model=PROBE).exudates_found


def test_a_column_that_is_added_later_leaves_a_store_whole(tmp_path, monkeypatch):
    store = tmp_path / "s"
    screen(archive(tmp_path / "in", 2), store)
    before = rows(store)
    for kind, columns in sections._COLUMNS.items():
        monkeypatch.setitem(sections._COLUMNS, kind, columns | {"added": pa.int64()})
    screen(put(tmp_path / "new.png", (tmp_path / "in/000.jpg").read_bytes() + b"\0"), store)
    assert rows(store).loc[before.index].equals(before)
    assert exudask.status(store, verify=True).ok == 3
