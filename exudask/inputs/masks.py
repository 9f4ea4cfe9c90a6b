"""Outlines of exudates, as people save them."""

from functools import reduce

import cv2
import numpy as np
from PIL import Image

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs import formats
from exudask.inputs.colours import to_rgb8
from exudask.inputs.jpeg import Jpeg
from exudask.inputs.photos import decode
from exudask.inputs.pictures import as_bad_photo, displayed_size, open_picture, orientation_of, turn
from exudask.inputs.samples import read_samples

_FIX = "save exudates alone, in one colour on black"
# Smoothed edges and JPEG give many shades. So few can only be classes.
_FEW_SHADES = 6
_CLEAR_LEAD = 0.4


def decode_mask(data: bytes) -> Array:
    """A mask file as a (y, x) bool array, true on exudates.

    Raises `BadPhoto` where the file is unreadable, or could be read in more than one way.
    """
    with as_bad_photo(data):
        image, pages = open_picture(data)
        if pages > 1:
            raise BadPhoto(f"the mask has {pages} pages: {_FIX}")
        is_lossy = image.format in ("JPEG", "WEBP", "AVIF", "HEIF")
        orientation = orientation_of(image)
        if image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA"):
            samples = _samples(_at_full_depth(read_samples(image, data, check=False)))
        else:
            samples = _samples(image)
            orientation = 1 if image.format == "TIFF" else orientation  # Pillow has turned it.
    background = np.median(samples[::5, ::5], axis=(0, 1)).astype(samples.dtype)
    paint = samples
    if background.any():
        paint = np.maximum(samples, background) - np.minimum(samples, background)
    strength = reduce(np.maximum, cv2.split(paint)) if paint.shape[2] > 1 else paint[..., 0]
    top = strength.max()
    mask = np.asarray(strength > (top / 2).astype(strength.dtype))
    if background.max() > top / 8 and not _stands_out(samples[mask], background):
        raise BadPhoto(f"most of the mask is marked, so it may be inverted: {_FIX}")
    if top and (_has_shades(strength, is_lossy) or _has_hues(paint, mask, is_lossy)):
        raise BadPhoto(f"the mask has several colours or shades, which may be classes: {_FIX}")
    return turn(mask.view(np.uint8), orientation).view(bool)


def fit_mask(data: bytes, photo: bytes, *, index: int = 0) -> bytes:
    """A mask's file that lies on page `index` of the file `photo`, as that is displayed.

    Some editors ignore a photograph's EXIF rotation. A mask drawn in one is turned, and comes
    back as a PNG. Raises `BadPhoto` where the mask is damaged, or could lie either way.
    """
    with as_bad_photo(data):
        image = open_picture(data)[0]
        has_own_turn = orientation_of(image) > 1
        if image.format == "JPEG":
            Jpeg(data).samples()
        elif image.format == "PNG":
            image.verify()
    if has_own_turn or formats.is_dicom(photo):
        return data
    with as_bad_photo(photo):
        image = open_picture(photo, index)[0]
        orientation, shape = orientation_of(image), displayed_size(image)[::-1]
    if orientation == 1:
        return data
    mask = decode_mask(data).view(np.uint8)
    turned = turn(mask, orientation)
    if turned.shape != shape or np.array_equal(mask, turned):
        return data
    if mask.shape == shape:
        as_given, as_turned = _shares_on_light_spots(decode(photo, index=index).rgb, mask, turned)
        if abs(as_given - as_turned) < _CLEAR_LEAD:
            raise BadPhoto(
                f"the photograph is shown turned (EXIF orientation {orientation}), and the mask "
                "could be drawn on it either way: save both upright, without that tag"
            )
        if as_given > as_turned:
            return data
    return cv2.imencode(".png", turned * np.uint8(255))[1].tobytes()


def _shares_on_light_spots(rgb: Array, *masks: Array) -> list[float]:
    """How much of each mask lies on what is lighter than the retina round it, as exudates are."""
    green = cv2.extractChannel(rgb, 1)
    small = cv2.resize(green, (256, 256), interpolation=cv2.INTER_AREA)
    ground = cv2.resize(cv2.medianBlur(small, 21), green.shape[::-1])
    light = cv2.subtract(green, ground) > ground // 16 + 2
    return [float(light[mask > 0].mean()) for mask in masks]


def _at_full_depth(samples: Array) -> Image.Image:
    """Pillow would read 16-bit colours of 0 and 1 as an empty mask."""
    rgb = to_rgb8(samples[..., :3])
    has_alpha = samples.shape[2] == 4
    return Image.fromarray(np.dstack([rgb, to_rgb8(samples[..., 3])[..., 0]]) if has_alpha else rgb)


def _samples(image: Image.Image) -> Array:
    """(y, x, 1) or (y, x, 3), as the picture would look on black."""
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
        if alpha.min() == 255:
            return rgb
        if not alpha.any() and rgb.any() and np.ptp(rgb, axis=(0, 1)).any():
            raise BadPhoto(f"the mask is painted, but wholly transparent: {_FIX}")
        seen = cv2.multiply(rgb, cv2.merge([alpha] * 3), scale=1 / 255)
        # Black paint on a transparent layer shows only in its opacity.
        return seen if seen.any() or alpha.min() == alpha.max() else alpha[..., None]
    if image.mode == "1":
        image = image.convert("L")
    if image.mode.startswith(("L", "I", "F")):
        return np.asarray(np.nan_to_num(np.atleast_3d(np.asarray(image))))
    if image.mode == "P":
        indices, palette = np.asarray(image), np.zeros((256, 3), np.uint8)
        given = image.getpalette() or []
        palette.ravel()[: len(given)] = given
        used = palette[np.flatnonzero(image.histogram())]
        if not used.any():  # A palette of class numbers may be all black.
            return indices[..., None]
        if used.any(1).sum() == 1:  # One colour on black needs only one channel.
            return cv2.LUT(indices, palette.max(1))[..., None]
    return np.asarray(image.convert("RGB"))


def _stands_out(marks: Array, background: Array) -> bool:
    """Whether (n, channels) marks are lighter than a ground that is not black, or coloured."""
    if not len(marks):
        return False
    colour = np.median(marks, axis=0)
    return bool(colour.sum() > background.sum(dtype=float) or np.ptp(colour) > 64)


def _has_shades(strength: Array, is_lossy: bool) -> bool:
    """Whether values between nothing and full paint are more than the blur of edges."""
    top = strength.max()
    if np.count_nonzero(strength == top) == np.count_nonzero(strength):
        return False
    shades = np.unique(strength[(strength > 0) & (strength < top)])
    if len(shades) <= _FEW_SHADES:
        return len(shades) > 0 and not is_lossy
    between = (strength > top / 5) & (strength < top * 0.7)
    return bool(cv2.erode(between.view(np.uint8), np.ones((7, 7), np.uint8)).any())


def _has_hues(paint: Array, mask: Array, is_lossy: bool) -> bool:
    if paint.shape[2] == 1:
        return False
    if is_lossy:  # Colour bleeds at the edges.
        mask = cv2.erode(mask.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    colours = paint.reshape(-1, 3)[np.flatnonzero(mask)].astype(np.float32)
    hues = colours / colours.max(axis=1, keepdims=True)
    return bool(len(hues) and np.ptp(hues, axis=0).max() > 0.3)
