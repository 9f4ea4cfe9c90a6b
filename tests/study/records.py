"""Stores that hold only rows, so that a test can say what each photograph showed."""

import hashlib
import json
from dataclasses import replace
from datetime import datetime

from exudask.methods.decision import Rule
from exudask.models.model import Calibration
from exudask.store import sections
from exudask.store.batch import now
from exudask.store.runs import Run, register
from exudask.store.writer import Writer
from tests.support import PROBE

RULE = Rule(Calibration(), referral=Calibration())
_CLEAR = {"status": "ok", "reason": "", "quality_score": 1.0, "fovea_x": 1.0, "mask_level": 9}
_CLEAR |= {"evidence": -3.0, "referral_evidence": -3.0, "nearest_exudate_dd": 0.5}
SHOWS = {
    "clear": _CLEAR,
    "disc only": _CLEAR | {"fovea_x": None, "nearest_exudate_dd": None},
    "macula": _CLEAR | {"evidence": 3.0},
    "periphery": _CLEAR | {"evidence": 2.0, "nearest_exudate_dd": 2.0},
    "unplaced": _CLEAR | {"evidence": 2.0, "fovea_x": None, "nearest_exudate_dd": None},
    "bleeding": _CLEAR | {"referral_evidence": 3.0},
    "ungradable": {"status": "ungradable", "reason": "blurred"},
    "failed": {"status": "failed", "reason": "broken"},
    "pending": None,
}


def photo(patient, eye, day, shows="clear", **more):
    """`more`: `file`, `picture`, `header`, `seen`, `columns`, `truth`, and `findings`."""
    return {"patient": patient, "eye": eye, "day": day, "shows": shows} | more


def store_of(path, photos, model=PROBE):
    rows, findings, truth = [], [], []
    for number, each in enumerate(photos):
        name, file = {"photo_id": f"{number:016d}"}, each.get("file", f"{number:04d}.jpg")
        rows.append(
            name
            | {"source": file, "uri": f"/in/{file}", "key": number, "sequence": number}
            | {"sha256": sha256(each.get("picture", number)), "page": 0, "pages": 1}
            | {"patient": each["patient"], "eye": each["eye"], "laterality": each.get("header", "")}
            | {"taken_at": each["day"] and datetime.fromisoformat(each["day"])}
            | {"columns": json.dumps(each.get("columns", {})), "ingested_at": now()}
            | {"error": "", "pseudonym": ""}
        )
        if shown := SHOWS[each["shows"]]:
            seen = {"laterality_seen": each.get("seen", ""), "screened_at": now()}
            findings.append(name | shown | seen | each.get("findings", {}))
        if "truth" in each:
            truth.append(name | {"columns": "{}"} | each["truth"])
    with Writer(path, create=True) as writer:
        register(writer, run := _run(model, RULE), model)
        parts = {sections.PHOTOS: rows, run.section: findings, sections.TRUTH: truth}
        writer.commit([batch for part in parts.items() for batch in writer.write(*part)])
    return path


def another_run(store, model=PROBE, **changes):
    """The name of a run that decides otherwise on the same findings."""
    with Writer(store) as writer:
        register(writer, run := _run(model, replace(RULE, **changes)), model)
    return run.name


def sha256(picture):
    return hashlib.sha256(str(picture).encode()).hexdigest()


def _run(model, rule):
    return Run("probe", {}, model.digest, "", "1", 512, findings="probe-0", rule=rule)
