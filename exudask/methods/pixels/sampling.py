"""Drawing a bounded, weighted sample of pixels from outlined photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exudask.arrays import Array
from exudask.lesion_types import EXUDATES
from exudask.methods.pixels.two_stages import Arrays, Trainable, first_odds, sigmoid
from exudask.methods.training import Cohort, Example, Truth, shuffled

_MOST_PIXELS = 200_000
_MOST_FROM_ONE = 10_000
_EXUDATE_SHARE = 0.25


@dataclass(frozen=True)
class Sample:
    """(pixel, feature) `values`. A pixel's `weight` is the number of pixels that it stands for."""

    values: Array
    exudate: Array
    weight: Array

    def __getitem__(self, rows: Array) -> Sample:
        return Sample(self.values[rows], self.exudate[rows], self.weight[rows])

    @property
    def has_both_kinds(self) -> bool:
        return bool(self.exudate.any() and not self.exudate.all())


def join(samples: Sequence[Sample]) -> Sample:
    return Sample(
        *(np.concatenate(parts) for parts in zip(*(vars(s).values() for s in samples), strict=True))
    )


def some_outlined(cohort: Cohort, count: int) -> list[Example]:
    """Up to `count` outlined examples, half of them with exudates where there are enough."""
    by_hash = {example.sha256: example for example in cohort.examples if example.outlined}
    order = [by_hash[name] for name in shuffled(set(by_hash), cohort.seed)]
    diseased = [example for example in order if example.has_exudates]
    others = [example for example in order if not example.has_exudates]
    diseased = diseased[: max(count // 2, count - len(others))]
    return diseased + others[: count - len(diseased)]


def draw(
    method: Trainable, cohort: Cohort, examples: Sequence[Example], scout: Arrays | None
) -> list[Sample]:
    """A sample of each example, which favours the mistakes of a `scout` first stage if given."""
    quota = min(_MOST_FROM_ONE, _MOST_PIXELS // len(examples))
    return cohort.each(partial(_draw_frame, method, scout, quota), examples)


def thin(sample: Sample, count: int, exudate_share: float, rng: np.random.Generator) -> Sample:
    """Up to `count` pixels, each kind drawn by weight, for a learner that takes no weights."""
    rows = []
    for kind, share in (True, exudate_share), (False, 1 - exudate_share):
        among = np.flatnonzero(sample.exudate == kind)
        chances = sample.weight[among] / sample.weight[among].sum()
        rows.append(rng.choice(among, min(len(among), round(count * share)), False, chances))
    return sample[np.concatenate(rows)]


def _draw_frame(
    method: Trainable,
    scout: Arrays | None,
    quota: int,
    frame: Array,
    truth: Truth,
    rng: np.random.Generator,
) -> Sample:
    planes, searched = method.frame_planes(frame)
    pixels = np.flatnonzero(searched)
    exudate = truth[EXUDATES].ravel()[pixels] >= 0.5
    chance = np.ones(len(pixels))
    if scout is not None:
        # The root spreads the draw from the worst mistakes down to the merely doubtful.
        chance = np.sqrt(sigmoid(first_odds(scout, planes).ravel()[pixels]), dtype=float) + 0.01
    chance *= quota * (1 - _EXUDATE_SHARE) / (chance[~exudate].sum() or 1)
    chance[exudate] = quota * _EXUDATE_SHARE / max(int(exudate.sum()), 1)
    drawn = np.flatnonzero(rng.random(len(pixels)) < chance)
    values = planes.reshape(len(planes), -1)[:, pixels[drawn]].T
    return Sample(np.ascontiguousarray(values), exudate[drawn], np.maximum(1 / chance[drawn], 1))
