"""One run's measures, gathered a photograph at a time."""

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.metrics import ranking
from exudask.metrics.confusion import confusion_measures, ratio
from exudask.metrics.intervals import share

#: The probabilities at which lesions are counted, besides the run's own masks.
LESION_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
RESAMPLES = 1000

# For intervals, levels merge into bins that are narrow near 0 and near 1.
_BINS = np.unique(
    np.append(0, np.rint(65535 / (1 + np.exp(-np.linspace(-11, 11, 512))))).astype(int)
)
# Past this many patients, pixel counts are resampled in blocks of patients, to bound the memory.
_BLOCKS = 2048


@dataclass(frozen=True)
class PixelCounts:
    """One outlined photograph.

    `confusion` is TP, FP, FN and TN of its mask. `counts` is its histogram at those `levels` that
    occur. `lesions` is `Lesions.against` of its mask, and then at each of `LESION_THRESHOLDS`.
    """

    confusion: Array
    levels: Array
    counts: Array
    lesions: Array


class PixelScorecard:
    def __init__(self) -> None:
        self._pooled = np.zeros((2, 65536), np.int64)
        self._lesions = np.zeros((1 + len(LESION_THRESHOLDS), 3), np.int64)
        self._each: list[list[float]] = []
        self._blocks: dict[str, Array] = {}

    def add(self, group: str, photo: PixelCounts) -> None:
        self._pooled[:, photo.levels] += photo.counts
        self._lesions += photo.lesions
        curves = [ranking.roc_auc(photo.counts), ranking.average_precision(photo.counts)]
        self._each.append([*photo.confusion, *map(float, curves)])
        if group not in self._blocks and len(self._blocks) >= _BLOCKS:
            group = list(self._blocks)[zlib.crc32(group.encode()) % _BLOCKS]
        bins = np.searchsorted(_BINS, photo.levels, side="right") - 1
        coarse = [np.bincount(bins, counts, len(_BINS)) for counts in photo.counts]
        parts = np.concatenate([photo.confusion, photo.lesions[0], [1], *coarse])
        self._blocks[group] = self._blocks.get(group, 0) + parts

    def measures(self) -> dict[str, Any]:
        """`pixels` and `lesions`, as JSON values. Both are None if nothing was outlined."""
        if not self._each:
            return {"pixels": None, "lesions": None}
        each = np.array(self._each)
        confusion = each[:, :4].sum(0)
        pooled = dict(zip(("tp", "fp", "fn", "tn"), map(int, confusion), strict=True))
        pooled |= _plain(_pixel_measures(confusion, self._pooled))
        pooled |= _plain({f"aupr_{n}": ranking.sampled_aupr(self._pooled, n) for n in (11, 33)})
        singly = confusion_measures(*each[:, :4].T) | {
            "auc": each[:, 4],
            "average_precision": each[:, 5],
        }
        means = {name: ratio(np.nansum(v), np.isfinite(v).sum()) for name, v in singly.items()}
        blocks = np.array(list(self._blocks.values()))
        drawn = _draws(len(blocks)) @ blocks
        resampled = _pixel_measures(drawn[:, :4].T, drawn[:, 8:].reshape(RESAMPLES, 2, -1))
        lesion_rows = np.column_stack([self._lesions, [len(each)] * len(self._lesions)])
        own, *fixed = (_plain(_lesion_measures(*row)) for row in lesion_rows)
        pixels = {"photographs": len(each), "pooled": pooled, "mean": _plain(means)}
        pixels |= {"intervals": _intervals(resampled), "curve": ranking.curve(self._pooled)}
        lesions: dict[str, Any] = own | {"lesions": int(self._lesions[0, 0])}
        lesions["intervals"] = _intervals(_lesion_measures(*drawn[:, 4:8].T))
        touched = share(blocks[:, 5], blocks[:, 4])
        lesions["intervals"]["sensitivity"] = touched and [touched.low, touched.high]
        lesions["curve"] = {name: [point[name] for point in fixed] for name in own}
        lesions["curve"]["threshold"] = list(LESION_THRESHOLDS)
        return {"pixels": pixels, "lesions": lesions}


def _pixel_measures(confusion: Array, counts: Array) -> dict[str, Array]:
    curves = {
        "auc": ranking.roc_auc(counts),
        "average_precision": ranking.average_precision(counts),
    }
    return confusion_measures(*confusion) | curves


def _lesion_measures(true: Any, found: Any, false: Any, photographs: Any) -> dict[str, Array]:
    return {"sensitivity": ratio(found, true), "false_per_photograph": ratio(false, photographs)}


def _draws(count: int) -> Array:
    """(resample, group): how often each of `count` groups is drawn in each bootstrap resample."""
    return np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES).astype(float)


def _intervals(resampled: dict[str, Array]) -> dict[str, list[float] | None]:
    """The middle 95 % of the resamples in which a measure is defined.

    Resamples that all agree show only that there was too little to resample, so they give none.
    """
    defined = {name: values[np.isfinite(values)] for name, values in resampled.items()}
    ends = {name: np.percentile(v, [2.5, 97.5]).tolist() for name, v in defined.items() if v.size}
    return dict.fromkeys(resampled) | {n: e for n, e in ends.items() if not math.isclose(*e)}


def _plain(measures: dict[str, Any]) -> dict[str, Any]:
    return {
        name: float(value) if math.isfinite(value) else None for name, value in measures.items()
    }
