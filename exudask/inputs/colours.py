"""From a file's samples to 8-bit sRGB."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from exudask.arrays import Array
from exudask.errors import BadPhoto

STRIP = 64  # Rows converted at a time, so that no step copies a whole picture.
_FROM_YBR = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


def to_rgb8(samples: Array) -> Array:
    """(y, x, 3) uint8 from grey or RGB samples of any depth, with or without alpha."""
    samples = np.atleast_3d(samples)
    channels = samples.shape[2]
    if samples.dtype == np.uint8 and channels == 3 and samples.flags.carray:
        return samples
    colours = samples[..., : 3 if channels > 2 else 1]
    gain = 255 / _full_scale(colours)
    rgb = np.empty((*samples.shape[:2], 3), np.uint8)
    for top in range(0, len(rgb), STRIP):
        rows = np.s_[top : top + STRIP]
        strip = colours[rows]
        if strip.dtype != np.uint8:
            strip = np.atleast_3d(cv2.convertScaleAbs(strip.astype(np.float32), alpha=gain))
        if channels in (2, 4):  # Whatever hides under a transparent surround is no photograph.
            strip = strip * (samples[rows, :, -1:] > 0)
        rgb[rows] = strip if channels > 2 else cv2.cvtColor(strip, cv2.COLOR_GRAY2RGB)
    return rgb


def _full_scale(samples: Array) -> float:
    """By the bits in use: 16-bit files often hold 10 to 14."""
    if samples.dtype == np.uint8:
        return 255
    top = float(np.nan_to_num(samples.max()))
    ranges = (1,) * (samples.dtype.kind == "f") + (255, 1023, 4095, 16383, 65535)
    return next((each for each in ranges if top <= each), top)


def holds_ybr(channels: Array, *, claimed: bool) -> bool:
    """Whether (y, x, 3) uint8 channels are YCbCr. A black surround outweighs what is `claimed`."""
    sample = np.ascontiguousarray(channels[::8, ::8])
    as_rgb = cv2.inRange(sample, (0, 0, 0), (24, 24, 24)).mean() / 255
    as_ybr = cv2.inRange(sample, (0, 120, 120), (24, 136, 136)).mean() / 255
    return bool(as_ybr > as_rgb) if max(as_rgb, as_ybr) > 0.02 else claimed


def convert_ybr(channels: Array) -> None:
    """YCbCr to RGB, in place."""
    cv2.transform(channels, np.c_[_FROM_YBR, -_FROM_YBR @ (0, 128, 128)], channels)


def apply_profile(rgb: Array, profile: object) -> None:
    """Convert to sRGB in place, if `profile` is the ICC profile of another RGB space."""
    if isinstance(profile, bytes) and profile[16:20] == b"RGB " and _changes_colours(profile):
        # Each call sets the transform up anew, so these strips are tall.
        for top in range(0, len(rgb), 16 * STRIP):
            strip = rgb[top : top + 16 * STRIP]
            strip[:] = _to_srgb(strip, profile)


def _to_srgb(rgb: Array, profile: bytes) -> Array:
    from imagecodecs import CMS, cms_profile, cms_transform

    intent = CMS.INTENT.RELATIVE_COLORIMETRIC
    return cms_transform(rgb, profile, cms_profile("srgb"), colorspace="rgb", intent=intent)


@lru_cache(16)
def _changes_colours(profile: bytes) -> bool:
    """Most profiles are sRGB under some name, and a broken one spoils no pixels."""
    from imagecodecs import CmsError

    levels = np.arange(30, 256, 45, dtype=np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(36, 6, 3)
    try:
        return bool(cv2.absdiff(_to_srgb(colours, profile), colours).max() > 2)
    except CmsError:
        return False


def check_palette(rgb: Array) -> None:
    """A coarse palette breaks smooth retina into islands, and light ones look like exudates."""
    rows = np.ascontiguousarray(rgb[::4])
    steps = np.abs(np.diff(rows[..., 1].astype(np.int16)))
    usual = np.median(steps[steps > 0]) if steps.any() else 0
    if usual > 4 or (usual > 1 and Image.fromarray(rows).getcolors(200) is not None):
        raise BadPhoto("its palette has too few colours: export it in full colour")
