"""A model is data: named arrays and a JSON description, in one `.npz` file. Never a pickle."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from exudask.arrays import Array
from exudask.atomic_files import write_atomically
from exudask.errors import ExudaskError, UsageError
from exudask.inputs.locations import is_url, locate, to_address
from exudask.lesion_types import EXUDATES, LESION_TYPES

FORMAT_VERSION = 2
_DESCRIPTION = "model.json"


@dataclass(frozen=True)
class Calibration:
    """Turns a method's evidence into a probability; the answer is yes from `threshold` up."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    def __post_init__(self) -> None:
        if not np.isfinite([self.slope, self.intercept, self.threshold]).all():
            raise UsageError("A calibration takes finite numbers.")
        for name, value in vars(self).items():  # So that 1 and 1.0 give one digest.
            object.__setattr__(self, name, float(value))

    def score(self, evidence: Any) -> Any:
        """Of a number, or of an array."""
        return 0.5 + 0.5 * np.tanh((self.slope * evidence + self.intercept) / 2)


@dataclass(frozen=True, eq=False)
class Model:
    """All that a method learnt: `exudask.Model.load("mine.npz")`.

    `arrays` and `parameters` (JSON values) are the method's own. `settings` are those that it was
    fitted with, and become its defaults. `calibrations` replace `calibration` for photographs with
    that value in the column `calibrated_by`. `trained_on` holds the SHA-256 of every photograph
    that any part was fitted on; `validation` holds the held-out figures of that training, and
    `summary` what `train` prints. A mask starts at the probability `mask_threshold`, or at its
    type's in `mask_thresholds`. `referral` calibrates the evidence of referable retinopathy.
    """

    method: str
    arrays: Mapping[str, Array] = field(default_factory=dict, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    mask_threshold: float = 0.5
    calibration: Calibration = Calibration()
    calibrated_by: str | None = None
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    trained_on: tuple[str, ...] = field(default=(), repr=False)
    validation: Mapping[str, float] = field(default_factory=dict)
    summary: str = field(default="", repr=False)
    credit: str = ""
    lesion_types: tuple[str, ...] = (EXUDATES,)
    mask_thresholds: Mapping[str, float] = field(default_factory=dict)
    referral: Calibration | None = None

    def __post_init__(self) -> None:
        if self.lesion_types[:1] != (EXUDATES,) or not {*self.lesion_types} <= {*LESION_TYPES}:
            raise UsageError(f"A model outlines exudates, and then any of {LESION_TYPES[1:]}.")
        if not all(0 <= self.threshold_of(name) < np.inf for name in self.lesion_types):
            raise UsageError("A mask's threshold is a probability.")

    def threshold_of(self, lesion_type: str) -> float:
        return float(self.mask_thresholds.get(lesion_type, self.mask_threshold))

    @cached_property
    def digest(self) -> str:
        """A hash of the content, the same however the file was compressed."""
        return hashlib.sha256(self._description() + self.findings_digest.encode()).hexdigest()

    @cached_property
    def findings_digest(self) -> str:
        """A hash of only those parts that shape maps, lesions and evidence."""
        thresholds = {name: self.threshold_of(name) for name in self.lesion_types}
        content = hashlib.sha256(json.dumps([self.parameters, thresholds], sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):
            content.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
        return content.hexdigest()

    def _description(self) -> bytes:
        described = asdict(replace(self, arrays={}))
        del described["arrays"]
        return json.dumps({"format": FORMAT_VERSION, **described}, sort_keys=True).encode()

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        members: dict[str, Any] = {_DESCRIPTION: np.frombuffer(self._description(), np.uint8)}
        np.savez_compressed(buffer, allow_pickle=False, **members, **self.arrays)
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        system, location = locate(str(path))
        if is_url(to_address(str(path))):
            system.pipe_file(location, self.to_bytes())
        else:  # fsspec would empty an older model before it writes this one.
            write_atomically(Path(location).resolve(), self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> Model:
        try:
            arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
            described = json.loads(arrays.pop(_DESCRIPTION).tobytes())
            if (version := described.pop("format")) > FORMAT_VERSION:
                raise ExudaskError(f"{name} has the newer format {version}: upgrade exudask.")
            return replace(msgspec.convert(described, cls), arrays=arrays)
        except ExudaskError:
            raise
        except Exception as error:  # A broken archive can raise almost anything.
            raise ExudaskError(f"{name} is damaged, or is not an exudask model.") from error

    @classmethod
    def load(cls, path: str | Path) -> Model:
        system, location = locate(str(path))
        try:
            data = system.cat_file(location)
        except FileNotFoundError, IsADirectoryError, NotADirectoryError:
            raise ExudaskError(f"There is no model file at {path}.") from None
        return cls.from_bytes(data, str(path))


@cache
def bundled(name: str) -> Model:
    """A model that comes with the package: a method's name, or `landmarks`."""
    data = (files("exudask.models") / "bundled" / f"{name}.npz").read_bytes()
    return Model.from_bytes(data, f"The bundled model {name}")
