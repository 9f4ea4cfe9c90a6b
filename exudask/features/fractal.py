"""Fractal measures of a pattern, a surface and a mass, each within a field of any shape."""

import cv2
import numpy as np

from exudask.arrays import Array

MULTIFRACTAL_NAMES = ("alpha_min", "alpha_peak", "alpha_max", "f_alpha_min", "f_alpha_max")


def box_dimension(pattern: Array, inside: Array, octaves: int = 6) -> float:
    """The box-counting dimension of a (y, x) bool pattern, from boxes of 2 to 2**octaves pixels.

    Counts are taken as shares of the boxes that `inside` touches, which cancels the field's shape.
    An empty pattern has dimension 0.
    """
    pattern = pattern & inside
    if not pattern.any():
        return 0.0
    pairs = zip(_box_sums(pattern, octaves), _box_sums(inside, octaves), strict=True)
    shares = [np.count_nonzero(hit) / np.count_nonzero(field) for hit, field in pairs]
    return float(2 - np.polyfit(np.arange(octaves), np.log2(shares), 1)[0])


def fourier_line(picture: Array, inside: Array) -> tuple[float, float]:
    """The slope and intercept of log power against log frequency, of a square picture.

    Frequency is in cycles a pixel, and logarithms are natural. A surface of fractal dimension D has
    the slope 2 D − 8. The picture fades to its mean at the field's edge, which would add power.
    """
    side = len(picture)
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    window = np.sin(np.minimum(depth * np.float32(8 / side), 1) * np.float32(np.pi / 2)) ** 2
    faded = (picture - np.float32(cv2.mean(picture, inside.view(np.uint8))[0])) * window
    power = np.abs(np.fft.rfft2(faded)) ** 2 / max(float((window**2).sum()), 1)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)).ravel()
    # Rings of equal width in the logarithm, so that the many high frequencies do not decide alone.
    edges = np.geomspace(8 / side, 0.4, 17)
    ring = np.searchsorted(edges, frequency)
    count, total, place = (np.bincount(ring, w)[1:17] for w in (None, power.ravel(), frequency))
    slope, intercept = np.polyfit(np.log(place / count), np.log(total / count + 1e-12), 1)
    return float(slope), float(intercept)


def multifractal_spectrum(
    mass: Array, inside: Array, orders: Array, octaves: int = 6
) -> tuple[Array, Array]:
    """α and f(α) at each moment order, of a non-negative (y, x) picture (Chhabra and Jensen, 1989).

    Only the largest boxes that lie wholly `inside` are measured, at every size from 2 to
    2**octaves pixels. With no mass in them, the spectrum is that of a flat picture: 2 and 2.
    """
    whole = _box_sums(inside, octaves)[-1] == 4**octaves
    sums = []
    for octave, boxes in enumerate(_box_sums(mass, octaves)):
        parts = 2 ** (octaves - 1 - octave)
        held = boxes[whole.repeat(parts, 0).repeat(parts, 1) & (boxes > 0)]
        if not held.size:
            return np.full(len(orders), 2.0), np.full(len(orders), 2.0)
        # Whole-number masses repeat, so each power is taken once.
        values, counts = np.unique(held, return_counts=True)
        log_share = np.log2(values / held.sum(dtype=np.float64))
        weights = np.exp2(np.outer(orders, log_share))
        weights /= (weights @ counts)[:, None]
        sums.append([(weights * log_share) @ counts, (weights * np.log2(weights)) @ counts])
    slopes = np.polyfit(np.arange(octaves), np.reshape(sums, (octaves, -1)), 1)[0]
    return slopes[: len(orders)], slopes[len(orders) :]


def multifractal_features(mass: Array, inside: Array) -> Array:
    """`MULTIFRACTAL_NAMES`: the spectrum's peak, and its ends at the orders 5 and −5."""
    alpha, f = multifractal_spectrum(mass, inside, np.array([5.0, 0.0, -5.0]))
    return np.array([*alpha, f[0], f[2]])


def _box_sums(picture: Array, octaves: int) -> list[Array]:
    """The sums in boxes of 2, 4, … 2**octaves pixels, float32."""
    padding = [(0, -length % 2**octaves) for length in picture.shape]
    sums: list[Array] = [np.pad(picture, padding).astype(np.float32)]
    for _ in range(octaves):
        sums.append(4 * cv2.resize(sums[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return sums[1:]
