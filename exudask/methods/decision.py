"""From findings to decisions: arithmetic on a table, the same for one photograph or a million."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.lesion_types import COUNT_COLUMNS, LEVEL_COLUMNS
from exudask.models.model import Calibration
from exudask.retina.quality import GOOD_ENOUGH

if TYPE_CHECKING:
    from exudask.methods.base import Method

#: A poor photograph is still flagged from this score up.
PLAIN_SCORE = 0.9
NO_MACULA = "the macula is not in view"
NEVER_CLEARS = "the model only outlines, and clears no eye"
_NO_LESION = "the model scores it as positive, yet can point to no lesion"
#: The findings that a decision rests on.
GROUNDS = (
    *("status", "reason", "quality_score", "evidence", "referral_evidence", "peaks_on_disc"),
    *("mask_level", "fovea_x", "nearest_exudate_dd"),
)
# What an exudate-free photograph has, whatever its candidates.
_WITHOUT_EXUDATES = {"exudate_pixels": 0, "lesions": 0, "exudate_area_da": 0.0}
_WITHOUT_EXUDATES |= dict.fromkeys(("mask_level", "nearest_exudate_dd"))  # type: ignore[arg-type]
_ONLY_IF_JUDGED = {
    *_WITHOUT_EXUDATES,
    *COUNT_COLUMNS.values(),
    *LEVEL_COLUMNS.values(),
    *("evidence", "referral_evidence", "disc_x", "disc_y", "disc_diameter", "fovea_x", "fovea_y"),
}


@dataclass(frozen=True)
class Rule:
    """How to decide. `groups` replace `exudates` for photographs with that value in column `by`."""

    exudates: Calibration
    by: str | None = None
    groups: Mapping[str, Calibration] = field(default_factory=dict)
    referral: Calibration | None = None
    min_quality: float = GOOD_ENOUGH
    #: Without it, a low score decides nothing, and the outlines still show.
    clears: bool = True

    @classmethod
    def of(cls, method: Method[Any]) -> Self:
        model, cut_offs = method.model, method.cut_offs

        def cut(calibration: Calibration, at: float | None) -> Calibration:
            return calibration if at is None else replace(calibration, threshold=at)

        if model.referral is None and cut_offs.referral_threshold is not None:
            raise UsageError(
                f"This {model.method} model has no referral score to set a threshold on."
            )
        return cls(
            cut(model.calibration, cut_offs.threshold),
            model.calibrated_by,
            {name: cut(each, cut_offs.threshold) for name, each in model.calibrations.items()},
            model.referral and cut(model.referral, cut_offs.referral_threshold),
            GOOD_ENOUGH if cut_offs.min_quality is None else cut_offs.min_quality,
            method.clears,
        )


def decide(rule: Rule, findings: pa.Table, groups: pa.Array | None = None) -> pa.Table:
    """`findings` as users see them, with scores, decisions and the grade. It needs only `GROUNDS`.

    `groups` is each photograph's text in the column `rule.by`. A row of nulls stays one.
    """
    score, found = _scored(rule, _numbers(findings["evidence"]), groups)
    poor = _numbers(findings["quality_score"]) < rule.min_quality
    plain = found & (score >= PLAIN_SCORE) & ~_flags(findings["peaks_on_disc"])
    outlined, macula = (_flags(findings[name].is_valid()) for name in ("mask_level", "fovea_x"))
    examined = _flags(pc.equal(findings["status"], "ok"))
    judged = examined & (plain | ~poor) & (outlined | ~found)
    answered = found | rule.clears

    nearest = _numbers(findings["nearest_exudate_dd"])
    # IDRiD's risk of macular oedema. Exudates at an unknown distance may be on the fovea.
    grade = np.where(found, np.where(nearest > 1, 1, 2), 0)
    graded = judged & answered & np.where(found, ~np.isnan(nearest), macula)
    referral_score, refer = np.full(len(score), np.nan), grade == 2
    if rule.referral:
        referral_score = rule.referral.score(_numbers(findings["referral_evidence"]))
        refer |= referral_score >= rule.referral.threshold
    # Clearing an eye takes a view of its macula, and a model that sees more than exudates.
    settled = judged & (refer | (graded & (rule.referral is not None)))

    reasons = pc.make_struct(
        ~examined | poor, ~judged, ~answered, ~macula, field_names=list("abcd")
    )
    decided = {
        "status": pc.if_else(examined & ~judged, "ungradable", findings["status"]),
        "reason": pc.case_when(
            reasons, findings["reason"], _NO_LESION, NEVER_CLEARS, NO_MACULA, ""
        ),
        "score": pa.array(score, mask=~judged),
        "exudates_found": pa.array(found, mask=~(judged & answered)),
        "dme_grade": pa.array(grade, mask=~graded),
        "referral_score": pa.array(referral_score, mask=~judged | np.isnan(referral_score)),
        "referral_suggested": pa.array(refer, mask=~settled),
    }
    columns = dict(zip(findings.column_names, findings.columns, strict=True))
    shown = found | ~answered
    for name in columns.keys() & _WITHOUT_EXUDATES.keys():
        none = pa.scalar(_WITHOUT_EXUDATES[name], columns[name].type)
        columns[name] = pc.if_else(shown | ~_flags(columns[name].is_valid()), columns[name], none)
    for name in columns.keys() & _ONLY_IF_JUDGED:
        columns[name] = pc.if_else(judged, columns[name], None)
    return pa.table(columns | decided)


def _scored(rule: Rule, evidence: Array, groups: pa.Array | None) -> tuple[Array, Array]:
    score = rule.exudates.score(evidence)
    found = score >= rule.exudates.threshold
    for name, calibration in rule.groups.items() if groups is not None else ():
        here = _flags(pc.equal(groups, name))
        score[here] = calibration.score(evidence[here])
        found[here] = score[here] >= calibration.threshold
    return score, found


def _numbers(column: Any) -> Array:
    return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _flags(column: Any) -> Array:
    return np.asarray(pc.fill_null(column, False).to_numpy(zero_copy_only=False))
