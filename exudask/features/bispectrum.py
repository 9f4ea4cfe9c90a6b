"""Higher-order spectra of a picture's projections (Acharya et al., J. Medical Systems 32, 2008)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr

from exudask.arrays import Array

NAMES = ("magnitude", "entropy1", "entropy2", "entropy3", "phase_entropy")
_PHASE_BINS = 16


def radon(picture: Array, degrees: float) -> Array:
    """The line sums, (side,), of a square float32 picture that is 0 outside its inscribed circle.

    0° sums each column.
    """
    side = len(picture)
    turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), -degrees, 1)
    return np.asarray(cv2.warpAffine(picture, turn, (side, side)).sum(0), np.float64)


def bispectrum(signal: Array, segment: int = 128) -> tuple[Array, Array, Array]:
    """f1, f2 and B(f1, f2) = E[X(f1) X(f2) X*(f1 + f2)], over the non-redundant triangle.

    Frequencies are in cycles a segment, with 0 < f2 ≤ f1 and f1 + f2 ≤ segment / 2. The
    expectation is a mean over half-overlapping segments, each under a Hann window.
    """
    segments = sliding_window_view(signal, segment)[:: segment // 2]
    window = np.hanning(segment + 1)[:-1]
    spectra = np.fft.rfft((segments - segments.mean(1, keepdims=True)) * window) / window.sum()
    f1, f2 = np.tril_indices(segment // 2)
    held = (f2 > 0) & (f1 + f2 <= segment // 2)
    f1, f2 = f1[held], f2[held]
    return f1, f2, (spectra[:, f1] * spectra[:, f2] * spectra[:, f1 + f2].conj()).mean(0)


def bispectrum_features(values: Array) -> Array:
    """`NAMES`: the mean of |B|, then the entropies in nats of |B|, |B|², |B|³ and the phase."""
    magnitude = np.abs(values)
    phases = np.histogram(np.angle(values), _PHASE_BINS, (-np.pi, np.pi))[0]
    weights = (magnitude, magnitude**2, magnitude**3, phases)
    return np.array([magnitude.mean(), *(entr(w / (w.sum() or 1)).sum() for w in weights)])
