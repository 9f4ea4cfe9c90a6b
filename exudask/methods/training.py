"""What a method sees of a training job. The job schedules and caches; the method stays pure."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from exudask.arrays import Array
from exudask.models.model import Model


@dataclass(frozen=True)
class Example:
    """A labelled photograph. `group` is its patient where known, else its hash."""

    sha256: str
    group: str
    has_exudates: bool
    #: Whether every pixel's truth is known: it has a mask, or is labelled as having no exudates.
    outlined: bool


#: The (side, side) float32 share of each pixel that is lesion, for each type that is outlined.
type Truth = Mapping[str, Array]
#: Takes a frame, its truth, and a generator seeded by the job and the photograph. It must pickle,
#: and return something small.
type FrameFunction[Result] = Callable[[Array, Truth, np.random.Generator], Result]


class Cohort(Protocol):
    """The labelled photographs of a training job, and the workers that can reach them."""

    examples: Sequence[Example]
    seed: int
    #: The share of photographs with exudates that the decision threshold should flag.
    sensitivity: float

    def each[Result](
        self, function: FrameFunction[Result], examples: Sequence[Example]
    ) -> list[Result]:
        """Run a function on each example's frame, on the workers."""

    def features(self, examples: Sequence[Example]) -> Array:
        """`Method.describe` of each example, (example, feature), computed once for each store."""

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Run a function on each item as a task of its own, such as one fold's fit."""

    def calibrate(self, model: Model, held_out: Sequence[tuple[Model, Sequence[Example]]]) -> Model:
        """Give `model` a mask threshold, a calibration and validation figures.

        Each model in `held_out` is run on the examples beside it, which it was not fitted on.
        """


def shuffled(groups: set[str], seed: Any) -> list[str]:
    """An order that depends on nothing but the names and the seed."""
    return sorted(groups, key=lambda group: hashlib.sha256(f"{seed} {group}".encode()).digest())


def patients_by_kind(examples: Iterable[Example]) -> tuple[set[str], set[str]]:
    """The groups that have exudates in some photograph, and the others."""
    kinds = {(example.group, example.has_exudates) for example in examples}
    diseased = {group for group, has_exudates in kinds if has_exudates}
    return diseased, {group for group, _ in kinds} - diseased


def hold_out(examples: Iterable[Example], share: float, seed: Any) -> set[str]:
    """That share of the groups of each kind."""
    kinds = (shuffled(groups, seed) for groups in patients_by_kind(examples))
    return {group for order in kinds for group in order[: round(share * len(order))]}


def split_folds(examples: Sequence[Example], count: int, seed: int) -> list[list[Example]]:
    """Up to `count` folds that keep each group whole, and share out each kind of example evenly."""
    kinds: dict[str, tuple[bool, bool]] = {}
    for example in examples:
        kind = (example.has_exudates, example.outlined)
        kinds[example.group] = max(kind, kinds.get(example.group, kind))
    order = sorted(shuffled(set(kinds), seed), key=kinds.__getitem__)
    fold_of = {group: position % count for position, group in enumerate(order)}
    folds = [[e for e in examples if fold_of[e.group] == fold] for fold in range(count)]
    return [fold for fold in folds if fold]
