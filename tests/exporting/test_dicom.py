import io
import json
import shutil
import socket
import subprocess
from contextlib import suppress
from urllib.request import ProxyHandler, Request, build_opener

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import uid

import exudask
from exudask.cli.main import run
from exudask.inputs.photos import decode
from exudask.lesion_types import LESION_TYPES
from exudask.rendering.pictures import encode
from tests.exporting.stores import FOURFOLD, contents, shown
from tests.inputs.forms import dicom
from tests.support import jpeg, put, screen, wait_for

NAME = "Żółć^Zoë"
JUDGED = ["ill", "odd", "pages#1", "pages#2", "well"]
UNJUDGED = {"cut": "failed", "grey": "ungradable"}


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{missing} are not on PATH")


def source(number, *frames, **tags):
    usual = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientName": NAME,
        "PatientBirthDate": "19600102",
        "PatientSex": "F",
        "IssuerOfPatientID": "CLINIC",
        "StudyInstanceUID": "1.2.826.1",
        "StudyDate": "20260304",
        "StudyTime": "101112",
        "StudyID": "S1",
        "AccessionNumber": "A77",
        "SeriesInstanceUID": f"1.2.826.2.{number}",
        "SOPInstanceUID": f"1.2.826.3.{number}",
        "Modality": "OP",
        "ImageLaterality": "L",
    }
    return dicom(frames, **usual | tags)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("dicom")
    # Frames of this size do not end on a byte.
    ill, well = (
        np.pad(decode(each).rgb, ((0, 1), (0, 3), (0, 0))) for each in (jpeg(0), jpeg(1, 0))
    )
    odd = source(3, ill, PatientName="ONEWORD", PatientSex="U", SOPClassUID="1.2.826.99")
    files = {
        "ill": source(1, ill),
        "well": source(2, well, ImageLaterality="", SOPClassUID=uid.VLPhotographicImageStorage),
        "odd": odd.replace(b"19600102", b"02.01.60"),
        "pages": source(4, well, ill),
        "grey": source(5, np.repeat(well[..., 1:2], 3, 2)),
        "cut": source(6, ill)[:90_000],
        "homeless": dicom([well]),
        "plain": jpeg(0),
        "broken": encode(well, ".jpg")[:900],
    }
    for name, content in files.items():
        put(root / f"in/{name}.dcm", content)
    lines = ["path,code", *(f"in/{name}.dcm,{name}" for name in files)]
    table = put(root / "paths.csv", "\n".join(lines).encode())
    screen(table, root / "s", model=FOURFOLD, id_column="code")
    exudask.export(root / "s", dicom=root / "out")
    return root


def said(report):
    """Each item of a report's tree, by its name."""
    items = {}
    for item in report.get("ContentSequence", ()):
        name = item.ConceptNameCodeSequence[0].CodeMeaning
        if item.ValueType == "NUM":
            items[name] = float(item.MeasuredValueSequence[0].NumericValue)
        elif item.ValueType == "CODE":
            items[name] = item.ConceptCodeSequence[0].CodeMeaning
        elif item.ValueType == "TEXT":
            items[name] = item.TextValue
        items |= said(item)
    return items


def references(made, instance):
    sequences = (element.value for element in made.iterall() if element.VR == "SQ")
    return [i for s in sequences for i in s if i.get("ReferencedSOPInstanceUID") == instance]


def test_every_object_lies_in_its_sources_study_as_research(root):
    names = [f"{name}.seg.dcm" for name in JUDGED] + [f"{n}.sr.dcm" for n in (*JUDGED, *UNJUDGED)]
    assert shown(root / "out") == sorted(names)
    uids = set()
    for name in names:
        stem, _, page = name.partition(".")[0].partition("#")
        made = pydicom.dcmread(root / "out" / name)
        given = pydicom.dcmread(root / f"in/{stem}.dcm", stop_before_pixels=True)
        for tag in ("StudyInstanceUID", "PatientID", "PatientName", "IssuerOfPatientID"):
            assert made[tag].value == given[tag].value
        assert (made.AccessionNumber, made.ContentQualification) == ("A77", "RESEARCH")
        pointing = references(made, given.SOPInstanceUID)
        assert {item.ReferencedSOPClassUID for item in pointing} == {given.SOPClassUID}
        frames = {item.get("ReferencedFrameNumber") for item in pointing} - {None}
        assert frames == ({int(page)} if page else set())
        uids |= {made.SOPInstanceUID, made.SeriesInstanceUID}
    assert len(uids) == 2 * len(names)


@pytest.mark.parametrize("name", ["ill", "well", "pages#2"])
def test_segments_and_numbers_are_the_stores(root, name):
    frames = pydicom.dcmread(root / f"out/{name}.seg.dcm").pixel_array
    for frame, lesion_type in zip(frames, LESION_TYPES, strict=True):
        assert np.array_equal(frame, exudask.open(root / "s", lesion_type=lesion_type).mask(name))
    first = hd.seg.segread(root / f"out/{name}.seg.dcm").get_segment_description(1)
    assert first.segment_label == "exudates" and frames[0].any() == (name != "well")
    row = exudask.open(root / "s").table.set_index("source").loc[name]
    report = said(pydicom.dcmread(root / f"out/{name}.sr.dcm"))
    assert report["Exudates found"] == ("No" if name == "well" else "Yes")
    assert report["Probability of exudates"] == pytest.approx(row["score"])
    assert report["Number of haemorrhages"] == row["haemorrhage_count"]
    assert report["Exudate pixels"] == frames[0].sum()
    assert report.get("Laterality") == (None if name == "well" else "Left")


def test_a_report_says_when_the_header_and_the_picture_name_different_eyes(tmp_path):
    for number, side in enumerate("LR"):
        put(
            tmp_path / f"in/{side}.dcm",
            source(number, decode(jpeg(1, 0)).rgb, ImageLaterality=side),
        )
    screen(tmp_path / "in", tmp_path / "s")
    exudask.export(tmp_path / "s", dicom=tmp_path / "out")
    reasons = [said(pydicom.dcmread(file)).get("Reason", "") for file in tmp_path.rglob("*.sr.dcm")]
    assert sorted("the eye is in doubt" in reason for reason in reasons) == [False, True]


@pytest.mark.parametrize("name", UNJUDGED)
def test_an_unjudged_photographs_report_says_so_and_answers_nothing(root, name):
    made = pydicom.dcmread(root / f"out/{name}.sr.dcm")
    report, row = said(made), exudask.open(root / "s", where={"source": name}).table.iloc[0]
    assert (report["Status"], report["Reason"]) == (f"Not judged: {UNJUDGED[name]}", row["reason"])
    assert "NOT JUDGED" in made.SeriesDescription and "xudate" not in str(list(report))


def test_exporting_again_gives_the_same_bytes_and_counts_what_was_left_out(
    root, tmp_path, capsys, caplog, recwarn
):
    for _ in range(2):
        assert run(["export", str(root / "s"), "--dicom", str(tmp_path)]) == 0
        printed = "".join(capsys.readouterr())
        assert "2 photographs: the source is not DICOM" in printed
        assert "1 photograph: the source's header lacks" in printed
        assert "ONEWORD" not in printed + caplog.text + str([each.message for each in recwarn])
    assert contents(tmp_path) == contents(root / "out")


def test_another_result_is_another_object(root, tmp_path):
    def report():
        exudask.export(tmp_path / "s", dicom=tmp_path / "out")
        return pydicom.dcmread(tmp_path / "out/ill.dcm.sr.dcm")

    exudask.ingest(root / "in/ill.dcm", tmp_path / "s")
    pending = report()
    screen(None, tmp_path / "s")
    judged = report()
    screen(None, tmp_path / "s", settings={"threshold": 1}, make_current=True)
    reports = [pending, judged, report()]
    assert [said(each).get("Exudates found") for each in reports] == [None, "Yes", "No"]
    assert len({each.SOPInstanceUID for each in reports}) == 3


@needs("dciodvfy", "dsrdump")
@pytest.mark.parametrize(
    "name", ["ill.seg", "ill.sr", "well.seg", "pages#2.seg", "pages#2.sr", "cut.sr"]
)
def test_independent_readers_find_no_error(root, name):
    file = root / f"out/{name}.dcm"
    checked = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace")
    assert ("Segmentation" if "seg" in name else "ComprehensiveSR") in checked.stderr
    assert [line for line in checked.stderr.splitlines() if "Error" in line] == []
    reader = "dcmdump" if "seg" in name else "dsrdump"
    dumped = subprocess.run([reader, file], capture_output=True, text=True, check=True)
    assert "research output" in dumped.stdout and "E: " not in dumped.stderr


@pytest.fixture
def orthanc(tmp_path):
    """Calls the REST interface of an Orthanc of our own, which takes callers on loopback only."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"HttpPort": port, "RemoteAccessAllowed": False, "DicomServerEnabled": False}
    settings |= {"StorageDirectory": str(tmp_path), "IndexDirectory": str(tmp_path)}
    file = put(tmp_path / "orthanc.json", json.dumps(settings).encode())

    def call(path, data=None):
        request = Request(f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "x/dicom"})
        with build_opener(ProxyHandler({})).open(request) as reply:
            return reply.read() if path.endswith("/file") else json.load(reply)

    def is_up():
        assert server.poll() is None
        with suppress(OSError):
            return call("/system")

    with subprocess.Popen(["Orthanc", file], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_up)
            yield call
        finally:
            server.kill()


@needs("Orthanc")
def test_a_pacs_files_the_results_with_the_photograph_and_once(root, tmp_path, orthanc):
    stored = orthanc("/instances", (root / "in/ill.dcm").read_bytes())
    put(tmp_path / "pulled/ill", orthanc(f"/instances/{stored['ID']}/file"))
    screen(tmp_path / "pulled", tmp_path / "s")
    for folder, status in (("a", "Success"), ("b", "AlreadyStored")):
        exudask.export(tmp_path / "s", dicom=tmp_path / folder)
        files = sorted((tmp_path / folder).rglob("*.dcm"))
        replies = [orthanc("/instances", file.read_bytes()) for file in files]
        assert [reply["Status"] for reply in replies] == [status] * 2
    series = orthanc(f"/studies/{stored['ParentStudy']}/series")
    assert sorted(each["MainDicomTags"]["Modality"] for each in series) == ["OP", "SEG", "SR"]
    assert orthanc(f"/instances/{replies[1]['ID']}/simplified-tags")["PatientName"] == NAME
    back = pydicom.dcmread(io.BytesIO(orthanc(f"/instances/{replies[0]['ID']}/file")))
    assert np.array_equal(back.pixel_array, exudask.open(tmp_path / "s").mask("pulled/ill"))
