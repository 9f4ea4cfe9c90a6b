import dataclasses
import hashlib
import json

import numpy as np
import pytest
from sklearn import metrics

import exudask
from exudask.lesion_types import LESION_TYPES
from exudask.rendering.pictures import encode
from exudask.store import sections
from exudask.store.snapshot import Snapshot
from tests.support import PROBE, archive, jpeg, masks_for, picture, put, rows


def table(path, *lines):
    return put(path, "\n".join(lines).encode())


def test_masks_that_cannot_be_used_are_reported_by_name(tmp_path):
    masks = masks_for(tmp_path / "masks", 2)
    put(masks / "002.png", encode(np.zeros((9, 9), np.uint8), ".png"))
    for name in ("003.png", "003_EX.png", "stray.png"):
        put(masks / name, (masks / "000.png").read_bytes())
    truth = exudask.ingest(archive(tmp_path / "in", 5), tmp_path / "s", masks=masks).truth
    assert (truth.masks, truth.unmatched_masks) == (2, ["masks/stray.png"])
    named = sorted(line.split()[0] for line in truth.rejected)
    assert named == ["masks/002.png,", "masks/003.png"]
    assert "003_EX.png" in str(truth.rejected)
    assert rows(tmp_path / "s")["label"].tolist() == ["yes", "no", "", "", ""]
    assert (exudask.open(tmp_path / "s").truth("in/000.jpg") == picture(0)[1]).all()
    with pytest.raises(exudask.UsageError, match="no mask"):
        exudask.open(tmp_path / "s").truth("in/004.jpg")


def test_a_conflict_stores_nothing_unless_it_is_meant(tmp_path):
    store = tmp_path / "s"
    exudask.ingest(archive(tmp_path / "in", 3), store, masks=masks_for(tmp_path / "masks", 1))
    labels = table(
        tmp_path / "l.csv",
        "image,exudates,site",
        "000,no,a",
        "001,no,b",
        "002,ungradable,b",
        "9x,no,b",
    )
    with pytest.raises(exudask.ExudaskError, match=r"000\.jpg is stored as yes, not no"):
        exudask.ingest(None, store, labels=labels)
    assert rows(store)["label"].tolist() == ["yes", "", ""]
    summary = exudask.ingest(None, store, labels=labels, replace_labels=True)
    assert (summary.truth.labels, summary.truth.unmatched_labels) == (
        {"no": 2, "ungradable": 1},
        ["9x"],
    )
    assert summary.truth.overruled == [
        "in/000.jpg was yes",
        "in/000.jpg keeps its mask, now unused",
    ]
    assert (exudask.open(store).truth("in/000.jpg") == picture(0)[1]).all()
    assert exudask.evaluate(store, model=PROBE).runs.popitem()[1]["pixels"] is None
    assert rows(store)[["label", "site"]].values.tolist() == [
        ["no", "a"],
        ["no", "b"],
        ["ungradable", "b"],
    ]


@pytest.fixture
def labelled(tmp_path):
    put(archive(tmp_path / "in", 8) / "bad.jpg", b"no")
    lines = [f"{n:03d},{'no' if n % 2 else 'yes'},p{n // 2},{'AB'[n // 4]}" for n in range(8)]
    labels = table(tmp_path / "l.csv", "image,exudates,patient,site", *lines, "bad,yes,p9,A")
    exudask.ingest(
        tmp_path / "in", tmp_path / "s", masks=masks_for(tmp_path / "masks", 4), labels=labels
    )
    return tmp_path / "s"


def test_evaluate_equals_scikit_learn_on_the_exported_pixels(labelled, tmp_path):
    evaluation = exudask.evaluate(
        labelled, model=PROBE, by="Site", json_file=tmp_path / "m.json", plots=tmp_path / "p"
    )
    [(run, found)] = evaluation.runs.items()
    assert found["counts"] == {
        **{"judged": 8, "with_exudates": 4, "ungradable": 0},
        **{"failed": 1, "unjudged_with_exudates": 1, "left_out": 0},
    }
    assert found["pixels"]["photographs"] == 6  # Two with exudates have no outlines.
    assert found["photographs"]["auc"] == found["by"]["B"]["photographs"]["specificity"] == 1
    study = exudask.open(labelled)
    sources = [f"in/{n:03d}.jpg" for n in (0, 1, 2, 3, 5, 7)]
    truth, mask = (
        np.ravel([read(source) for source in sources]) for read in (study.truth, study.mask)
    )
    _, fp, fn, tp = metrics.confusion_matrix(truth[truth | mask], mask[truth | mask]).ravel()
    pooled = found["pixels"]["pooled"]
    assert [pooled[name] for name in ("tp", "fp", "fn")] == [tp, fp, fn]
    assert pooled["tn"] / truth.size == pytest.approx(np.pi / 4, abs=0.04)
    assert json.loads((tmp_path / "m.json").read_text())["runs"] == evaluation.runs
    assert json.loads(Snapshot(labelled).table(sections.EVALUATIONS)["summary"][0].as_py()) == found
    assert len(list((tmp_path / "p").glob("*.png"))) == 4
    assert evaluation.table.loc[("pixels, pooled", "TP"), run] == f"{tp:,}"


def test_another_lesion_type_is_measured_where_it_is_outlined_and_is_not_stored(labelled, tmp_path):
    model = dataclasses.replace(PROBE, method="fourfold", lesion_types=LESION_TYPES)
    [exudates] = exudask.evaluate(labelled, model=model).runs.values()
    with pytest.raises(exudask.UsageError, match="No photograph has a mask of haemorrhages"):
        exudask.evaluate(labelled, lesion_type="haemorrhages")
    truth = np.roll(picture(0)[1], 14, 1)
    put(tmp_path / "red/000_HE.png", encode(truth * np.uint8(255), ".png"))
    exudask.ingest(None, labelled, masks=tmp_path / "red")
    [found] = exudask.evaluate(labelled, lesion_type="haemorrhages").runs.values()
    mask = exudask.open(labelled, lesion_type="haemorrhages").mask("in/000.jpg")
    pooled = found["pixels"]["pooled"]
    assert (found["pixels"]["photographs"], pooled["tp"]) == (1, (mask & truth).sum())
    assert pooled["fp"] == (mask & ~truth).sum() and pooled["dice"] > 0.5
    stored = Snapshot(labelled).table(sections.EVALUATIONS)["summary"][0].as_py()
    assert json.loads(stored) == exudates
    with pytest.raises(exudask.UsageError, match="and no haemorrhages"):
        exudask.evaluate(labelled, model=PROBE, lesion_type="haemorrhages")


def test_where_on_a_result_screens_first_and_stores_nothing(labelled):
    where = {"exudates_found": "yes", "site": "B"}
    [found] = exudask.evaluate(labelled, model=PROBE, where=where).runs.values()
    assert (found["counts"]["judged"], exudask.status(labelled).ok) == (2, 4)
    assert not Snapshot(labelled).table(sections.EVALUATIONS)


def test_evaluate_leaves_out_the_patients_that_a_model_was_trained_on(labelled):
    model = dataclasses.replace(PROBE, trained_on=(hashlib.sha256(jpeg(0)).hexdigest(),))
    [found] = exudask.evaluate(labelled, model=model).runs.values()
    assert (found["counts"]["left_out"], found["counts"]["judged"]) == (2, 6)


def test_calibrating_changes_only_the_score_and_leaves_a_holdout(labelled, tmp_path):
    model = exudask.train(labelled, tmp_path / "m", model=PROBE, calibrate_only=True, holdout=0.25)
    assert model.calibration != PROBE.calibration and model.mask_threshold == PROBE.mask_threshold
    [found] = exudask.evaluate(labelled, model=tmp_path / "m").runs.values()
    assert (found["counts"]["left_out"], found["counts"]["judged"]) == (6, 2)
    assert found["photographs"]["sensitivity"] == found["photographs"]["specificity"] == 1


def test_each_site_is_screened_with_its_own_calibration(labelled, monkeypatch):
    monkeypatch.setattr("exudask.learning.recalibration._LEAST_IN_A_GROUP", 2)
    model = exudask.train(labelled, model=PROBE, calibrate_only=True, by="Site_")
    assert set(model.calibrations) == {"A", "B"}
    never = dataclasses.replace(model.calibration, threshold=2)
    exudask.screen(None, labelled, model=dataclasses.replace(model, calibrations={"B": never}))
    assert rows(labelled)["exudates_found"][:8].tolist() == [True, False] * 2 + [False] * 4


def test_training_without_outlines_points_to_calibration(tmp_path):
    labels = table(tmp_path / "l.csv", "image,exudates", "000,yes", "001,no")
    exudask.ingest(archive(tmp_path / "in", 2), tmp_path / "s", labels=labels)
    with pytest.raises(exudask.UsageError, match="--calibrate-only"):
        exudask.train(tmp_path / "s", method="fsvm")
    with pytest.raises(exudask.UsageError, match="not overwritten"):
        exudask.train(tmp_path / "s", labels, model=PROBE, calibrate_only=True)


def test_the_same_seed_gives_the_same_model_on_threads_and_on_a_cluster(labelled):
    digests = [
        exudask.train(labelled, method="logistic", seed=seed, **where).digest
        for seed, where in ((1, {}), (1, {"scheduler": "local", "workers": 2}), (2, {}))
    ]
    assert digests[0] == digests[1] != digests[2]
