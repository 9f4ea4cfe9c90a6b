"""Fine-tuning a network on a cohort: workers cut tiles, and one of them trains on all."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

import numpy as np

from exudask.arrays import Array
from exudask.errors import ExudaskError, UsageError
from exudask.lesion_types import EXUDATES, LESION_TYPES
from exudask.methods.network.inference import lesion_logits
from exudask.methods.network.scenes import Scene
from exudask.methods.training import Cohort, Example, Truth, split_folds
from exudask.models.model import Model

log = logging.getLogger(__name__)

_FOLDS = 4
_TILE = 384  # 1.2 MB each.
_MOST_TILES_A_PHOTOGRAPH = 12


def fine_tune(
    start: Model, cohort: Cohort, *, steps: int, learning_rate: float, tiles: int
) -> Model:
    """Train on three quarters of the cohort, and calibrate that same network on the rest."""
    if steps < 1 or tiles < 1 or not 0 < learning_rate < 1:
        raise UsageError("steps and tiles must be at least 1, and learning_rate between 0 and 1.")
    training, held_out = _split(cohort.examples, cohort.seed)
    if seen := len({example.sha256 for example in held_out}.intersection(start.trained_on)):
        log.warning(
            "The starting model was fitted on %d of the %d held-out photographs, "
            "which flatters the figures and may set the threshold too high.",
            seen,
            len(held_out),
        )
    chosen = _alternate(training, cohort.seed)[:tiles]
    count = min(tiles // len(chosen), _MOST_TILES_A_PHOTOGRAPH)
    scenes = list(chain.from_iterable(cohort.each(partial(draw_tiles, start, count), chosen)))
    task = partial(train_on, start, steps=steps, rate=learning_rate, seed=cohort.seed)
    (model,) = cohort.map(task, [scenes])
    return cohort.calibrate(model, [(model, held_out)])


def _split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    folds = split_folds(examples, _FOLDS, seed)
    with_lesions = [fold for fold in folds if any(e.has_exudates and e.outlined for e in fold)]
    if len(with_lesions) < 2:
        raise UsageError("Fine-tuning needs outlined exudates from at least two patients.")
    held_out = max(with_lesions, key=len)
    return [e for fold in folds if fold is not held_out for e in fold if e.outlined], held_out


def _alternate(examples: Sequence[Example], seed: int) -> list[Example]:
    """Shuffled, with and without exudates in turn, so that a cut keeps the rarer kind."""
    mixed = [examples[index] for index in np.random.default_rng(seed).permutation(len(examples))]
    kinds = ([e for e in mixed if e.has_exudates == kind] for kind in (True, False))
    return [example for pair in zip_longest(*kinds) for example in pair if example]


def draw_tiles(
    model: Model, count: int, frame: Array, truth: Truth, rng: np.random.Generator
) -> list[Scene]:
    """Tiles at lesions, at the model's false alarms and anywhere, in turn.

    Lesion types without outlines are held to what the model sees now, so that it keeps them.
    """
    scene = Scene.of(frame, truth)
    logits = lesion_logits(model, frame)
    scene.review(logits.spread(logits.chances))
    anywhere = rng.uniform(0.15, 0.85, (count, 2)) * len(frame)
    others = [scene.lesions[LESION_TYPES.index(name)] for name in truth if name != EXUDATES]
    aims = [
        places for places in (scene.lesions[0], scene.mistakes, anywhere, *others) if len(places)
    ]
    return [scene.tile(rng.choice(aims[turn % len(aims)]), _TILE) for turn in range(count)]


def train_on(start: Model, scenes: Sequence[Scene], *, steps: int, rate: float, seed: int) -> Model:
    """A model, yet to be calibrated, whose weights set out from those of `start`."""
    try:
        from exudask.methods.network.architecture import UNet
        from exudask.methods.network.export import load_weights
        from exudask.methods.network.learning import learn
    except ModuleNotFoundError as error:
        raise ExudaskError(
            f"Training net needs {error.name} on the workers: install exudask[train]."
        ) from error
    network = UNet(start.parameters["widths"], start.parameters["depths"], len(start.lesion_types))
    load_weights(network, start.arrays["weights"])
    arrays = learn(network, scenes, steps=steps, rate=rate, reviews=(0, 0.5), seed=seed)
    return replace(start, arrays=arrays, validation={}, summary="")
