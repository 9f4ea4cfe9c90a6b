"""A method whose low scores prove nothing gives its outlines, and no output calls an eye clear."""

import numpy as np
import pydicom
import pytest

import exudask
from exudask.cli.main import run
from exudask.inputs.photos import decode
from exudask.methods.decision import NEVER_CLEARS
from exudask.methods.registry import method_type
from exudask.rendering.overlay import caption
from exudask.study import summaries
from tests.exporting.test_dicom import said, source
from tests.support import PROBE, jpeg, put, screen

# So high that the exudates which it outlines do not flag the eye.
UNREACHED = {"threshold": 1}


@pytest.fixture(autouse=True)
def never_clears(monkeypatch):
    monkeypatch.setattr(method_type("probe"), "clears", False)


def test_no_output_of_a_store_clears_an_eye(tmp_path, capsys):
    store, lines = tmp_path / "s", ["path,patient,eye,taken_at,exudates"]
    for number, (eye, clusters) in enumerate({"L": 3, "R": 0}.items()):
        rgb = decode(jpeg(number, clusters)).rgb[:, :: 1 if eye == "L" else -1]
        put(tmp_path / f"{eye}.dcm", source(number, rgb.copy(), ImageLaterality=eye))
        lines.append(f"{eye}.dcm,A,{eye},2026-03-04,{'yes' if clusters else 'no'}")
    paths = put(tmp_path / "paths.csv", "\n".join(lines).encode())
    exudask.ingest(paths, store, labels=paths)
    status = screen(None, store, settings=UNREACHED).status
    assert (status.ok, status.flagged, status.undecided) == (2, 0, 2)

    study = exudask.open(store)
    table = study.table
    assert table["reason"].tolist() == [NEVER_CLEARS] * 2 and table["dme_grade"].isna().all()
    assert study.mask("L.dcm").sum() == table["exudate_pixels"][0] > 0
    assert len(study.lesions) == table["lesions"].sum() > 0
    eyes, visits = summaries.by_eye(table), summaries.by_visit(table)
    for rows in (table, eyes, visits, summaries.by_patient(table)):
        assert len(rows) and rows["exudates_found"].isna().all()
        assert rows["referral_suggested"].isna().all()
    assert all(NEVER_CLEARS in reason for reason in (*eyes["reason"], *visits["reason"]))

    exudask.export(store, dicom=tmp_path / "dicom")
    reports = [said(pydicom.dcmread(path)) for path in (tmp_path / "dicom").glob("*.sr.dcm")]
    assert [report["Exudates found"] for report in reports] == ["Undetermined"] * 2
    exudask.report(store, tmp_path / "report")
    page = (tmp_path / "report/index.html").read_text()
    assert 'id="count-undecided">2<' in page and 'id="count-negative">0<' in page
    run(["status", str(store)])
    printed = capsys.readouterr().out
    assert "2  outlined, not cleared" in printed and "no exudates" not in printed


def test_in_memory_it_outlines_and_may_flag():
    rgb = decode(jpeg(0)).rgb
    assert exudask.detect(rgb, model=PROBE).exudates_found
    found = exudask.detect(rgb, model=PROBE, settings=UNREACHED)
    assert (found.status, found.exudates_found, found.dme_grade) == ("ok", None, None)
    assert found.mask.any() and "outlined, not cleared" in caption(found.row())
    predicted = exudask.predict(rgb[None], model=PROBE, settings=UNREACHED).compute()
    assert np.isnan(predicted["exudates_found"]).all() and (predicted["mask"] == 1).any()
