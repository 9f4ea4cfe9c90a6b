"""The fuzzy C-means paper as a plain scikit-image and scikit-fuzzy script: the speed to beat."""

import sys
import time
from pathlib import Path

import numpy as np
import skfuzzy
from scipy import ndimage
from skimage import color, exposure, filters, io, measure, morphology, transform, util

WIDTH = 752


def plain_fcm(path: str | Path) -> np.ndarray:
    """The exudate mask of one photograph on a black surround, at its original size."""
    original = io.imread(path)[..., :3]
    rgb = transform.rescale(original, WIDTH / original.shape[1], channel_axis=-1)
    field = ndimage.binary_erosion(rgb[..., 0] > 0.06, morphology.disk(4))
    intensity = filters.median(rgb.mean(-1), np.ones((3, 3)))
    equalised = exposure.equalize_adapthist(intensity)
    variance = ndimage.uniform_filter(equalised**2, 15) - ndimage.uniform_filter(equalised, 15) ** 2
    hue = (color.rgb2hsv(rgb)[..., 0] + 0.5) % 1

    searched = field & ~_disc(equalised, field)
    variances, axes = np.linalg.eigh(np.cov(rgb[searched].T))
    stretched = (rgb - rgb[searched].mean(0)) @ (axes / np.sqrt(variances) @ axes.T)
    vessels = ndimage.binary_dilation(stretched[..., 1] < -1, morphology.disk(3))
    edges = ((filters.sobel(equalised) > 0.03) & ~vessels | (stretched[..., 0] > 4)) & searched
    count = ndimage.uniform_filter(edges.astype(float), 17)

    points = np.stack([equalised, np.sqrt(variance.clip(0)), hue, count])[:, searched]
    points = (points - points.mean(1, keepdims=True)) / points.std(1, keepdims=True)
    centres, shares, *_ = skfuzzy.cmeans(points, 8, 2, error=1e-5, maxiter=200, seed=0)
    candidates = np.zeros_like(field)
    candidates[searched] = np.isin(shares.argmax(0), np.argsort(centres[:, 3])[-3:])

    difference = intensity - morphology.reconstruction(intensity * ~candidates, intensity)
    mask = difference > filters.threshold_otsu(difference[candidates])
    return transform.resize(mask, original.shape[:2], order=0)


def _disc(equalised: np.ndarray, field: np.ndarray) -> np.ndarray:
    closed = morphology.closing(util.img_as_ubyte(equalised), morphology.disk(9))
    entropy = filters.rank.entropy(closed // 16, np.ones((9, 9)))
    smooth = entropy < filters.threshold_otsu(entropy[field])
    bright = closed > np.quantile(closed[field], 0.97)
    labels = measure.label(ndimage.binary_closing(smooth & bright & field, morphology.disk(9)))
    regions = [r for r in measure.regionprops(labels) if 4 * np.pi * r.area > 0.35 * r.perimeter**2]
    disc = np.isin(labels, [r.label for r in sorted(regions, key=lambda r: r.area)[-1:]])
    return ndimage.binary_dilation(disc, morphology.disk(11))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        start = time.process_time()
        print(f"{name}: {plain_fcm(name).sum()} pixels, {time.process_time() - start:.1f} s of CPU")
