"""How well a frame shows the retina: the score of its weakest point, and what to do about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exudask.arrays import Array
from exudask.retina import macula
from exudask.retina.appearance import Appearance, appearance
from exudask.retina.frame import Transform, in_field, resize
from exudask.retina.fundus import has_vessels, why_no_fundus
from exudask.retina.landmarks import FOVEA_TO_DISC, USUAL_DISC, Landmarks, shows_two_discs

#: The default cut-off: a photograph that scores lower cannot clear an eye.
GOOD_ENOUGH = 0.5
#: The least diameter of the field of view, in the photograph's own pixels.
MIN_DIAMETER = 320
#: The least diameter of the disc, as a share of the field's. Lesions shrink with it.
MIN_DISC = 0.1
# Discs larger than a usual view's, and how many times they show the retina to be magnified.
_ZOOMS = (0.2, 0.24, 0.48), (1, 1.6, 3.2)
# The score of a test that is simply failed.
_FAILED = 0.2
_WASHED_OUT = "too washed out: use less flash, and clean the lens"

#: A score, and the flaw that it stands for.
type _Check = tuple[float, str]


@dataclass(frozen=True)
class Quality:
    """`score` is 0 to 1, and `flaw` names the weakest point, however high the score is.

    Unless it is `usable`, not even a plain lesion in it can be trusted. What is no `fundus`
    photograph is never usable, and may show anything, so no report pictures it.
    """

    score: float
    flaw: str
    usable: bool = True
    fundus: bool = True


def measure_quality(frame: Array, transform: Transform, landmarks: Landmarks) -> Quality:
    """Judge a (side, side, 3) frame of any side from about 500."""
    half = resize(frame, macula.SIDE, macula.SIDE)
    # A narrow view magnifies the retina, which is not to be taken for blur.
    disc = (landmarks.disc_diameter or 0) / len(frame)
    look = appearance(half, zoom=float(np.interp(disc, *_ZOOMS)))
    if look is None or look.spread < 6:
        return Quality(0.0, "the picture is blank", usable=False, fundus=False)
    if reason := why_no_fundus(look):
        return Quality(0.0, reason, usable=False, fundus=False)
    if transform.has_neighbour or shows_two_discs(frame):
        reason = "more than one eye or view in the picture: save each as a file of its own"
        return Quality(0.0, reason, usable=False)
    tones = _score(transform.banding, 1, 0.45)
    checks = [
        *_exposure_checks(look, transform.side * transform.step),
        (tones, "colour banding can pass for lesions: export the original in full colour"),
        _focus_check(look),
        *_scale_checks(frame, landmarks),
        *_macula_checks(macula.macular_cover(half, landmarks, len(frame))),
    ]
    if not has_vessels(look):
        checks.append((_FAILED, "too few vessels can be seen: clean the lens, or dilate the pupil"))
    # Causes come before their effects: a dark picture also seems blurred.
    weakest = min(checks)
    _, flaw = next((check for check in checks if check[0] < GOOD_ENOUGH), weakest)
    # In a gross blur, any pale patch looks like a plaque.
    return Quality(weakest[0], flaw, usable=tones >= GOOD_ENOUGH and look.line_focus >= 0.25)


def _score(value: float, limit: float, good: float) -> float:
    """A logistic curve that gives 0.5 at `limit`, and 0.95 at `good`."""
    return 0.5 + 0.5 * math.tanh(math.atanh(0.9) * (value - limit) / (good - limit))


def _exposure_checks(look: Appearance, diameter: float) -> Iterator[_Check]:
    yield (
        _score(diameter, MIN_DIAMETER, 2 * MIN_DIAMETER),
        f"too small: the retina is {diameter:.0f} pixels across; export it at full size",
    )
    yield (
        min(_score(look.coverage, 0.45, 0.75), _score(look.reach, 0.35, 0.6)),
        "too little of the retina is in view: retake it, or export it uncropped",
    )
    yield _score(look.dark, 0.35, 0.05), "too dark: use more flash, or dilate the pupil"
    yield _score(look.glare, 0.3, 0.03), _WASHED_OUT
    yield _score(look.lines, 0.015, 0.03), _WASHED_OUT


def _focus_check(look: Appearance) -> _Check:
    return (
        min(_score(look.line_focus, 0.345, 0.43), _score(look.focus, 0.45, 0.6)),
        "too blurred: focus again, and ask the patient to blink first",
    )


def _scale_checks(frame: Array, landmarks: Landmarks) -> Iterator[_Check]:
    if landmarks.disc_diameter:
        yield (
            _score(landmarks.disc_diameter / len(frame), MIN_DISC, 0.125),
            "the field is too wide for small lesions to show: take or crop a view of about 45°",
        )
    elif not _disc_may_be_beyond_the_rim(frame, landmarks):  # The scale is unknown.
        yield (
            _FAILED,
            "the optic disc cannot be found: take a view of about 45° with the disc and the macula",
        )


def _disc_may_be_beyond_the_rim(frame: Array, landmarks: Landmarks) -> bool:
    if landmarks.fovea is None:
        return False
    x, y = landmarks.fovea
    row = np.flatnonzero(in_field(frame[round(y)]))
    return bool(min(x - row[0], row[-1] - x) < FOVEA_TO_DISC * USUAL_DISC * len(frame))


def _macula_checks(cover: macula.Cover | None) -> Iterator[_Check]:
    if cover is None:
        return
    glare = min(_score(cover.lighter, 0.46, 0.15), _score(cover.lighter_than_best, 1.05, 0.5))
    shadow = min(
        _score(cover.darker, 0.6, 0.2),
        _score(cover.darker_than_best, 1.2, 0.5),
        _score(cover.brightness, 21, 40),
    )
    smear = min(
        _score(cover.smoother, 0.52, 0.2),
        _score(cover.widely_smoother, 0.45, 0.15),
        _score(cover.smoother_than_best, 1.1, 0.5),
    )
    yield min(
        (glare, "glare or a pale patch hides the macula: realign the camera, and clean the lens"),
        (shadow, "a shadow hides the macula: let the pupil widen, and realign the camera"),
    )
    yield smear, "a smear or haze hides the macula: clean the lens, and ask the patient to blink"
