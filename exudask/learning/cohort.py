"""The cohort that a method trains on: stores' labelled photographs, reached through the workers."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exudask.arrays import Array
from exudask.errors import BadPhoto, UsageError
from exudask.execution.engine import Engine
from exudask.learning.features import stored_features
from exudask.learning.labelled import Labelled, labelled_photos
from exudask.lesion_types import EXUDATES
from exudask.methods.abilities import describing
from exudask.methods.base import Method
from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.findings import examine
from exudask.methods.training import Example, FrameFunction, Truth, hold_out
from exudask.metrics import ranking
from exudask.models.model import Model
from exudask.retina.frame import in_field
from exudask.retina.lesions import LEVELS
from exudask.retina.quality import GOOD_ENOUGH
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.items import frame_of, is_outlined, truth_of, truth_row

log = logging.getLogger(__name__)


class Evidence(NamedTuple):
    exudates: float
    referral: float | None


@dataclass(frozen=True)
class Member:
    store: Snapshot
    labelled: Labelled

    @property
    def example(self) -> Example:
        photo = self.labelled.item.photo
        name = photo["sha256"] + (f"-{photo['frame']}" if photo["page"] else "")
        return Example(
            name, self.labelled.group, self.labelled.has_exudates, is_outlined(self.labelled.item)
        )


class StoreCohort:
    """Implements `methods.training.Cohort`."""

    def __init__(
        self,
        engine: Engine,
        method: Method[Any],
        members: Sequence[Member],
        seed: int,
        sensitivity: float,
    ) -> None:
        self._engine, self._method = engine, method
        self._members = {member.example.sha256: member for member in members}
        self._passes = 0
        self.examples: Sequence[Example] = [
            self._members[name].example for name in sorted(self._members)
        ]
        self.seed, self.sensitivity = seed, sensitivity

    def each[Result](
        self, function: FrameFunction[Result], examples: Sequence[Example], name: str = "sample"
    ) -> list[Result]:
        self._passes += 1
        side, seed = self._method.side, (self.seed, self._passes)
        tasks = (
            partial(
                _on_frame, function, self._members[e.sha256], side, self._method.lesion_types, seed
            )
            for e in examples
        )
        return list(self._engine.map(tasks, name, len(examples)))

    def features(self, examples: Sequence[Example]) -> Array:
        members = [self._members[example.sha256] for example in examples]
        method = describing(self._method)
        values = np.empty((len(members), len(method.feature_names)))
        for store in dict.fromkeys(member.store for member in members):
            here = [index for index, member in enumerate(members) if member.store is store]
            items = [members[index].labelled.item for index in here]
            values[here] = stored_features(store, self._engine, method, items, keep=True)
        return values

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        return list(
            self._engine.map((partial(function, item) for item in items), "fit", len(items))
        )

    def calibrate(self, model: Model, held_out: Sequence[tuple[Model, Sequence[Example]]]) -> Model:
        counts, evidence = np.zeros((2, LEVELS + 1)), []
        for fitted, unseen in held_out:
            method = type(self._method)(fitted, self._method.chosen_settings)
            for strength, levels, seen in self.each(partial(_try_out, method), unseen, "validate"):
                evidence.append(strength)
                counts[:, levels] += seen
        positive = np.array([e.has_exudates for _, unseen in held_out for e in unseen])
        calibration = fit_calibration(np.array(evidence), positive, self.sensitivity)
        if positive.all():
            log.warning(
                "No photograph without exudates was held out, so false alarms are unmeasured: "
                "label some, and train again or use --calibrate-only."
            )
        figures = decision_figures(np.array(evidence), positive, calibration)
        if counts[1].any():
            level, dice = ranking.best_dice_level(counts)
            model = replace(model, mask_threshold=level / LEVELS)
            figures["pixel_dice"] = dice
            figures["pixel_average_precision"] = float(ranking.average_precision(counts))
            figures["pixel_auc"] = float(ranking.roc_auc(counts))
        return replace(model, calibration=calibration, validation={**model.validation, **figures})

    def evidence(self) -> list[Evidence | None]:
        """The method's evidence for each example, or None where screening could not clear it."""
        tasks = (partial(_evidence, self._method, self._members[e.sha256]) for e in self.examples)
        return list(self._engine.map(tasks, "score", len(self.examples)))

    def labelled(self, example: Example) -> Labelled:
        return self._members[example.sha256].labelled


def _on_frame[Result](
    function: FrameFunction[Result],
    member: Member,
    side: int,
    lesion_types: Sequence[str],
    seed: tuple[int, int],
) -> Result:
    item = member.labelled.item
    frame, transform = frame_of(member.store, item, side)
    truth = {
        name: transform.mask_to_frame(truth_of(member.store, item, name))
        if truth_row(item, name)
        else np.zeros((side, side), np.float32)
        for name in lesion_types
        if is_outlined(item, name)
    }
    rng = np.random.default_rng([*seed, int(item.photo["sha256"][:16], 16), item.photo["page"]])
    return function(frame, truth, rng)


def _try_out(
    method: Method[Any], frame: Array, truths: Truth, rng: np.random.Generator
) -> tuple[float, Array, Array]:
    """The evidence, and the histogram at the levels that occur."""
    reading, truth = method.run(frame), truths.get(EXUDATES)
    levels, evidence = reading.exudates, reading.evidence
    # Eyes without exudates mostly get empty masks, so they must not raise the mask threshold.
    if truth is None or not truth.any():
        return evidence, np.zeros(0, int), np.zeros((2, 0))
    counts = ranking.level_counts(levels, truth >= 0.5, in_field(frame))
    occurring = np.flatnonzero(counts.any(0))
    return evidence, occurring, counts[:, occurring]


def _evidence(method: Method[Any], member: Member) -> Evidence | None:
    try:
        framed = frame_of(member.store, member.labelled.item, method.side, check=True)
    except BadPhoto:
        return None
    row = examine(method, *framed).row
    if row["status"] != "ok" or row["quality_score"] < GOOD_ENOUGH:
        return None
    return Evidence(row["evidence"], row["referral_evidence"])


def training_members(
    stores: list[Snapshot], patients: str | None, by: str | None, holdout: float, seed: int
) -> list[Member]:
    members = [
        Member(store, labelled)
        for store in stores
        for labelled in labelled_photos(Catalogue(store, None), patients, by)
        if labelled.item.photo["length"] and not labelled.item.photo["error"]
    ]
    if not members:
        raise UsageError(
            "No photograph is labelled: use `exudask ingest` with --masks or --labels."
        )
    left_out = hold_out((member.example for member in members), holdout, f"holdout {seed}")
    return [member for member in members if member.labelled.group not in left_out]
