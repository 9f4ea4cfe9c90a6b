"""Synthetic patients: exudates painted on scikit-image's public-domain retina photograph."""

from functools import cache

import cv2
import numpy as np

from exudask.arrays import Array

FOVEA = (705, 700)
DISC = (225, 640)
# The eye's own yellow specks are painted out, so that the only lesions are those in the masks.
_DRUSEN = (
    *((1196, 1089), (886, 987), (1233, 266), (1164, 493), (1253, 727), (1291, 986), (275, 762)),
    *((1171, 199), (1157, 210), (583, 1237), (1206, 234), (1291, 842), (266, 1075), (841, 761)),
    *((929, 827), (847, 875), (107, 407), (908, 1030)),
)


@cache
def _retina() -> Array:
    from skimage.data import retina

    drusen = np.zeros((1411, 1411), np.uint8)
    for centre in _DRUSEN:
        cv2.circle(drusen, centre, 9, (1,), -1)
    return np.asarray(cv2.inpaint(retina(), drusen, 5, cv2.INPAINT_TELEA))


def synthetic_photo(seed: int, clusters: int = 3, bleeds: int = 0) -> tuple[Array, Array]:
    """A 1411 × 1411 RGB photograph with `clusters` groups of painted exudates, and their mask.

    It gets that many `bleeds`, and twice as many microaneurysms. The seed also varies
    the exposure, so photographs without exudates differ too.
    """
    rng = np.random.default_rng(seed)
    retina = _retina()
    paint = np.zeros(retina.shape[:2], np.uint8)
    for _ in range(clusters):
        centre = _place(rng, 430)
        for spot in centre + rng.normal(0, 28, (rng.integers(7, 16), 2)):
            size = rng.uniform(1.5, 5)
            for blob in spot + rng.normal(0, size * 0.7, (4, 2)):
                cv2.circle(
                    paint, blob.astype(int).tolist(), round(size * rng.uniform(0.6, 1)), 1, -1
                )
    opacity = cv2.GaussianBlur(paint.astype(np.float32), (0, 0), 1.1)
    lipid = cv2.merge([opacity * gain for gain in (38, 72, 22)])
    exposure = rng.uniform(0.8, 0.95) * rng.uniform(0.96, 1.04, 3)
    rgb = cv2.transform(cv2.add(retina, lipid, dtype=cv2.CV_32F), np.diag(exposure))
    if bleeds:
        blood = _blood(bleeds, rng)
        rgb = rgb * (1 - cv2.merge([blood * share for share in (0.14, 0.42, 0.3)]))
    return cv2.convertScaleAbs(rgb), opacity > 0.5


def _blood(bleeds: int, rng: np.random.Generator) -> Array:
    paint = np.zeros(_retina().shape[:2], np.uint8)
    for size in [*rng.uniform(6, 13, bleeds), *rng.uniform(2.5, 3.5, 2 * bleeds)]:
        spot = _place(rng, 520)
        for blob in spot + rng.normal(0, size * 0.5, (5, 2)) * (size > 4):
            cv2.circle(paint, blob.astype(int).tolist(), round(size * rng.uniform(0.7, 1)), 1, -1)
    return cv2.GaussianBlur(paint.astype(np.float32), (0, 0), 1.6)


def _place(rng: np.random.Generator, farthest: float) -> Array:
    angle = rng.uniform(-2.1, 2.1)  # Away from the disc.
    return np.asarray(FOVEA + rng.uniform(90, farthest) * np.array([np.cos(angle), np.sin(angle)]))
