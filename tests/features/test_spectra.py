"""The bispectrum on coupled waves, and the fractal measures on sets of known dimension."""

from functools import reduce

import numpy as np
import pytest
from scipy import ndimage
from skimage import transform

from exudask.features.bispectrum import bispectrum, bispectrum_features, radon
from exudask.features.fractal import box_dimension, fourier_line, multifractal_spectrum


def circle(side, share=0.5):
    return np.hypot(*np.indices((side, side)) - (side - 1) / 2) < share * side


def three_waves(coupled):
    """Waves of 20, 9 and 29 cycles a segment, whose phases wander slowly."""
    rng = np.random.default_rng(0)
    time = np.arange(128 * 600)
    first, second, third = rng.normal(0, 0.03, (3, len(time))).cumsum(1)
    phases = {20: first, 9: second, 29: first + second if coupled else third}
    return sum(np.cos(2 * np.pi * f * time / 128 + phase) for f, phase in phases.items())


def test_only_coupled_phases_raise_a_peak():
    f1, f2, coupled = bispectrum(three_waves(True))
    _, _, free = bispectrum(three_waves(False))
    peak = np.abs(coupled).argmax()
    assert (f1[peak], f2[peak]) == (20, 9)
    assert coupled[peak] == pytest.approx(1 / 8, rel=0.08)  # Three amplitudes of a half.
    assert np.abs(free).max() < np.abs(coupled[peak]) / 4


def test_the_triangle_holds_each_pair_once():
    f1, f2, _ = bispectrum(np.zeros(16), segment=16)
    expected = [(a, b) for a in range(1, 9) for b in range(1, a + 1) if a + b <= 8]
    assert list(zip(f1, f2, strict=True)) == expected


def test_entropies_by_hand():
    def entropy(*weights):
        return -sum(w / sum(weights) * np.log(w / sum(weights)) for w in weights)

    values = np.array([1, 1, 2]) * np.exp(1j * np.array([0.1, 0.2, 2]))
    expected = [4 / 3, entropy(1, 1, 2), entropy(1, 1, 4), entropy(1, 1, 8), entropy(2, 1)]
    assert bispectrum_features(values) == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [0, 18, 90, 126])
def test_radon_matches_scikit_image(degrees):
    picture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(65, 65)), 2)
    picture = (picture * circle(65, 0.45)).astype(np.float32)
    expected = transform.radon(picture, [degrees], preserve_range=True)[:, 0]
    assert radon(picture, degrees) == pytest.approx(expected, abs=0.02 * float(expected.max()))


@pytest.mark.parametrize(
    ("tile", "dimension"),
    [([[1, 0], [0, 1]], 1), ([[1, 0], [1, 1]], np.log2(3)), ([[1, 1], [1, 1]], 2)],
    ids=["line", "Sierpinski triangle", "square"],
)
def test_box_dimension_of_known_sets(tile, dimension):
    pattern = reduce(np.kron, [np.array(tile)] * 9).astype(bool)
    assert box_dimension(pattern, np.ones_like(pattern)) == pytest.approx(dimension)


def test_box_dimension_ignores_the_shape_of_the_field():
    assert box_dimension(np.ones((500, 500), bool), circle(500, 0.3)) == pytest.approx(2)


@pytest.mark.parametrize("dimension", [2.3, 2.5, 2.8])
def test_fourier_slope_of_a_brownian_surface(dimension):
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(512)] * 2))
    frequency[0, 0] = np.inf
    noise = np.fft.fft2(np.random.default_rng(0).normal(size=frequency.shape))
    surface = np.fft.ifft2(noise * frequency ** (dimension - 4)).real.astype(np.float32)
    inside = circle(512)
    slope, intercept = fourier_line((surface + 1000) * inside, inside)
    assert (8 + slope) / 2 == pytest.approx(dimension, abs=0.05)
    assert intercept == pytest.approx(0, abs=0.25)  # The noise has unit power.


def test_spectrum_of_a_multiplicative_cascade():
    shares, orders = np.array([0.4, 0.3, 0.2, 0.1]), np.array([-5.0, -1, 0, 1, 2, 5])
    mass = reduce(np.kron, [shares.reshape(2, 2)] * 9)
    weights = shares ** orders[:, None] / (shares ** orders[:, None]).sum(1, keepdims=True)
    inside = circle(512)
    alpha, f = multifractal_spectrum(np.where(inside, mass, 1), inside, orders)
    assert alpha == pytest.approx(-weights @ np.log2(shares), abs=1e-4)
    assert f == pytest.approx(-(weights * np.log2(weights)).sum(1), abs=1e-4)
