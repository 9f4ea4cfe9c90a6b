"""What a photograph's Structured Report says, as DICOM's Measurement Report (TID 1500)."""

import uuid
from collections.abc import Callable
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from exudask.exporting.photograph import Photograph, is_judged
from exudask.lesion_types import COUNT_COLUMNS
from exudask.store.batch import Row

RESEARCH_ONLY = "research output, not for diagnosis"

_DEVICE = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, 'exudask').int}"
_SIDES = {"L": codes.SCT.Left, "R": codes.SCT.Right}
_NO_UNIT = Code("1", "UCUM", "no units")
# Each of the table's columns, with its code, meaning and unit. A code has 16 letters at most.
_NUMBERS = {
    "score": ("SCORE", "Probability of exudates", _NO_UNIT),
    "referral_score": ("REFERRAL_SCORE", "Probability of referable retinopathy", _NO_UNIT),
    "dme_grade": ("DME_GRADE", "Risk of macular oedema, 0 to 2", _NO_UNIT),
    "exudate_pixels": ("EXUDATE_PIXELS", "Exudate pixels", Code("{pixels}", "UCUM", "pixels")),
    "exudate_area_da": ("EXUDATE_AREA_DA", "Exudate area in disc areas", _NO_UNIT),
    "nearest_exudate_dd": ("NEAREST_DD", "Fovea to nearest exudate in disc diameters", _NO_UNIT),
    "quality_score": ("QUALITY_SCORE", "Quality of the photograph, 0 to 1", _NO_UNIT),
}
_ANSWERS = {
    "exudates_found": ("EXUDATES_FOUND", "Exudates found"),
    "referral_suggested": ("REFERRAL", "Referral suggested"),
}


def _code(value: str, meaning: str) -> Code:
    """DICOM keeps schemes that start with 99 for private codes."""
    return Code(value, "99EXUDASK", meaning)


def lesion_code(lesion_type: str) -> Code:
    return _code(lesion_type.upper(), lesion_type.replace("_", " ").capitalize())


def report_content(
    photograph: Photograph,
    source: Dataset,
    side: str,
    segmentation: Dataset | None,
    uid: Callable[[str], str],
) -> Any:
    """A group for the whole photograph, and then one for each segment. `uid` names things."""
    item = photograph.item
    frames = [item.photo["page"] + 1] if (item.photo["pages"] or 1) > 1 else None
    picture = source.SOPClassUID, source.SOPInstanceUID, frames
    result: Row = item.result or {}
    judged = is_judged(item)
    status = "failed" if item.photo["error"] else result.get("status", "pending")
    outcome = _code(status.upper(), "Judged" if judged else f"Not judged: {status}")
    # An unjudged photograph answers nothing, so no reader can take it for a healthy one.
    numbers, answers = (_NUMBERS, _ANSWERS) if judged else ({}, {})
    whole = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid("photograph"), "photograph"),
        finding_sites=[sr.FindingSite(codes.SCT.Retina, _SIDES.get(side))],
        measurements=[
            sr.Measurement(_code(value, meaning), result[column], unit)
            for column, (value, meaning, unit) in numbers.items()
            if result[column] is not None
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(_code("STATUS", "Status"), outcome),
            *(
                sr.QualitativeEvaluation(_code(*name), _answer(result[column]))
                for column, name in answers.items()
            ),
        ],
        source_images=[sr.SourceImageForMeasurementGroup(*picture)],
    )
    notes = {
        _code("REASON", "Reason"): item.photo["error"] or result.get("reason"),
        _code("RUN", "Run"): photograph.run and photograph.run.name,
        _code("USE", "Use"): RESEARCH_ONLY,
    }
    for title, text in notes.items():
        if text:  # Every character set that the source may have includes ASCII.
            plain = text.encode("ascii", "replace").decode()
            whole[0].ContentSequence.append(sr.TextContentItem(title, plain, "CONTAINS"))
    groups: list[Any] = [whole]
    for number, name in enumerate(photograph.lesion_types if segmentation else (), 1):
        assert segmentation
        outlined = sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            segment_number=number,
            source_images=[sr.SourceImageForSegmentation(*picture)],
        )
        # No Finding item: beside a count of 0, one would read as if the lesion were there.
        counted = _code(f"N_{name.upper()}", f"Number of {name.replace('_', ' ')}")
        count = sr.Measurement(counted, result[COUNT_COLUMNS[name]], _NO_UNIT)
        groups.append(
            sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                sr.TrackingIdentifier(uid(name), name),
                referenced_segment=outlined,
                measurements=[count],
            )
        )
    device = sr.DeviceObserverIdentifyingAttributes(_DEVICE, "exudask")
    observer = sr.ObserverContext(codes.DCM.Device, device)
    return sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        _code("SCREENING", "Automatic screening of a retinal photograph"),
        groups,
    )


def _answer(value: bool | None) -> Code:
    known: Code = codes.SCT.Yes if value else codes.SCT.No
    return _code("UNDETERMINED", "Undetermined") if value is None else known
