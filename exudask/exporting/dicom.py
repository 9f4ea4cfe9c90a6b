"""A photograph's result as DICOM objects in its source's study: a Segmentation and a report."""

import hashlib
import io
import uuid
from contextlib import suppress
from datetime import datetime

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.valuerep import DA, TM

from exudask.errors import BadPhoto
from exudask.exporting.dicom_report import RESEARCH_ONLY, lesion_code, report_content
from exudask.exporting.photograph import Photograph, is_judged
from exudask.inputs import dicom, formats
from exudask.inputs.locations import read_bytes
from exudask.inputs.pictures import as_bad_photo
from exudask.rendering.overlay import COLOURS
from exudask.version import __version__

NOT_DICOM = "the source is not DICOM"
_UNREADABLE = "the source's header cannot be read"
_NO_STUDY = "the source's header lacks the UID of its study, series, instance or class"
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def dicom_files(photograph: Photograph) -> dict[str, bytes] | str:
    """The files by extension, or the reason why there are none."""
    try:
        data = _source_bytes(photograph)
        if not formats.is_dicom(data):
            return NOT_DICOM
        with as_bad_photo(data):
            source = dicom.read(data)
            if not all(source.get(name) for name in _UIDS):
                return _NO_STUDY
            filing = _Filing(photograph, source)
        objects: dict[str, hd.SOPClass] = {}
        if is_judged(photograph.item):
            objects[".seg.dcm"] = filing.segmentation()
        objects[".sr.dcm"] = filing.report(objects.get(".seg.dcm"))
        with as_bad_photo(data):  # This reads the rest of the header.
            return {extension: filing.finished(each) for extension, each in objects.items()}
    except BadPhoto:
        return _UNREADABLE


def _source_bytes(photograph: Photograph) -> bytes:
    photo = photograph.item.photo
    if photo["length"] is not None:
        return photograph.store.blob(photo)
    if not photo["error"]:
        return b""
    with suppress(OSError):  # The store keeps no copy of a file that failed.
        data = read_bytes(photo["uri"]) if photo["sha256"] else b""
        if hashlib.sha256(data).hexdigest() == photo["sha256"]:
            return data
    raise BadPhoto(_UNREADABLE)


class _Filing:
    """What a photograph's objects share."""

    def __init__(self, photograph: Photograph, source: Dataset) -> None:
        self._photograph, self._source = photograph, source
        item = photograph.item
        self._run = photograph.run.name if photograph.run else "none"
        self._frame = item.photo["page"] + 1 if dicom.extent(source)[2] > 1 else None
        self._side = dicom.laterality(source)
        self._orientation = source.get("PatientOrientation")
        # highdicom refuses ophthalmic photographs, which have frames but no geometry, and dates
        # that cameras misspell, and logs odd names. So it is shown a plain, nameless picture.
        self._plain = plain = Dataset()
        for name in (*_UIDS, "Rows", "Columns", *_REQUIRED):
            setattr(plain, name, None if name in _REQUIRED else source[name].value)
        self._class = source.SOPClassUID
        plain.SOPClassUID = source.SOPClassUID = uid.SecondaryCaptureImageStorage

    def segmentation(self) -> hd.seg.Segmentation:
        masks = self._photograph.masks()
        algorithm = hd.AlgorithmIdentificationSequence(
            "exudask", codes.DCM.ArtificialIntelligence, self._run
        )
        segments = [
            hd.seg.SegmentDescription(
                number,
                name.replace("_", " "),
                codes.SCT.MorphologicallyAbnormalStructure,
                lesion_code(name),
                hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
                algorithm,
                anatomic_regions=[codes.SCT.Retina],
                display_color=hd.color.CIELabColor.from_rgb(*COLOURS[name]),
            )
            for number, name in enumerate(masks, 1)
        ]
        made = hd.seg.Segmentation(
            [self._plain],
            np.moveaxis(np.stack(list(masks.values())), 0, 2)[None],
            hd.seg.SegmentationTypeValues.BINARY,
            segments,
            series_instance_uid=self._uid("segmentation's series"),
            series_number=9001,
            sop_instance_uid=self._uid("segmentation"),
            instance_number=1,
            manufacturer="exudask",
            manufacturer_model_name="exudask",
            software_versions=__version__,
            device_serial_number=self._run,
            content_label="LESIONS",
            content_description=RESEARCH_ONLY,
            omit_empty_frames=False,  # So that frame n is always segment n.
        )
        for each in (*made.DimensionOrganizationSequence, *made.DimensionIndexSequence):
            each.DimensionOrganizationUID = self._uid("dimensions")
        made.PatientOrientation = self._orientation
        if self._side:
            made.ImageLaterality = self._side
        return made

    def report(self, segmentation: Dataset | None) -> hd.SOPClass:
        content = report_content(self._photograph, self._plain, self._side, segmentation, self._uid)
        return hd.sr.ComprehensiveSR(
            [self._plain, *filter(None, [segmentation])],
            content,
            series_instance_uid=self._uid("report's series"),
            series_number=9002,
            sop_instance_uid=self._uid("report"),
            instance_number=1,
            manufacturer="exudask",
            software_versions=__version__,
            is_complete=segmentation is not None,
        )

    def finished(self, made: hd.SOPClass) -> bytes:
        """With the real source in the plain one's place, and no trace of the export's time."""
        source, item = self._source, self._photograph.item
        made.copy_patient_and_study_information(source)
        if "SpecificCharacterSet" in source:
            made.SpecificCharacterSet = source.SpecificCharacterSet
        for element in list(made.iterall()):
            for reference in element.value if element.VR == "SQ" else ():
                if reference.get("ReferencedSOPInstanceUID") == source.SOPInstanceUID:
                    reference.ReferencedSOPClassUID = self._class
                    if self._frame and element.keyword == "SourceImageSequence":
                        reference.ReferencedFrameNumber = self._frame
        moment: datetime = (item.result or {}).get("screened_at") or item.photo["ingested_at"]
        made.ContentDate = made.InstanceCreationDate = DA(moment.astimezone().date())
        made.ContentTime = made.InstanceCreationTime = TM(moment.astimezone().time())
        del made.ContributingEquipmentSequence  # It names highdicom, and the time.
        made.ContentQualification = "RESEARCH"
        outcome = "" if is_judged(item) else ", NOT JUDGED"
        made.SeriesDescription = f"exudask{outcome}: {RESEARCH_ONLY}"
        made.save_as(file := io.BytesIO(), enforce_file_format=True)
        return file.getvalue()

    def _uid(self, purpose: str) -> str:
        """The same for the same result. An archive drops a second object with one UID."""
        item = self._photograph.item
        said = [(item.result or {}).get(name) for name in ("status", "reason", "score")]
        facts = (purpose, item.photo["sha256"], item.photo["page"], item.photo["error"], *said)
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr(('exudask', self._run, facts))).int}"
